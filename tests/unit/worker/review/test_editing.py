"""What each action does to a nodule."""

from dataclasses import replace
from unittest.mock import patch

import pytest

from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import DescriptorProbabilities, Focus, Margin, Shape, System
from tests.support.desk import Desk
from tests.support.detections import (
    BIOPSIED,
    HEALTHY,
    biopsy_scores,
    certain,
    detection,
    image,
    kwak_scores,
    size_of,
)
from tests.support.reviewing import LEFT, LOW, side_by_side
from worker.common.errors import ReviewError
from worker.review.actions import (
    Accept,
    Correct,
    Draw,
    Merge,
    Reject,
    SetPlane,
    SetSide,
    SetSize,
    Split,
    parse_action,
)
from worker.review.merging import MergeConflictError
from worker.review.regrading import REDRAWN_NOTE

ACROSS = image(detection())
ALONG = image(detection(plane=Plane.LONGITUDINAL, size=size_of(18.0)))
OUTLINE = [[1, 1], [9, 1], [9, 9]]


def test_rule_5_an_accepted_grade_stays_the_models_and_a_corrected_one_is_the_readers():
    doubtful = replace(certain(), margin=dict.fromkeys(Margin, 0.1) | {Margin.SMOOTH: 0.6})
    desk = Desk(image(detection(descriptors=doubtful)), system=System.KWAK)
    accepted = desk.do(Accept(nodule=1))
    assert (accepted.decision, accepted.nodule) == ("accepted", accepted.model)
    assert desk.do(Correct(nodule=1)).decision == "accepted"
    corrected = desk.do(Correct(nodule=1, foci={"punctate", "macro"}))
    assert (corrected.decision, corrected.model) == ("corrected", accepted.model)
    assert [(grade.system, grade.source, grade.range) for grade in corrected.nodule.grades] == [
        ("acr", "reader", ("TR5", "TR5")),
        ("ctirads", "reader", ("4B", "4B")),
        ("eu", "reader", ("5", "5")),
        ("kwak", "reader", ("4C", "4C")),
        ("ktirads", "reader", ("5", "5")),
    ]


def test_rule_4_only_a_whole_size_settles_advice_that_depends_on_size():
    desk = Desk(image(detection(size=None)))
    assert desk.do(Correct(nodule=1)).nodule.grade.advice == "undetermined"
    for action, advice in (
        (SetSize(nodule=1, dimensions_mm=(12,), at_least=True), "undetermined"),
        (SetSize(nodule=1, dimensions_mm=(12,)), "follow_up"),
        (SetSize(nodule=1, dimensions_mm=(8, 15)), "fna"),
        (SetSize(nodule=1, dimensions_mm=()), "undetermined"),
    ):
        assert desk.do(action).nodule.grade.advice == advice


def test_rule_6_what_was_not_assessed_stays_so_until_the_reader_gives_it():
    partly = replace(certain("cystic", "anechoic"), foci={Focus.PUNCTATE: 0.1})
    desk = Desk(image(detection(descriptors=partly, plane=Plane.UNKNOWN)))
    nodule = desk.do(Correct(nodule=1)).nodule
    assert nodule.not_assessed == ("foci.comet_tail", "foci.macro", "foci.rim")
    assert "rim calcifications" in desk.report.text
    assert "no echogenic foci of the kinds assessed" in desk.report.text
    assert desk.do(Correct(nodule=1, foci=[])).nodule.not_assessed == ()


def test_rule_6_a_taller_outline_counts_until_the_reader_says_otherwise():
    desk = Desk(ACROSS, ACROSS)
    desk.do(Correct(nodule=1, margin="smooth"))
    taller = DescriptorProbabilities(shape={Shape.WIDER: 0.0, Shape.TALLER: 1.0})
    drawn = desk.do(Draw(nodule=1, sop_uid="1.2.1", outline=LOW), descriptors=taller)
    assert drawn.nodule.grade.category == "TR5"
    assert desk.do(Correct(nodule=1, shape="wider")).nodule.grade.category == "TR4"


def test_rule_7_a_reader_gives_no_advice_for_a_child_and_leaves_the_models_risk():
    desk = Desk(image(detection(scores=biopsy_scores(0.6))), labels=BIOPSIED, age_years=12)
    nodule = desk.do(Correct(nodule=1, shape="taller")).nodule
    assert ({grade.advice for grade in nodule.grades}, nodule.risk) == ({None}, desk[1].model.risk)
    assert "is recommended" not in desk.report.text and "applies to adults" in desk.report.text


def test_a_redrawn_outline_replaces_a_loops_whole_track_and_gives_the_size():
    desk = Desk(image(detection(), detection(frame=2, size=size_of(20.0))), system=System.KWAK)
    for size in (9.0, 7.0):
        redrawn = desk.do(Draw(nodule=1, sop_uid="1.2.0", frame=3, outline=LOW), size=size_of(size))
        assert (
            [view.detection.outline for view in redrawn.nodule.views],
            redrawn.nodule.size.largest_mm,
        ) == (
            [LOW],
            size,
        )
    assert (redrawn.model_views, redrawn.nodule.grade.source) == (list(redrawn.model.views), "model")


def test_merged_planes_give_a_whole_size_and_a_split_undoes_it():
    desk = Desk(ACROSS, ALONG)
    along = desk.do(Correct(nodule=1, margin="irregular"))
    merged = desk.do(Merge(nodule=1, into=2))
    assert (merged.nodule.size.lower_bound, merged.nodule.grade.source) == (False, "reader")
    assert "18 x 14 x 8 mm" in desk.report.text and desk.report.numbers == (2,)
    desk.do(Split(nodule=2, views={("1.2.1", 0)}))
    assert (desk[1], desk[2].nodule, desk[2].decision) == (along, desk[2].model, "accepted")


def entries(reviewed):
    edits = reviewed.edits
    return edits.descriptors, edits.side, edits.dimensions_mm, reviewed.nodule


def test_rule_10_a_merge_fills_each_gap_and_keeps_the_more_suspicious_of_the_confirmed_values():
    desk = Desk(ACROSS, image(detection(descriptors=certain("mixed", "isoechoic"))))
    desk.do(Correct(nodule=1, shape="taller"))
    desk.do(SetSize(nodule=1, dimensions_mm=(12,)))
    desk.do(Correct(nodule=2, composition="solid"))
    merged = desk.do(Merge(nodule=1, into=2))
    assert merged.edits.descriptors.given == {"composition": "solid", "shape": "taller"}
    assert (merged.nodule.grade.category, merged.nodule.size.largest_mm) == ("TR5", 12)


def test_rule_10_a_merge_asks_where_entries_conflict_and_a_split_gives_back_what_it_overruled():
    desk = Desk(ACROSS, ACROSS)
    for number, margin, size in ((1, "irregular", 20), (2, "smooth", 9)):
        desk.do(Correct(nodule=number, margin=margin))
        desk.do(SetSize(nodule=number, dimensions_mm=(size,)))
    before = [entries(desk[number]) for number in (1, 2)]
    for keep, entry, choices in (
        ({}, "margin", ["irregular", "smooth"]),
        ({"margin": 1}, "size", ["20 mm", "9 mm"]),
    ):
        with pytest.raises(MergeConflictError) as conflict:
            desk.do(Merge(nodule=1, into=2, keep=keep))
        assert (conflict.value.entry, list(conflict.value.choices.values())) == (entry, choices)
    merged = desk.do(Merge(nodule=1, into=2, keep={"margin": 1, "size": 2}))
    assert (merged.edits.descriptors.margin, merged.edits.dimensions_mm) == ("irregular", (9,))
    desk.refold(ACROSS, ACROSS, HEALTHY)
    desk.do(Split(nodule=2, views={("1.2.0", 0)}))
    assert [entries(desk[number]) for number in (1, 2)] == before


@pytest.mark.parametrize("splits", [["1.2.0", "1.2.1"], ["1.2.1", "1.2.0"], ["1.2.2"]])
def test_rule_10_splitting_a_mistaken_merge_view_by_view_leaves_both_as_they_were(splits):
    desk = Desk(ACROSS, ACROSS, ACROSS)
    for action in (
        Merge(nodule=2, into=1),
        Correct(nodule=1, shape="taller"),
        SetSide(nodule=1, side="left"),
    ):
        desk.do(action)
    desk.do(SetSize(nodule=1, dimensions_mm=(21,)))
    before = {number: entries(desk[number]) for number in (1, 3)}
    desk.do(Merge(nodule=1, into=3))
    for sop_uid in splits:
        desk.do(Split(nodule=3, views={(sop_uid, 0)}))
    assert {
        number: entries(reviewed) for number, reviewed in desk.nodules.items() if reviewed.is_active
    } == before


@pytest.mark.parametrize("order", [("1.2.0", "1.2.1"), ("1.2.1", "1.2.0")])
def test_rule_10_two_merges_come_apart_in_either_order(order):
    desk = Desk(ACROSS, ACROSS, ACROSS)
    for number, size in ((1, 20), (2, 9)):
        desk.do(SetSize(nodule=number, dimensions_mm=(size,)))
        desk.do(SetSide(nodule=number, side="left"))
    before = [entries(desk[number]) for number in (1, 2, 3)]
    desk.do(Merge(nodule=1, into=3))
    desk.do(Merge(nodule=2, into=3, keep={"size": 2}))
    rest = desk.do(Split(nodule=3, views={(order[0], 0)})).edits
    assert (rest.side, rest.dimensions_mm) == ("left", (20,) if order[0] == "1.2.1" else (9,))
    desk.do(Split(nodule=3, views={(order[1], 0)}))
    assert [entries(desk[number]) for number in (1, 2, 3)] == before


def test_rule_10_a_view_that_was_redrawn_since_a_merge_still_goes_back_with_its_entries():
    desk = Desk(ACROSS, ACROSS)
    desk.do(SetSide(nodule=1, side="left"))
    desk.do(Merge(nodule=1, into=2))
    desk.do(SetSize(nodule=2, dimensions_mm=(12,)))
    desk.do(Draw(nodule=2, sop_uid="1.2.0", outline=LOW))
    desk.do(Split(nodule=2, views={("1.2.0", -1)}))
    assert {number: entries(reviewed)[1:3] for number, reviewed in desk.nodules.items()} == {
        1: ("left", ()),
        2: (None, (12,)),
    }


def test_a_merge_from_schema_0007_comes_apart():
    desk = Desk(ACROSS, ACROSS)
    desk.do(SetSide(nodule=1, side="left"))
    desk.do(Merge(nodule=1, into=2))
    for number, old in ((1, {"lent": ("side",)}), (2, {"unmerged": None})):
        desk.nodules[number] = replace(desk[number], edits=replace(desk[number].edits, **old))
    desk.do(Split(nodule=2, views={("1.2.0", 0)}))
    assert (desk[1].edits.side, desk[2].edits.side) == ("left", None)


def test_a_named_plane_settles_the_size_and_outlives_a_late_image():
    unnamed = image(detection(plane=Plane.UNKNOWN))
    desk = Desk(unnamed, unnamed)
    desk.do(Merge(nodule=1, into=2))
    assert desk.do(SetPlane(nodule=2, view=("1.2.0", 0), plane="transverse")).nodule.size.lower_bound
    desk.do(SetPlane(nodule=2, view=("1.2.1", 0), plane="longitudinal"))
    desk.refold(unnamed, unnamed, HEALTHY)
    assert (desk[2].nodule.size.lower_bound, desk[2].recheck_reason) == (False, None)


def test_an_accepted_nodule_stays_accepted_when_another_model_sees_less_of_it():
    loop = image(detection(), detection(frame=2, track=1, outline=LOW))
    with patch("pipeline.study.aggregate.group_tracks", lambda tracks: [tracks]):
        desk = Desk(loop)
    desk.do(Accept(nodule=1))
    desk.refold(ACROSS)
    for reviewed in (desk[1], desk.do(Accept(nodule=1))):
        assert (reviewed.decision, reviewed.edits.own) == ("accepted", ())
        assert REDRAWN_NOTE not in reviewed.nodule.notes


def test_a_merge_is_carried_and_a_rejected_nodule_with_a_new_view_is_active_again(monkeypatch):
    desk = Desk(ACROSS, ALONG)
    desk.do(Merge(nodule=1, into=2))
    desk.refold(ACROSS, ALONG)
    assert (desk[1].merged_into, len(desk[2].nodule.views), desk[2].recheck_reason) == (2, 2, None)
    desk.do(Reject(nodule=2))
    monkeypatch.setattr("pipeline.study.aggregate.group_tracks", lambda tracks: [tracks])
    desk.refold(ACROSS, ALONG, image(detection(scores=kwak_scores({"5": 1.0}))))
    assert (desk[2].is_active, desk[2].recheck_reason) == (True, "It was rejected, and has a new view.")


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([Correct(nodule=1, echogenicity="anechoic")], "solid nodule cannot be anechoic"),
        ([Reject(nodule=1), SetSide(nodule=1, side="left")], "rejected. Accept it first"),
        ([Merge(nodule=1, into=1)], "into itself"),
        ([Merge(nodule=1, into=3)], "side by side"),
        ([Merge(nodule=2, into=1), Accept(nodule=2)], "merged into nodule 1"),
        ([SetSide(nodule=1, side="left"), SetSide(nodule=2, side="right"), Merge(nodule=1, into=2)], "sides"),
        ([Split(nodule=1, views={("1.2.0", 0)})], "at least one view"),
        ([Split(nodule=1, views={("1.2.0", 1)})], "no such view"),
    ],
)
def test_an_action_that_makes_no_sense_is_refused(actions, cause):
    desk = Desk(side_by_side(size=size_of(20.0)), image(detection(outline=LEFT)))
    *before, last = actions
    for action in before:
        desk.do(action)
    with pytest.raises(ReviewError, match=cause):
        desk.do(last)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({}, "not an action"),
        ({"action": "accept"}, "Check nodule: field required"),
        ({"action": "accept", "nodule": 1, "margin": "smooth"}, "Check margin: extra"),
        ({"action": "correct", "nodule": 1, "foci": ["dots"]}, "Check foci: .*'punctate'"),
        ({"action": "set_size", "nodule": 1, "dimensions_mm": ["nan"]}, "Check dimensions mm"),
        ({"action": "set_size", "nodule": 1, "dimensions_mm": [0]}, "Check dimensions mm"),
        ({"action": "set_size", "nodule": 1, "dimensions_mm": [1400]}, "200"),
        ({"action": "draw", "sop_uid": "1", "outline": OUTLINE[:2]}, "Check outline: .*at least 3"),
        ({"action": "draw", "sop_uid": "1", "outline": OUTLINE * 700}, "at most 2000"),
        ({"action": "draw", "sop_uid": "1", "outline": [*OUTLINE, [float("inf"), 1]]}, "finite"),
        ({"action": "reject", "nodule": 1, "reason": "a\0b"}, "control character"),
        ({"action": "record_pathology", "nodule": 1, "kind": "histology"}, "give a result"),
        ({"action": "record_pathology", "nodule": 1, "kind": "histology", "bethesda": 2}, "only cytology"),
        (
            {
                "action": "record_pathology",
                "nodule": 1,
                "kind": "cytology",
                "bethesda": 6,
                "result": "benign",
            },
            "counts as malignant",
        ),
    ],
)
def test_a_malformed_action_names_its_field(data, cause):
    with pytest.raises(ReviewError, match=cause):
        parse_action(data)
