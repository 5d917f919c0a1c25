"""Findings made by hand, whose figures can be worked out on paper."""

from math import comb

import pytest
from sklearn.metrics import cohen_kappa_score

from pipeline.core.descriptors import Composition, Focus, System
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from tests.support.detections import HEALTHY, box, certain, detection, image
from tests.support.evaluations import DRAWN, REFUSED, Row, evaluation_of, graded, healthy, risky
from training.data.sample import Labels, Organ
from training.evaluation.figures import Figures
from training.grading.target import PATHOLOGY, Classes, Target

ELSEWHERE = box(250, 200, 99, 49)


@pytest.fixture
def figures_of(tmp_path):
    return lambda rows, **options: Figures.of(evaluation_of(rows, tmp_path, **options))


def values(table, *keys):
    return pytest.approx([table[key].value for key in keys])


def outlining(*outlines):
    return image(*(detection(track=number, outline=each) for number, each in enumerate(outlines)))


def test_dice_is_of_the_unions_and_a_missed_or_refused_image_counts_nothing(figures_of):
    finding = figures_of(
        [
            Row(outlining(DRAWN)),
            Row(outlining(box(150, 80, 99, 49))),
            Row(outlining(DRAWN, ELSEWHERE)),
            Row(outlining(DRAWN), drawn=(DRAWN, ELSEWHERE)),
            Row(outlining(ELSEWHERE)),
            Row(HEALTHY),
            Row(REFUSED),
            Row(outlining(ELSEWHERE), drawn=()),
        ]
    ).finding
    assert values(finding, "dice", "detection", "extra_nodules") == [(1 + 1 / 2 + 4 / 3) / 7, 4 / 7, 2 / 7]
    assert values(finding, "nodule_found", "nodule_refused") == [6 / 8, 1 / 8]
    assert "healthy_flagged" not in finding


def test_refusing_healthy_frames_does_not_lower_the_false_alarms(figures_of):
    figures = figures_of([healthy(each) for each in [graded("3"), *[HEALTHY] * 3, *[REFUSED] * 6]])
    assert values(figures.finding, "healthy_flagged", "healthy_refused") == [1 / 4, 6 / 10]
    assert figures.refusals == {"not_a_neck": 6}


@pytest.mark.parametrize("spoiler", [graded("3"), ImageFindings(Outcome.FAILED, Reason.CORRUPT, "cut off")])
def test_healthy_studies_are_drawn_within_a_fold(figures_of, spoiler):
    rows = [healthy(each, fold=0) for each in [spoiler] * 2 + [HEALTHY] * 78]
    rows += [healthy(HEALTHY, fold=1)] * 80
    too_few = [healthy(spoiler, fold=2)] * 39
    figure = figures_of(rows + too_few).studies["healthy_study_clear"]
    assert figure.value == pytest.approx((comb(78, 40) / comb(80, 40) + 1) / 2, abs=0.04)
    assert "160 of the 199" in figure.label
    # Resampled, the first fold has no spoiler one time in seven, and five or more one time in twenty.
    assert figure.interval == pytest.approx((0.5, 1), abs=0.06)


def test_a_false_nodule_in_a_healthy_frame_does_not_find_the_still(figures_of):
    stills = [Row(outlining(DRAWN)), Row(outlining(ELSEWHERE)), Row(HEALTHY), Row(REFUSED)]
    studies = figures_of([*stills, healthy(graded("4B")), *[healthy(HEALTHY)] * 9]).studies
    assert values(studies, "still_reported", "still_detected") == [2 / 4, 1 / 4]
    assert "healthy_study_clear" not in studies


def test_a_case_is_judged_once_by_the_most_suspicious_nodule_in_any_of_its_images(figures_of):
    figures = figures_of(
        [
            Row(graded("3"), Labels("4C"), patient="a"),
            Row(graded("2", "4C"), Labels("4C"), patient="a"),
            Row(HEALTHY, Labels("3"), patient="a"),
            Row(graded("2"), Labels("2"), patient="b"),
            healthy(graded("5"), patient="b"),
            Row(graded("5")),
        ]
    )
    by_case, by_image = figures.grading["case"], figures.grading["image"]
    assert (by_case.units, by_case.missed, by_image.units, by_image.missed) == (2, 0, 4, 1)
    assert figures.confusion[4] == [0, 0, 0, 0, 0, 1, 0]
    assert figures.confusion[0] == [0, 0, 0, 0, 0, 0, 1]
    assert values(by_case.all, "auc_4C") == [0.5]
    assert values(by_image.all, "auc_4C") == [0.75]


def test_a_case_with_no_nodule_found_counts_as_the_least_suspicious(figures_of):
    right = [Row(graded(grade), Labels(grade)) for grade in ("3", "4A", "4C", "5")]
    figures = figures_of([*right, Row(HEALTHY, Labels("5")), Row(REFUSED, Labels("2"))])
    grading = figures.grading["case"]
    kappa = cohen_kappa_score([1, 2, 4, 5, 5, 0], [1, 2, 4, 5, 0, 0], labels=range(6), weights="quadratic")
    assert (grading.units, grading.missed) == (6, 2)
    assert [row[0] for row in figures.confusion] == [1, 0, 0, 0, 0, 1]
    assert values(grading.all, "kappa", "auc_4C", "coverage", "brier") == [kappa, 7.5 / 9, 4 / 6, 2 / 6]
    assert values(grading.all, "sensitivity_4C", "specificity_4C") == [2 / 3, 1]
    assert values(grading.found, "kappa", "auc_4C", "coverage", "brier") == [1, 1, 1, 0]
    assert grading.all["width"].count == 4


def test_the_constant_is_fitted_on_the_other_folds(figures_of):
    answer = graded({"4A": 0.5, "4B": 0.5})
    rows = [
        Row(answer, Labels(grade), fold=fold) for grade, fold in [("4A", 0), ("4A", 0), ("3", 1), ("5", 1)]
    ]
    table = figures_of(rows).grading["case"].all
    assert values(table, "coverage", "width", "brier") == [0.5, 2, (0.5 + 1.5) / 2]
    # Fold 0 is told "3 to 5", half and half, and fold 1 "4A".
    assert values(table, "constant_coverage", "constant_width", "constant_brier") == [0.5, 3, (1.5 + 2) / 2]
    assert values(table, "width_difference", "brier_difference") == [-1, -0.75]


@pytest.mark.parametrize(("level", "cut", "area"), [(3, "3", 2 / 3), (4, "4A", 1)])
def test_two_classes_are_judged_on_their_own_cut_and_their_rules_on_the_scale(figures_of, level, cut, area):
    classes = Classes(Target(System.KWAK), level)
    said = {"2": (0.3,), "3": (0.2,), "4A": (0.1, 0.6), "5": (0.9,)}
    rows = [Row(risky(classes, *risks), Labels(grade)) for grade, risks in said.items()]
    figures = figures_of(rows, classes=classes)
    table = figures.grading["case"].all
    assert figures.main_cuts == [cut]
    # The rules call every one of these nodules 4B.
    assert values(table, f"auc_{cut}", "rule_kappa") == [area, 0]
    assert not table.keys() & {"kappa", "coverage"}


def test_breast_pathology_is_judged_by_image(figures_of):
    classes = Classes(PATHOLOGY)
    said = [(0.9, True, "a"), (0.2, True, "a"), (0.4, False, "b"), (0.1, False, "c")]
    rows = [Row(risky(classes, risk), Labels(malignant=truth), patient) for risk, truth, patient in said]
    breast, thyroid = (
        figures_of(rows, classes=classes, organ=organ) for organ in (Organ.BREAST, Organ.THYROID)
    )
    assert values(breast.headline, "auc_malignant", "brier") == [3 / 4, (0.01 + 0.64 + 0.16 + 0.01) / 4]
    assert values(thyroid.headline, "auc_malignant") == [1]


def test_grades_are_ranked_against_pathology_where_there_is_only_that(figures_of):
    said = [("5", True), ("4A", True), ("4B", False), ("2", False)]
    figures = figures_of([Row(graded(grade), Labels(malignant=truth)) for grade, truth in said])
    assert values(figures.headline, "pathology_auc") == [3 / 4]
    assert figures.grading["case"].units == 0


def test_descriptors_are_judged_where_they_were_recorded(figures_of):
    def row(seen, **labels):
        return Row(image(detection(descriptors=certain(seen))), Labels(**labels))

    solid, mixed = Composition.SOLID, Composition.MIXED
    rows = [row("solid", composition=solid), row("mixed", composition=solid), row("mixed", composition=mixed)]
    rows += [row("solid", grade="3")]
    rows += [
        Row(image(detection(descriptors=certain(foci=each))), Labels(foci=each))
        for each in (frozenset(), frozenset({Focus.MACRO}))
    ]
    descriptors = figures_of(rows).descriptors
    assert values(descriptors, "composition.solid", "foci.macro") == [3 / 4, 1]
    assert [figure.count for figure in descriptors.values()] == [3, 2]


def test_each_scanner_and_fold_has_its_own_figures(figures_of):
    rows = [Row(graded(grade), Labels(grade)) for grade in ("2", "5")]
    rows += [
        Row(findings, Labels(grade), scanner="B", fold=1)
        for findings, grade in [(graded("5"), "2"), (HEALTHY, "5")]
    ]
    figures = figures_of(rows)
    assert values(figures.scanners["A"], "dice", "auc_4C") == [1, 1]
    assert values(figures.scanners["B"], "dice", "auc_4C") == [0.5, 0]
    assert figures.folds["Fold 1"] == figures.scanners["B"]
    assert figures.cost.cpu_ms_a_frame == pytest.approx(200 / 4)
