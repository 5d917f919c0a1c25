"""Grading metrics: agreement, ranking and calibration."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from pipeline.core.descriptors import Focus
from pipeline.tirads.ordinal import credible_range, median_index
from pipeline.tirads.uncertainty import in_words
from training.data.sample import Labels
from training.evaluation.bootstrap import (
    Numbers,
    average_precision,
    mean,
    proportion,
    quadratic_kappa,
    specificity_at,
)
from training.evaluation.cases import Case, GradingTask, Predictions
from training.evaluation.delong import auc
from training.evaluation.figure import Figure, FigureTable, table_of

Rows = Iterator[tuple[str, tuple[str, Figure | None]]]

SENSITIVITY = 0.95


def predicted_classes(answers: Predictions) -> Numbers:
    """Return the index of the category that a report would show for each case."""
    question = answers.question
    if not question.grade:
        return np.array([median_index(row) for row in answers.probabilities.tolist()], int)
    names, grade = question.classes.names, question.grade
    return np.array(
        [names.index(grade(case.nodules).category) if case.nodules else 0 for case in answers.cases], int
    )


def confusion(answers: Predictions) -> list[list[int]]:
    """Return the confusion matrix, with labels as rows. The first column counts "no nodule found"."""
    classes = len(answers.question.classes.names)
    columns = np.where([bool(case.nodules) for case in answers.cases], predicted_classes(answers) + 1, 0)
    counts = np.zeros((classes, classes + 1), int)
    np.add.at(counts, (answers.truth, columns), 1)
    return [row.tolist() for row in counts]


def kappa(answers: Predictions) -> Figure | None:
    return quadratic_kappa(answers.truth, predicted_classes(answers), answers.groups)


def ranking_figures(answers: Predictions) -> FigureTable:
    rows = {"kappa": ("Quadratic weighted kappa", kappa(answers))} if answers.question.is_ordinal else {}
    for cut in answers.question.cuts:
        rows[f"auc_{cut.name}"] = f"AUC, {cut.words}", auc(*answers.at(cut), answers.groups)
    return table_of(rows)


def grade_figures(answers: Predictions) -> FigureTable:
    rest = [*_rules(answers), *_decisions(answers), *_ranges(answers), *_brier(answers)]
    return ranking_figures(answers) | table_of(dict(rest))


def pathology_figures(question: GradingTask, cases: Sequence[Case]) -> FigureTable:
    """Return the grade's AUC against pathology, over all cases with a result, graded by a reader or not."""
    if question.classes.target.system is None:
        return {}
    answers = Predictions.of(GradingTask.pathology_by(question), cases)
    (cut,) = answers.question.cuts
    return table_of({"pathology_auc": ("AUC against pathology", auc(*answers.at(cut), answers.groups))})


def _rules(answers: Predictions) -> Rows:
    if (classes := answers.question.classes).target.system:
        by_rules = Predictions.of(GradingTask.by_rules(classes), answers.cases)
        yield "rule_kappa", ("Quadratic weighted kappa of the rule grade", kappa(by_rules))


def _decisions(answers: Predictions) -> Rows:
    categories, groups = predicted_classes(answers), answers.groups
    yield "accuracy", ("Exactly the labelled class", proportion(categories == answers.truth, groups))
    if answers.question.is_ordinal:
        yield "within_one", ("Within one category", proportion(abs(categories - answers.truth) <= 1, groups))
    for cut in answers.question.main_cuts:
        (positive, scores), called = answers.at(cut), categories >= cut.index
        figures = {
            "sensitivity": proportion(called[positive], groups[positive]),
            "specificity": proportion(~called[~positive], groups[~positive]),
            "specificity_at_95": specificity_at(SENSITIVITY, positive, scores, groups),
            "average_precision": average_precision(positive, scores, groups),
        }
        for name, figure in figures.items():
            label = name.replace("_", " ").capitalize().replace("at 95", "at 95% sensitivity")
            yield f"{name}_{cut.name}", (f"{label}, {cut.words}", figure)


def _ranges(answers: Predictions) -> Rows:
    """Yield the 90% range's coverage and width. A missed nodule is not covered, and has no width."""
    if not answers.question.is_ordinal:
        return
    found, groups = np.array([bool(case.nodules) for case in answers.cases], bool), answers.groups
    covered, widths = _covered_and_width(answers.probabilities, answers.truth)
    always_covered, fixed_widths = _covered_and_width(answers.constant, answers.truth)
    yield "coverage", ("Coverage of the 90% range", proportion(covered & found, groups))
    yield "constant_coverage", ("Coverage of the constant's range", proportion(always_covered, groups))
    for key, label, values in (
        ("width", "Categories in the 90% range", widths),
        ("constant_width", "Categories in the constant's range", fixed_widths),
        ("width_difference", "Categories in the range, less the constant's", widths - fixed_widths),
    ):
        yield key, (label, mean(values[found], groups[found]))


def _covered_and_width(probabilities: Numbers, truth: Numbers) -> tuple[Numbers, Numbers]:
    first, last = np.reshape([credible_range(row) for row in probabilities.tolist()], (-1, 2)).T
    return (first <= truth) & (truth <= last), last - first + 1


def brier_scores(answers: Predictions, *, constant: bool = False) -> Numbers:
    """Return each case's Brier score: summed over the classes, or of the positive class if there are two."""
    outcomes = np.eye(answers.probabilities.shape[1])[answers.truth]
    errors = ((answers.constant if constant else answers.probabilities) - outcomes) ** 2
    scores: Numbers = (1 if answers.question.is_ordinal else 0.5) * errors.sum(axis=1)
    return scores


def _brier(answers: Predictions) -> Rows:
    own, fixed = brier_scores(answers), brier_scores(answers, constant=True)
    yield "brier", ("Brier score", mean(own, answers.groups))
    yield "constant_brier", ("Brier score of the constant", mean(fixed, answers.groups))
    yield "brier_difference", ("Brier score, less the constant's", mean(own - fixed, answers.groups))


def descriptor_figures(cases: Sequence[Case], descriptors: Sequence[str]) -> FigureTable:
    """Return each descriptor's AUC, from each case's most suspicious nodule.

    A case counts only if a nodule was found and its images agree on the label.
    """
    found = [(case, asdict(case.nodules[0].descriptors)) for case in cases if case.nodules]
    rows = {}
    for name in descriptors:
        group, _, value = name.partition(".")
        known = []
        for case, probabilities in found:
            stated = {_shows(image.sample.labels, group, value) for image in case.images} - {None}
            if len(stated) == 1 and value in probabilities[group]:
                known.append((stated.pop(), probabilities[group][value], case.group))
        if known:
            positive, scores, groups = map(np.array, zip(*known, strict=True))
            rows[name] = in_words(name).capitalize(), auc(positive, scores, groups)
    return table_of(rows)


def _shows(labels: Labels, group: str, value: str) -> bool | None:
    if (label := getattr(labels, group)) is None:
        return None
    return Focus(value) in label if group == "foci" else bool(label == value)
