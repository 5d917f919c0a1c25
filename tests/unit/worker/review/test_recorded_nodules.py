"""What the sonographer recorded follows a nodule through a review, and a reader's entries outrank it."""

import random
from dataclasses import replace

import pytest

from pipeline.core.annotations import Origin
from tests.support.desk import Desk
from tests.support.detections import HEALTHY, box, detection, image
from tests.support.recorded import (
    L1,
    R1,
    R2,
    THREE,
    UNSEEN,
    WEAK,
    label,
    measured_view,
    result_box,
    scanner_report,
)
from worker.common.errors import ReviewError
from worker.review import actions
from worker.review.actions import (
    Accept,
    Correct,
    Draw,
    Merge,
    Reject,
    SetDimensions,
    SetLevel,
    SetSide,
    Split,
)
from worker.review.cautions import cautions_of
from worker.review.merging import MergeConflictError
from worker.review.state import names_of
from worker.store.edits import key_of_measurement, parts_of, tracks_among

UNLABELLED = image(detection())


def sizes(reviewed):
    return [(dimension.mm, dimension.source.origin) for dimension in reviewed.dimensions]


def by_name(desk):
    return {reviewed.name: number for number, reviewed in desk.nodules.items()}


def test_accepting_changes_nothing_that_was_recorded():
    desk = Desk(THREE[1], scanner_report((R1, 18.0, 12.0, 9.0)))
    accepted = desk.do(Accept(nodule=1))
    assert (accepted.decision, accepted.nodule) == ("accepted", accepted.model)
    assert (accepted.side, accepted.level, accepted.volume_ml) == ("right", "upper", 1.019)


def test_an_outline_through_calipers_does_not_change_the_grade_when_the_nodule_is_accepted():
    rough = detection(frame=2, from_calipers=True, descriptors=THREE[2].detections[0].descriptors)
    accepted = Desk(image(detection(), rough)).do(Accept(nodule=1))
    assert (accepted.decision, accepted.nodule) == ("accepted", accepted.model)


def test_one_dimension_is_corrected_and_the_others_follow_a_later_report():
    desk = Desk(THREE[1])
    corrected = desk.do(SetDimensions(nodule=1, corrected_mm={"length": 13}))
    assert sizes(corrected) == [(13, "reader"), (12, "screen"), (9, "screen")]
    assert (corrected.decision, corrected.nodule.grade.advice) == ("corrected", "follow_up")
    desk.refold(THREE[1], scanner_report((R1, 18.0, 16.0, 9.0)))
    assert sizes(desk[1]) == [(13, "reader"), (16, "sr"), (9, "sr")]
    assert "Its size has changed." in desk[1].recheck_reason
    restored = desk.do(SetDimensions(nodule=1, corrected_mm={"length": None}))
    assert (restored.nodule.size.largest_mm, restored.nodule.size.source) == (18, "sr")


def test_a_missing_dimension_ends_a_lower_bound_and_one_in_centimetres_is_questioned():
    desk = Desk(measured_view(R1, None, 12.0, 9.0))
    assert desk[1].nodule.size.lower_bound
    assert not desk.do(SetDimensions(nodule=1, corrected_mm={"length": 1.8})).nodule.size.lower_bound
    assert "Nodule 1: Check the typed length, 1.8 mm: 12 mm was measured." in cautions_of(desk.nodules)


def test_a_disagreement_is_a_caution_until_the_reader_chooses():
    desk = Desk(THREE[1], scanner_report((R1, 14.0, 12.0, 9.0)))
    doubt = "Check the length: 14 mm by the scanner's report, but 18 mm by the screen."
    assert f"Nodule 1: {doubt}" in cautions_of(desk.nodules)
    chosen = desk.do(SetDimensions(nodule=1, corrected_mm={"length": 14}))
    assert not any("length" in text for text in (*cautions_of(desk.nodules), *chosen.nodule.notes))


@pytest.mark.parametrize(
    ("shape", "mm", "warns"),
    [
        ("taller", (7.0, 6.6, 6.2), True),
        ("taller", (6.0, 6.6, 6.2), False),
        ("wider", (12.0, 8.0, 9.0), True),
        ("wider", (12.0, 9.0, 9.0), False),
    ],
)
def test_a_shape_that_the_measurements_contradict_is_a_caution_until_the_reader_sets_it(shape, mm, warns):
    desk = Desk(measured_view(R1, *mm, shape=shape))
    assert any("Check the shape" in text for text in cautions_of(desk.nodules)) == warns
    desk.do(Correct(nodule=1, shape=shape))
    assert not any("Check the shape" in text for text in cautions_of(desk.nodules))


def test_a_readers_side_and_level_outrank_the_caption_in_every_revision():
    desk = Desk(THREE[1])
    assert desk.do(SetSide(nodule=1, side="right")).decision == "accepted"
    desk.do(SetLevel(nodule=1, level="lower"))
    desk.refold(THREE[1], HEALTHY)
    sources = desk[1].nodule.location.sources
    assert (desk[1].level, desk[1].decision, desk[1].recheck_reason) == ("lower", "corrected", None)
    assert (sources["side"].origin, sources["level"].origin) == ("screen", "reader")


def test_a_redrawn_outline_keeps_the_caption_and_the_measurements():
    desk = Desk(THREE[1])
    before = desk[1]
    redrawn = desk.do(Draw(nodule=1, sop_uid="1.2.0", outline=box(90, 70, 150, 90)))
    assert redrawn.edits.replaced
    assert (redrawn.nodule.location, redrawn.dimensions) == (before.nodule.location, before.dimensions)


def test_rule_3_a_nodule_in_no_image_keeps_its_number_and_its_review():
    images = [THREE[1], scanner_report(UNSEEN)]
    desk = Desk(*images)
    assert (desk[2].nodule.views, desk[2].undescribed, list(desk.nodules)) == ((), True, [1, 2])
    desk.do(Correct(nodule=2, composition="solid", echogenicity="hypoechoic"))
    desk.refold(*images, THREE[2])
    assert (desk[2].side, desk[2].nodule.grade.advice, desk[2].recheck_reason) == ("left", "fna", None)
    desk.refold(*images, THREE[2], measured_view(*UNSEEN))
    assert (len(desk.nodules), len(desk[2].nodule.views)) == (3, 1)
    assert desk[2].recheck_reason.startswith("It has a new view.")


def test_a_described_nodule_outlasts_the_measurement_that_a_new_analysis_loses():
    desk = Desk(result_box(*UNSEEN))
    described = desk.do(Correct(nodule=1, composition="mixed"))
    desk.refold(HEALTHY)
    assert desk[1].nodule == described.nodule


def test_a_rejected_nodule_stays_rejected_until_the_sonographer_measures_it():
    desk = Desk(result_box(*UNSEEN))
    desk.do(Reject(nodule=1))
    desk.refold(result_box(*UNSEEN), HEALTHY)
    assert desk[1].decision == "rejected"
    desk.refold(result_box(*UNSEEN), scanner_report(UNSEEN))
    assert desk[1].recheck_reason == "It was rejected, and has a new measurement."


@pytest.mark.parametrize(("source", "target"), [(1, 2), (2, 1)])
def test_a_measurement_follows_a_merge_into_the_next_revision_and_a_split_returns_it(source, target):
    images = [image(detection(size=None)), scanner_report(UNSEEN)]
    desk = Desk(*images)
    before = {number: reviewed.nodule for number, reviewed in desk.nodules.items()}
    desk.do(Merge(nodule=source, into=target))
    desk.refold(*images, HEALTHY)
    merged = desk[target]
    assert (desk[source].decision, merged.recheck_reason, merged.undescribed) == ("merged", None, False)
    assert (merged.side, sizes(merged)[0]) == ("left", (16, Origin.SR))
    desk.do(Split(nodule=target, views=set(map(key_of_measurement, merged.nodule.measurements))))
    assert {number: reviewed.nodule for number, reviewed in desk.nodules.items()} == before


def test_merging_across_sides_asks_and_a_split_restores_both_sides():
    desk = Desk(THREE[1], THREE[3], scanner_report((L1, 26.0, 20.0, 15.0)))
    right, left = desk[1].nodule, desk[2].nodule
    with pytest.raises(MergeConflictError, match="Nodules L1 and R1 are on different sides") as asked:
        desk.do(Merge(nodule=2, into=1))
    assert asked.value.choices == {2: "left", 1: "right"}
    assert desk.do(Merge(nodule=2, into=1, keep={"side": 2})).side == "left"
    desk.do(Split(nodule=1, views=tracks_among(left.views)))
    assert (desk[1].nodule, desk[2].nodule) == (right, left)


@pytest.mark.parametrize("seed", range(15))
def test_rule_10_no_sequence_of_merges_splits_and_revisions_loses_or_doubles_a_measurement(seed):
    rng = random.Random(seed)
    images = [*THREE.values(), scanner_report((R1, 18.0, 12.0, 9.0), (R2, 11.0, 9.0, 7.0), UNSEEN)]
    desk = Desk(*images)

    def parts():
        active = [reviewed.nodule for reviewed in desk.nodules.values() if reviewed.is_active]
        return sorted(part for nodule in active for part in parts_of(nodule)), sum(
            len(nodule.measurements) for nodule in active
        )

    before = parts()
    for _ in range(12):
        one, other = rng.choices(list(names_of(desk.nodules)), k=2)
        own = sorted(parts_of(desk[one].nodule))
        if rng.random() < 0.2:
            desk.refold(*images)
        elif one != other and rng.random() < 0.6:
            desk.do(Merge(nodule=one, into=other, keep={"side": one}))
        elif len(own) > 1:
            desk.do(Split(nodule=one, views={rng.choice(own)}))
        assert parts() == before


def test_a_review_that_was_stored_with_no_dimensions_is_carried_on_unchanged():
    images = [UNLABELLED]
    desk = Desk(*images)
    accepted = desk.do(Accept(nodule=1))
    earlier = replace(accepted.nodule, dimensions=())
    desk.nodules[1] = replace(accepted, nodule=earlier, model=earlier)
    assert desk[1].dimensions == accepted.dimensions != ()
    desk.refold(*images, HEALTHY)
    assert desk[1] == accepted


def test_names_are_the_sonographers_and_the_rest_leave_no_gap():
    desk = Desk(UNLABELLED, *THREE.values(), UNLABELLED, WEAK)
    assert list(names_of(desk.nodules).values()) == ["R1", "R2", "L1", "3", "4"]
    numbers = by_name(desk)
    for name in ("R2", "3"):
        desk.do(Reject(nodule=numbers[name]))
    assert names_of(desk.nodules) == {numbers["R1"]: "R1", numbers["L1"]: "L1", numbers["4"]: "3"}
    desk.do(SetSide(nodule=numbers["R1"], side="left"))
    assert desk[numbers["L1"]].name == "L1"
    assert len(by_name(desk)) == len(desk.nodules)


def test_numbers_that_run_on_across_the_sides_need_no_side():
    desk = Desk(measured_view(label("left", 2), 9.0, 8.0, 7.0, shape="taller"), THREE[1])
    assert names_of(desk.nodules) == {1: "1", 2: "2"}


def test_a_possible_finding_is_left_alone_until_it_is_accepted():
    desk = Desk(THREE[1], WEAK)
    desk.do(actions.RejectAll())
    with pytest.raises(ReviewError, match="Finding F2 is only a possible finding"):
        desk.do(SetSide(nodule=2, side="left"))
    desk.refold(THREE[1], WEAK, HEALTHY)
    assert (desk[2].decision, names_of(desk.nodules)) == ("possible", {})
    desk.do(Accept(nodule=2))
    desk.refold(THREE[1], WEAK)
    assert (desk[2].decision, desk[2].name, desk[2].recheck_reason) == ("accepted", "2", None)
