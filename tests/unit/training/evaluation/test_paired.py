from dataclasses import replace

import pytest

from tests.support.evaluations import Row, evaluation_of, graded, healthy, risky
from training.data.sample import Labels, LabelSource, Sources
from training.evaluation.paired import PairedComparison
from training.grading.target import PATHOLOGY, Classes

TRUTH = ["3", "5"] * 20


def evaluation(folder, wrong=(), false_alarms=0, sources=None):
    said = [TRUTH[number - (number in wrong)] for number in range(len(TRUTH))]
    rows = [Row(graded(answer), Labels(truth)) for answer, truth in zip(said, TRUTH, strict=True)]
    rows += [healthy(graded("3") if number < false_alarms else graded()) for number in range(20)]
    made = evaluation_of(rows, folder)
    told = [Sources(*[(sources or {}).get(number)] * 7) for number in range(len(rows))]
    return replace(
        made, samples=[replace(one, sources=other) for one, other in zip(made.samples, told, strict=True)]
    )


@pytest.mark.parametrize(
    ("current", "candidate", "verdict"),
    [
        ({"wrong": range(14)}, {"wrong": range(2)}, "better"),
        ({"wrong": range(2)}, {"wrong": range(14)}, "worse"),
        ({"wrong": range(6)}, {"wrong": range(4, 9)}, "unclear"),
        ({}, {}, "unclear"),
        ({"wrong": range(14)}, {"wrong": range(2), "false_alarms": 8}, "mixed"),
    ],
)
def test_the_verdict_follows_the_intervals(tmp_path, current, candidate, verdict):
    assert (
        PairedComparison.of(evaluation(tmp_path, **current), evaluation(tmp_path, **candidate)).verdict
        == verdict
    )


def test_a_gain_on_a_handful_of_patients_is_not_believed(tmp_path):
    both = evaluation(tmp_path, wrong=range(8)), evaluation(tmp_path)
    paired = PairedComparison.of(*(replace(each, samples=each.samples[:10]) for each in both))
    assert (paired.verdict, "Too few patients" in paired.sentence) == ("unclear", True)
    assert "healthy frames" in paired.notes[0]


def test_blinded_reads_overrule_labels_that_are_the_current_bundles_own(tmp_path):
    sources = {number: LabelSource.BLINDED if number < 20 else LabelSource.ACCEPTED for number in range(40)}
    current, candidate = (evaluation(tmp_path, wrong, sources=sources) for wrong in (range(8), range(20, 40)))
    paired = PairedComparison.of(current, candidate)
    (overall,) = (each for each in paired.all_labels if "kappa" in each.label)
    assert (overall.change.value < 0, "Quadratic weighted kappa" in paired.sentence.split("worse")[0]) == (
        True,
        True,
    )
    assert "better" in paired.sentence


def test_rule_7_a_grade_is_only_ranked_against_a_model_of_pathology(tmp_path):
    classes, truths = Classes(PATHOLOGY), [Labels(malignant=grade == "5") for grade in TRUTH]
    by_grade = evaluation_of(
        [Row(graded(TRUTH[number // 3]), each) for number, each in enumerate(truths)], tmp_path
    )
    by_risk = evaluation_of(
        [Row(risky(classes, 0.9 * each.malignant), each) for each in truths], tmp_path, classes
    )
    paired = PairedComparison.of(replace(by_grade, classes=classes), by_risk)
    assert [each.label for each in paired.all_labels][-1:] == ["AUC, malignant"]
    assert paired.verdict == "better"
