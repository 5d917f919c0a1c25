"""A study as the sonographer recorded it."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.anatomy import Axis, Level, Plane, Side, Structure
from pipeline.core.annotations import Distance, Label, Measurement, Origin
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.features.appearance import ECHOES, LENGTH
from pipeline.study.aggregate import aggregate_study
from pipeline.study.result import volume_ml
from tests.support.detections import HEALTHY, KWAK, box, detection, image, kwak_scores, size_of

RIGHT, LEFT, ISTHMUS = Side
TRANS, SAG = Plane.TRANSVERSE, Plane.LONGITUDINAL
PAIR = ((0, 0), (9, 9))


def view(side, plane, across=None, depth=None, number=None, level=None, structure=None, **changes):
    """A nodule in one pane. It is measured if `across` or `depth` is given."""
    distances = [Distance(across, Origin.SCREEN, across=True)] if across else []
    distances += [Distance(depth, Origin.SCREEN, Axis.DEPTH)] if depth else []
    scene = random.Random(repr((side, plane, across, depth, number, changes)))
    usual = detection(
        plane=plane or Plane.UNKNOWN,
        label=Label(side, level, plane, Structure.NODULE if number else structure, number),
        size=size_of(across or 14.0, depth or 8.0),
        calipers=(PAIR,) * len(distances),
        distances=tuple(distances),
        appearance=(*[60.0] * ECHOES, *(255 * scene.random() for _ in range(LENGTH - ECHOES))),
    )
    return replace(usual, **changes)


def missed(*arguments, **changes):
    """Calipers on something in which the network sees nothing."""
    return view(*arguments, confidence=0.0, from_calipers=True, outline=box(20, 20, 300, 150), **changes)


def recorded(label, *distances):
    return replace(HEALTHY, measurements=(Measurement(label, distances, frame=1),))


def report(*measurements):
    return ImageFindings(Outcome.SKIPPED, Reason.NOT_ULTRASOUND, measurements=measurements)


def in_report(label, *mm, axes=Axis):
    return Measurement(label, tuple(Distance(v, Origin.SR, axis) for v, axis in zip(mm, axes, strict=False)))


def study(*images):
    keyed = {}
    for number, item in enumerate(images):
        findings = item if isinstance(item, ImageFindings) else image(item)
        detections = tuple(replace(found, order=(1, number)) for found in findings.detections)
        keyed[f"1.{99 - number}"] = replace(findings, detections=detections)
    return aggregate_study(keyed, KWAK, system=None, age_years=50)


def listed(items):
    rows = [(item.location.side, item.location.number, [d.mm for d in item.dimensions]) for item in items]
    return sorted(rows, key=repr)


LOBE = missed(RIGHT, SAG, 48.0, 15.0), missed(RIGHT, TRANS, 17.0)


def test_two_planes_of_a_numbered_nodule_give_three_dimensions_with_their_images():
    (nodule,) = study(view(LEFT, SAG, 31.8, 12.0, 3, Level.MID), view(LEFT, TRANS, 20.0, number=3)).nodules
    assert [(d.axis, d.mm, d.source.sop_uid) for d in nodule.dimensions] == [
        ("length", 31.8, "1.99"),
        ("width", 20.0, "1.98"),
        ("depth", 12.0, "1.99"),
    ]
    assert (nodule.location.side, nodule.location.level, nodule.location.number) == (LEFT, "mid", 3)
    assert (nodule.size.largest_mm, nodule.size.lower_bound, nodule.size.source) == (31.8, False, "screen")
    assert volume_ml(nodule.dimensions) == pytest.approx(4.0, abs=0.01)


def test_rule_4_one_measured_plane_is_a_lower_bound():
    assert study(view(LEFT, TRANS, 12.0, 9.0)).nodules[0].size.lower_bound


@pytest.mark.parametrize("number", [None, 1])
def test_twins_on_two_sides_are_never_joined(number):
    one = view(RIGHT, TRANS, 14.0, 8.0, number)
    twin = replace(one, label=replace(one.label, side=LEFT), pane=1, track=1)
    assert len(study(image(one, twin)).nodules) == len(study(one, twin).nodules) == 2


def test_unnumbered_nodules_are_joined_by_order_and_size():
    images = view(RIGHT, TRANS, 10.0, 8.0), view(RIGHT, SAG, 12.0, size=size_of(12.0))
    images += view(RIGHT, TRANS, 11.0, 8.5), view(RIGHT, SAG, 13.0, size=size_of(13.0))
    assert listed(study(*images).nodules) == [
        (RIGHT, None, [12.0, 10.0, 8.0]),
        (RIGHT, None, [13.0, 11.0, 8.5]),
    ]


@pytest.mark.parametrize(("level", "nodules"), [(Level.MID, 1), (Level.LOWER, 2), (None, 2)])
def test_unlike_planes_are_joined_only_if_they_follow_each_other_at_one_level(level, nodules):
    one, other = view(LEFT, TRANS, 15.0, 9.0, level=Level.MID), view(LEFT, SAG, 14.0, level=level)
    other = replace(other, appearance=(*[200.0] * ECHOES, *other.appearance[ECHOES:]))
    assert len(study(one, other).nodules) == nodules


def test_a_weak_detection_that_is_saved_again_under_another_caption_gains_no_support():
    weak = view(RIGHT, TRANS, confidence=0.3)
    result = study(weak, replace(weak, plane=SAG, label=replace(weak.label, plane=SAG)))
    assert (len(result.nodules), len(result.possible_findings)) == (0, 1)


def test_a_caption_left_over_from_another_nodule_hides_neither():
    assert len(study(view(RIGHT, TRANS, 20.0, 15.0, 1), view(RIGHT, TRANS, 7.0, 5.0, 1)).nodules) == 2


def test_an_unmeasured_view_joins_the_nodule_of_its_side():
    result = study(view(RIGHT, TRANS), view(RIGHT, TRANS, 14.0, 8.0, 1), view(LEFT, TRANS))
    assert sorted((nodule.location.side, len(nodule.views)) for nodule in result.nodules) == [
        (LEFT, 1),
        (RIGHT, 2),
    ]


def test_rule_3_calipers_on_a_lobe_or_the_isthmus_make_no_nodule():
    result = study(*LOBE, missed(ISTHMUS, TRANS, depth=3.1, structure=Structure.LOBE))
    assert (result.status, result.possible_findings) == ("no_nodule", ())
    assert listed(result.structures) == [(ISTHMUS, None, [3.1]), (RIGHT, None, [48.0, 17.0, 15.0])]


@pytest.mark.parametrize("lobe_first", [True, False])
def test_rule_3_a_lobes_calipers_round_a_large_nodule_neither_double_it_nor_measure_it(lobe_first):
    nodule = view(RIGHT, TRANS, 15.0, 8.0, 1), view(RIGHT, SAG, 20.0, number=1)
    lobe = LOBE[0], view(RIGHT, TRANS, 21.0, size=size_of(15.5))
    result = study(*lobe, *nodule) if lobe_first else study(*nodule, *lobe)
    assert listed(result.nodules) == [(RIGHT, 1, [20.0, 15.0, 8.0])]
    assert listed(result.structures) == [(RIGHT, None, [48.0, 21.0, 15.0])]


def test_rule_3_a_missed_nodule_nearly_as_wide_as_its_lobe_but_much_shallower_is_a_nodule():
    result = study(*LOBE, missed(RIGHT, TRANS, 14.0, 6.5))
    assert listed(result.nodules) == [(RIGHT, None, [14.0, 6.5])]
    assert listed(result.structures) == [(RIGHT, None, [48.0, 17.0, 15.0])]


def test_rule_3_a_larger_nodule_without_a_number_is_not_taken_for_the_lobe():
    assert len(study(view(RIGHT, TRANS, 15.0, 8.0, 1), LOBE[0], view(RIGHT, TRANS, 22.0)).nodules) == 2


def test_an_unmeasured_view_joins_a_nodule_whose_views_differ_in_grade():
    benign = {"scores": kwak_scores({"2": 1.0})}
    images = view(RIGHT, TRANS, 14.0, 8.0, 1), view(RIGHT, SAG, 20.0, number=1, **benign)
    (nodule,) = study(*images, view(RIGHT, SAG, size=size_of(20.0), **benign)).nodules
    assert len(nodule.views) == 3


@pytest.mark.parametrize(
    ("left", "measured", "nodules", "possible"),
    [
        (170, LEFT, {LEFT, ISTHMUS}, []),
        (330, LEFT, {LEFT}, [None]),
        (10, RIGHT, {RIGHT}, [None]),
        (10, LEFT, {LEFT, None}, []),
    ],
    ids=["in the isthmus", "edge of a left nodule", "edge of a right nodule", "in the other lobe"],
)
def test_what_lies_beside_the_isthmus_does_not_get_its_side(left, measured, nodules, possible):
    seen = view(ISTHMUS, TRANS, outline=box(left, 80, 60, 80))
    result = study(seen, view(measured, TRANS, 14.0, 8.0, 1))
    assert {nodule.location.side for nodule in result.nodules} == nodules
    assert [finding.location.side for finding in result.possible_findings] == possible


def test_rule_3_a_measured_nodule_that_the_network_missed_is_listed():
    result = study(*LOBE, missed(RIGHT, SAG, 12.0, 7.0))
    assert listed(result.nodules) == [(RIGHT, None, [12.0, 7.0])]
    assert "outlined from the sonographer's calipers" in result.nodules[0].notes[0]


def test_calipers_that_could_be_either_are_a_possible_finding():
    result = study(missed(None, None, 16.0, 14.0))
    assert (len(result.nodules), len(result.possible_findings), result.structures) == (0, 1, ())


def test_a_lymph_node_is_listed_as_one_and_has_no_grade():
    node = Label(LEFT, plane=TRANS, neck_level="3")
    across, depth = Distance(11.0, Origin.SCREEN, across=True), Distance(6.0, Origin.SCREEN, Axis.DEPTH)
    longest = Distance(15.0, Origin.SCREEN, across=True)
    result = study(recorded(node, across, depth), recorded(replace(node, plane=SAG), longest), recorded(node))
    assert result.nodules == ()
    assert [structure.kind for structure in result.structures] == ["lymph_node"]
    assert listed(result.structures) == [(LEFT, None, [15.0, 11.0, 6.0])]


def test_the_report_outranks_the_screen_and_the_disagreement_is_shown():
    label = Label(RIGHT, structure=Structure.NODULE, number=1)
    images = view(RIGHT, SAG, 14.0, 8.0, 1), view(RIGHT, TRANS, 10.0, number=1)
    (nodule,) = study(*images, report(in_report(label, 16.2, 10.0, 8.0))).nodules
    assert (nodule.size.largest_mm, nodule.size.source) == (16.2, "sr")
    assert nodule.notes == ("Check the length: 16.2 mm by the scanner's report, but 14 mm by the screen.",)


def test_a_reports_values_find_their_nodule_whatever_its_number():
    label = Label(RIGHT, structure=Structure.NODULE, number=1)
    images = view(RIGHT, TRANS, 20.0, 15.0, 1), view(RIGHT, TRANS, 9.0, 7.0, 2)
    result = study(*images, report(in_report(label, 11.0, 9.0, 7.0, axes=[None] * 3)))
    assert [[d.mm for d in n.dimensions] for n in result.nodules] == [[20.0, 15.0], [9.0, 7.0, 11.0]]


def test_values_go_to_the_nodule_at_their_level_where_no_image_has_a_scale():
    label = Label(LEFT, Level.LOWER, structure=Structure.NODULE)
    lower = view(LEFT, TRANS, level=Level.LOWER, size=None)
    other = view(LEFT, TRANS, size=None, track=1)
    result = study(image(lower, other), report(in_report(label, 19.0, 16.0, 14.0)))
    assert len(result.nodules) == 2
    assert [nodule.location.level for nodule in result.nodules if nodule.dimensions] == ["lower"]


def test_rule_3_a_nodule_that_only_the_report_has_is_listed():
    result = study(HEALTHY, report(in_report(Label(LEFT, structure=Structure.NODULE), 9.0, 8.0, 7.0)))
    assert (result.status, listed(result.nodules)) == ("graded", [(LEFT, None, [9.0, 8.0, 7.0])])
    assert result.nodules[0].key_view is None


@pytest.mark.parametrize(
    ("views", "is_nodule"),
    [
        ([view(RIGHT, TRANS, confidence=0.3)], False),
        ([view(RIGHT, TRANS, confidence=0.99)], True),
        ([view(RIGHT, TRANS, 9.0, 6.0, number=1, confidence=0.3)], True),
        ([view(RIGHT, TRANS, confidence=0.3), view(RIGHT, SAG, confidence=0.3)], True),
        ([view(None, None, confidence=0.3)], True),
    ],
    ids=["weak", "confident", "measured", "supported", "no text"],
)
def test_only_a_weak_and_unsupported_detection_is_a_possible_finding(views, is_nodule):
    result = study(*views)
    assert (len(result.nodules), len(result.possible_findings)) == (is_nodule, not is_nodule)


SIZES = st.sampled_from([None, 5.0, 12.0, 35.0])
VIEWS = st.builds(
    view,
    st.sampled_from([None, *Side]),
    st.sampled_from([None, TRANS, SAG]),
    SIZES,
    SIZES,
    st.sampled_from([None, 1, 2]),
    confidence=st.sampled_from([0.2, 0.99]),
)


@given(st.lists(VIEWS, max_size=7))
def test_rule_3_healthy_images_remove_no_nodule_and_no_nodule_has_two_sides(views):
    def outlined(result):
        return {found.sop_uid for nodule in result.nodules for found in nodule.views}

    alone = study(*views)
    assert outlined(alone) <= outlined(study(*views, HEALTHY, *LOBE))
    for nodule in alone.nodules:
        assert len({found.detection.label.side for found in nodule.views} - {None}) <= 1
        assert len(nodule.dimensions) <= 3
