"""Rule 10: every action short of signing can be undone, and nothing that a reader set is lost or moves."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from tests.support.detections import HEALTHY, box, detection, image
from tests.support.random_actions import any_action, check_entries, do_and_answer
from tests.support.reviewing import LOW, Reader, side_by_side, sop
from worker.common.errors import ReviewError, StaleReviewError
from worker.review.actions import Correct, Draw, Redo, Reject, SetSide, Undo
from worker.review.recording import record

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def state(site, reader):
    """All that a reader or a query can see, but for the version and the history."""
    study = reader.study
    rows = site.rows("SELECT * FROM nodule_results ORDER BY nodule")
    return replace(study, shown=None), rows, site.rows("SELECT * FROM study_results")


@on_sqlite
@pytest.mark.parametrize("seed", range(2))
def test_rule_10_undo_restores_each_state_exactly_and_no_entry_is_lost_or_moves(site, clinic, seed):
    rng = random.Random(seed)
    site.configure(system=None)
    ann = clinic.grade({1: side_by_side(), 2: image(detection()), 3: image(detection()), 4: HEALTHY})
    if seed % 2:
        ann.sign()
    states, typed, sop_uids = [state(site, ann)], {}, [sop(number) for number in range(1, 5)]
    while len(states) < 20:
        before = states[-1][0]
        with suppress(ReviewError):
            action, after = do_and_answer(rng, ann, any_action(rng, before.nodules, sop_uids))
            check_entries(action, before.nodules, after.nodules, typed)
        if site.rows("SELECT count(*) AS steps FROM undo_steps") == [{"steps": len(states)}]:
            states.append(state(site, ann))
        else:
            assert state(site, ann) == states[-1]
    for action, expected in ((Undo(), states[-2::-1]), (Redo(), states[1:])):
        for wanted in expected:
            ann.do(action)
            assert state(site, ann) == wanted
        with pytest.raises(ReviewError, match=f"nothing to {action.action}"):
            ann.do(action)


def test_rule_10_an_undo_takes_back_the_readers_own_work_and_nobody_elses(site, clinic):
    ann, bob = clinic.grade({1: side_by_side()}), Reader(site, "Bob")
    ann.do(SetSide(nodule=2, side="left"))
    shown = ann.do(Reject(nodule=1)).shown
    bob.do(Correct(nodule=2, shape="taller"))
    with pytest.raises(StaleReviewError, match="Bob described nodule 1"):
        ann.do(Undo(), shown)
    study = ann.do(Undo())
    assert (study.nodules[1].decision, study.nodules[2].edits.descriptors.shape) == ("undecided", "taller")
    with pytest.raises(ReviewError, match="Bob has changed nodule 2 since"):
        ann.do(Undo())
    bob.do(Undo())
    assert ann.do(Undo()).stage == "unread"
    with pytest.raises(ReviewError, match="has changed nodule 2 since"):
        bob.do(Redo())


@on_sqlite
def test_an_undo_reaches_back_past_a_late_image_but_not_past_a_signature(clinic):
    ann = clinic.grade({1: image(detection())})
    model = ann.study.nodules[1]
    ann.do(Draw(nodule=1, sop_uid=sop(1), outline=box(90, 70, 60, 50)))
    ann.do(Draw(sop_uid=sop(1), outline=LOW))
    clinic.grade({2: image(detection())})
    ann.do(SetSide(nodule=3, side="left"))
    ann.do(Undo())
    assert sorted(ann.do(Undo()).nodules) == [1, 3]
    assert ann.do(Undo()).nodules[1] == model
    clinic.grade({3: HEALTHY})
    assert (ann.study.nodules[1], sorted(ann.study.nodules)) == (model, [1, 3])
    ann.do(Redo())
    ann.sign()
    with pytest.raises(ReviewError, match="nothing to undo"):
        ann.do(Undo())


@on_sqlite
def test_the_number_of_an_undone_nodule_is_never_used_again(clinic):
    ann, draw = clinic.grade({1: HEALTHY}), Draw(sop_uid=sop(1), outline=LOW)
    ann.do(draw)
    assert ann.do(Undo()).result.status == "no_nodule"
    assert list(ann.do(draw).nodules) == [2]


def test_an_action_that_is_sent_twice_is_recorded_once(site, clinic):
    ann = clinic.grade({1: HEALTHY})
    shown, draw = ann.study.shown, Draw(sop_uid=sop(1), outline=LOW)
    for _ in range(2):
        study = record(
            site.database, site.spool, ann.study_uid, draw, reader="Ann", shown=shown, request_id="1"
        )
    assert list(study.nodules) == [1]
