from dataclasses import replace

import pytest

from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import Shape, System
from pipeline.core.errors import BundleError
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from tests.support.detections import (
    HEALTHY,
    aggregated,
    certain,
    detection,
    image,
    kwak_scores,
    nodule_of,
    size_of,
)

SKIPPED = ImageFindings(Outcome.SKIPPED, Reason.COLOUR_FLOW)
FAILED = ImageFindings(Outcome.FAILED, Reason.TRUNCATED)
NODULE = image(detection())
BENIGN = {"descriptors": certain("mixed", "isoechoic"), "scores": kwak_scores({"3": 1.0})}


def in_both_planes(**changes):
    return detection(**changes), detection(plane=Plane.LONGITUDINAL, **changes)


@pytest.mark.parametrize(
    ("images", "status", "complete"),
    [
        ([HEALTHY, SKIPPED], "no_nodule", True),
        ([HEALTHY, FAILED], "failed", False),
        ([SKIPPED, FAILED], "failed", False),
        ([SKIPPED], "not_gradable", True),
        ([], "not_gradable", True),
        ([NODULE, HEALTHY, SKIPPED], "graded", True),
        ([NODULE, FAILED], "graded", False),
        ([HEALTHY, ImageFindings(Outcome.PENDING)], "pending", False),
        ([HEALTHY, ImageFindings(Outcome.HELD)], "held", False),
    ],
)
def test_rule_2_no_nodule_needs_every_eligible_image_analysed(images, status, complete):
    result = aggregated(*images)
    assert (result.status, result.complete) == (status, complete)
    assert ("none detected" in result.summary) == (status == "no_nodule")
    assert "normal" not in " ".join([result.summary, *result.notes]).lower()


def test_rule_2_the_summary_counts_the_images():
    assert "none detected in 2 of 3 images" in aggregated(HEALTHY, SKIPPED, HEALTHY).summary
    assert "Incomplete: 1 of 2 images failed." in aggregated(NODULE, FAILED).notes


def test_rule_3_healthy_images_change_no_nodule():
    alone = aggregated(NODULE).nodules
    assert len(alone) == 1
    padded = aggregated(NODULE, *[HEALTHY] * 200)
    assert (padded.status, padded.nodules) == ("graded", alone)


def test_rule_4_no_scale_gives_no_size_and_no_advice_by_size():
    nodule = nodule_of(detection(size=None))
    assert nodule.size is None
    assert {grade.advice for grade in nodule.grades} == {"undetermined"}


@pytest.mark.parametrize(
    ("views", "lower_bound"),
    [
        ([{}], True),
        ([{}, {}], True),
        ([{}, {"plane": Plane.UNKNOWN}], True),
        ([{}, {"plane": Plane.LONGITUDINAL}], False),
        ([{}, {"plane": Plane.LONGITUDINAL, "size": None}], True),
        ([{}, {"plane": Plane.LONGITUDINAL, "clipped": True, "size": size_of(5)}], True),
        ([{}, {"plane": Plane.LONGITUDINAL}, {"clipped": True, "size": size_of(9)}], True),
    ],
)
def test_rule_4_a_size_is_a_lower_bound_until_measured_whole_in_both_planes(views, lower_bound):
    nodule = nodule_of(*(detection(**{"size": size_of(8), **view}) for view in views))
    assert nodule.size.lower_bound == lower_bound
    assert any("lower bound" in note for note in nodule.notes) == lower_bound
    assert nodule.grade.advice == ("undetermined" if lower_bound else "follow_up")


def test_the_largest_view_gives_the_size_and_the_key_image_and_the_shown_size_decides():
    nodule = nodule_of(detection(size=size_of(7)), detection(size=size_of(9.96)), detection(size=None))
    assert (nodule.size.largest_mm, nodule.key_view.detection.frame, nodule.grade.advice) == (10.0, 2, "fna")


def test_rule_5_a_learned_grade_has_its_range():
    scores = {"2": 0.02, "3": 0.04, "4A": 0.3, "4B": 0.4, "4C": 0.2, "5": 0.04}
    nodule = nodule_of(detection(scores=scores))
    grade = nodule.grade
    assert (grade.system, grade.edition, grade.source) == ("kwak", "2011", "model")
    assert (grade.category, grade.range, grade.probabilities, grade.advice) == (
        "4B",
        ("4A", "4C"),
        scores,
        "fna",
    )
    assert [(grade.system, grade.source) for grade in nodule.grades[1:]] == [
        (system, "rules") for system in System
    ]


@pytest.mark.parametrize(("system", "source", "category"), [("acr", "rules", "TR4"), ("kwak", "model", "4B")])
def test_a_site_picks_the_primary_system(system, source, category):
    grade = nodule_of(detection(), system=System(system)).grade
    assert (grade.system, grade.source, grade.category) == (system, source, category)


def test_follow_up_comes_with_its_schedule():
    grade = nodule_of(*in_both_planes(), system=System.ACR).grade
    assert grade.advice == "follow_up"
    assert grade.advice_reason.endswith("Rescan at 1, 2, 3 and 5 years.")


def test_rule_5_a_learned_grade_gets_the_tables_advice_whatever_its_range():
    grade = nodule_of(*in_both_planes(scores=kwak_scores({"3": 0.3, "4B": 0.7}))).grade
    assert (grade.category, grade.range, grade.advice) == ("4B", ("3", "4B"), "fna")
    assert grade.biopsy_probability == 0.7


@pytest.mark.parametrize(
    ("learned", "described", "flag", "advice"),
    [
        ("4C", certain(), False, "fna"),
        ("3", certain(), True, "fna"),
        ("4A", certain("mixed", "isoechoic"), False, "none"),
        ("4B", certain("mixed", "isoechoic"), True, "undetermined"),
    ],
)
def test_rule_5_a_learned_grade_holds_back_only_a_benign_level_far_below_it(learned, described, flag, advice):
    views = in_both_planes(scores=kwak_scores({learned: 1.0}), descriptors=described, size=size_of(30))
    nodule = nodule_of(*views, system=System.ACR)
    assert (nodule.disagreement, nodule.grade.advice) == (flag, advice)


@pytest.mark.parametrize("others", [0, 9])
@pytest.mark.parametrize("plane", Plane)
def test_rule_6_taller_in_any_view_counts(plane, others):
    nodule = nodule_of(*[detection()] * others, detection(plane=plane, descriptors=certain(shape="taller")))
    assert nodule.descriptors.shape[Shape.TALLER] == 1


@pytest.mark.parametrize("plane", Plane)
@pytest.mark.parametrize("taller", [0.0, 0.49, 0.51])
def test_rule_6_any_view_that_has_a_shape_gives_it(plane, taller):
    shape = {Shape.WIDER: 1 - taller, Shape.TALLER: taller}
    clipped = detection(descriptors=replace(certain(), shape={}))
    nodule = nodule_of(detection(plane=plane, descriptors=replace(certain(), shape=shape)), clipped)
    assert (nodule.not_assessed, nodule.descriptors.shape) == ((), shape)
    assert nodule_of(clipped).not_assessed == ("shape",)


@pytest.mark.parametrize(("age_years", "advised"), [(0, False), (17, False), (18, True), (None, True)])
def test_rule_7_no_advice_under_18(age_years, advised):
    result = aggregated(NODULE, age_years=age_years)
    assert {grade.advice is not None for grade in result.nodules[0].grades} == {advised}
    assert any("age is not known" in note for note in result.notes) == (age_years is None)


@pytest.mark.parametrize("findings", [NODULE, HEALTHY, SKIPPED, FAILED])
def test_rule_7_every_report_says_that_lymph_nodes_were_not_assessed(findings):
    assert "Lymph nodes were not assessed." in aggregated(findings).notes


def test_nodules_come_most_suspicious_first_and_size_breaks_ties():
    result = aggregated(image(detection(**BENIGN)), NODULE, image(detection(size=size_of(20))))
    assert [nodule.key_view.sop_uid for nodule in result.nodules] == ["1.2.2", "1.2.1", "1.2.0"]


def test_a_scale_may_lack_categories_but_not_invent_them():
    assert nodule_of(detection(scores={"3": 0.2, "4B": 0.8})).grade.probabilities["4A"] == 0
    with pytest.raises(BundleError, match="not those of Kwak"):
        nodule_of(detection(scores={"3": 0.2, "4": 0.8}))
