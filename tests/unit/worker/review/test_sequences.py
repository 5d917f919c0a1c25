"""What holds after any run of actions and new revisions."""

import random
from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from pipeline.core.anatomy import Plane, Side
from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, Shape, System
from pipeline.tirads.description import Description
from pipeline.tirads.table import load_table
from tests.support.desk import Desk
from tests.support.detections import certain, detection, image, size_of
from tests.support.random_actions import any_action, check_entries, do_and_answer, entries
from tests.support.reviewing import LEFT, LOW, RIGHT, side_by_side
from worker.common.errors import ReviewError
from worker.review.actions import Accept, Correct, Draw, Edit, Merge, Reject, SetSide, SetSize, Split
from worker.review.selection import advice_before_biopsy_limit
from worker.store.edits import Edits, tracks_among

STORED = TypeAdapter(Edits)
PLACES = [LEFT, RIGHT, LOW]


@st.composite
def revisions(draw):
    """Three images, and a grouping of their tracks that owes nothing to the last."""
    images = []
    for _ in range(3):
        outlines = draw(st.lists(st.sampled_from(PLACES), max_size=2, unique=True))
        seen = {
            "plane": draw(st.sampled_from(Plane)),
            "size": draw(st.sampled_from([None, size_of(6.0), size_of(22.0)])),
            "descriptors": certain(draw(st.sampled_from(["solid", "spongiform"]))),
        }
        images.append(
            image(*(detection(track=n, outline=outline, **seen) for n, outline in enumerate(outlines)))
        )
    return images, draw(st.booleans())


def refold(desk, revision):
    images, joined = revision

    def group(tracks):
        keys = [(track.key.track,) if joined else (track.sop_uid, track.key.track) for track in tracks]
        return [
            [t for t, key in zip(tracks, keys, strict=True) if key == group] for group in sorted(set(keys))
        ]

    with patch("pipeline.study.aggregate.group_tracks", group):
        desk.refold(*images)


def actions(desk):
    number = st.sampled_from(sorted(desk.nodules) or [1])
    groups = {"composition": Composition, "echogenicity": Echogenicity, "shape": Shape, "margin": Margin}
    described = {group: st.none() | st.sampled_from(values) for group, values in groups.items()}
    splits = [
        Split(nodule=reviewed.number, views={(view.sop_uid, view.detection.track)})
        for reviewed in desk.nodules.values()
        for view in reviewed.nodule.views
    ]
    return st.one_of(
        st.builds(Accept, nodule=number),
        st.builds(Reject, nodule=number),
        st.builds(
            Correct, nodule=number, foci=st.none() | st.frozensets(st.sampled_from(Focus)), **described
        ),
        st.builds(SetSide, nodule=number, side=st.sampled_from(Side)),
        st.builds(SetSize, nodule=number, dimensions_mm=st.lists(st.integers(2, 40), max_size=3)),
        st.builds(
            Draw,
            nodule=st.none() | number,
            sop_uid=st.sampled_from(["1.2.0", "1.2.1"]),
            outline=st.sampled_from(PLACES),
        ),
        st.builds(Merge, nodule=number, into=number),
        *([st.sampled_from(splits)] if splits else []),
    )


def check(desk):
    live = [reviewed for reviewed in desk.nodules.values() if reviewed.decision != "merged"]
    # No view of the model's is lost, and none is counted twice.
    ours = sorted((view.sop_uid, view.detection.track) for reviewed in live for view in reviewed.model_views)
    assert ours == sorted(
        (uid, seen.track) for reviewed in desk.fresh.values() for uid, seen in reviewed.model.views
    )
    drawn = [(view.sop_uid, view.detection.track) for reviewed in live for view in reviewed.edits.drawn]
    assert len(drawn) == len(set(drawn))
    for reviewed in desk.nodules.values():
        assert reviewed.model == (
            desk.fresh[reviewed.number].model if reviewed.number in desk.fresh else None
        )
        assert reviewed.decision != "merged" or desk[reviewed.merged_into] in live
        assert STORED.validate_json(STORED.dump_json(reviewed.edits)) == reviewed.edits
    for reviewed in live:
        check_grades(reviewed)
    report = desk.report
    assert set(report.numbers) == {reviewed.number for reviewed in live if reviewed.is_active}
    assert sum(reviewed.nodule.grade.advice == "fna" for reviewed in live if reviewed.is_active) <= 2
    assert report.text.count("\n  ACR TI-RADS TR") + report.text.count("Not described yet") == min(
        4, len(report.numbers)
    )
    assert "Lymph nodes were not assessed." in report.text


def check_grades(reviewed):
    nodule, said = reviewed.nodule, reviewed.edits.descriptors.given
    assert not said.keys() & {name.partition(".")[0] for name in nodule.not_assessed}
    assert not said or {grade.source for grade in nodule.grades} == {"reader"}
    if len(said) == 5:
        assert [grade.category for grade in nodule.grades] == [
            load_table(system).score(Description(**said)).category.name for system in System
        ]


def as_seen(reviewed):
    return (
        reviewed.is_active,
        reviewed.nodule.grade.category,
        advice_before_biopsy_limit(reviewed.nodule),
        len(reviewed.nodule.views),
    )


@given(revisions(), st.data())
def test_any_sequence_keeps_every_view_and_changes_no_decision_unseen(first, data):
    desk = Desk()
    refold(desk, first)
    for _ in range(14):
        before = desk.nodules
        if data.draw(st.integers(0, 4)) == 4:
            refold(desk, data.draw(revisions()))
            for number, reviewed in before.items():
                if reviewed.has_review_data and reviewed.decision != "undecided":
                    now = desk[number]
                    assert now.recheck_reason or as_seen(now) == as_seen(reviewed)
                    assert (now.edits.descriptors, now.edits.side) == (
                        reviewed.edits.descriptors,
                        reviewed.edits.side,
                    )
        else:
            try:
                desk.do(data.draw(actions(desk)))
            except ReviewError:
                assert desk.nodules == before
        check(desk)


@pytest.mark.parametrize("seed", range(60))
def test_rule_10_no_entry_is_lost_and_each_is_back_on_its_nodule_once_all_merges_are_split(seed):
    rng, typed = random.Random(seed), {}
    desk = Desk(side_by_side(), *[image(detection())] * 3)
    for _ in range(40):
        before = desk.nodules
        if isinstance(action := any_action(rng, before, [f"1.2.{n}" for n in range(4)]), Edit):
            with suppress(ReviewError):
                action, _ = do_and_answer(rng, desk, action)
                check_entries(action, before, desk.nodules, typed)

    while merged := [reviewed for reviewed in desk.nodules.values() if reviewed.merged_into]:
        holder = desk.do(Accept(nodule=merged[0].merged_into))
        views = sorted(tracks_among(holder.nodule.views))
        if len(views) == 1:
            break
        desk.do(Split(nodule=holder.number, views={rng.choice(views)}))
    for number, reviewed in desk.nodules.items():
        if all(other.merged_into != number for other in merged) and not reviewed.merged_into:
            assert entries(reviewed) == typed.get(number, {})
