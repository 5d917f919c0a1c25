"""Compares two bundles on the same patients: each figure's difference, its interval and a verdict."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Self

import numpy as np

from pipeline.bundle.manifest import ManifestSection
from training.data.sample import LabelSource, blinded_only
from training.evaluation.bootstrap import Groups, Numbers, bootstrap, kappa_of, mean, proportion
from training.evaluation.cases import GradingTask, Predictions
from training.evaluation.delong import auc, paired_test
from training.evaluation.evaluation import Evaluation
from training.evaluation.figure import Figure
from training.evaluation.grades import brier_scores, kappa, predicted_classes
from training.evaluation.images import EvaluatedImage, groups_of
from training.grading.target import PATHOLOGY, Classes, Target

MIN_GAIN_PATIENTS, MIN_LOSS_PATIENTS = 20, 5
"""The patients needed for a difference to count. A loss needs fewer, to favour the current bundle."""
MIN_CHANGE = 0.01
HEALTHY = "Healthy frames with a nodule"


class ComparisonVerdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    MIXED = "mixed"
    UNCLEAR = "unclear"


class Difference(ManifestSection):
    """One figure for the current bundle and for the candidate, and the change between them."""

    label: str
    current: Figure
    candidate: Figure
    change: Figure
    patients: int
    """For an AUC, those of the rarer class."""
    lower_is_better: bool = False
    favours_candidate: bool = False
    """The labels were made where the current bundle erred, so a gain shows nothing."""

    @property
    def verdict(self) -> ComparisonVerdict:
        if abs(self.change.value) < MIN_CHANGE:
            return ComparisonVerdict.UNCLEAR
        low, high = sorted(-end if self.lower_is_better else end for end in self._interval)
        if high < 0 and self.patients >= MIN_LOSS_PATIENTS:
            return ComparisonVerdict.WORSE
        is_gain = low > 0 and self.patients >= MIN_GAIN_PATIENTS and not self.favours_candidate
        return ComparisonVerdict.BETTER if is_gain else ComparisonVerdict.UNCLEAR

    @property
    def _interval(self) -> tuple[float, float]:
        """The change's interval, or a single point if every patient changed by the same amount."""
        return self.change.interval or (self.change.value, self.change.value)


class PairedComparison(ManifestSection):
    """The result of comparing a candidate with the current bundle, stored as `comparison.json`."""

    current: str
    candidate: str
    patients: int
    all_labels: list[Difference]
    blinded: list[Difference]
    notes: list[str]
    verdict: ComparisonVerdict
    sentence: str

    @classmethod
    def of(cls, current: Evaluation, candidate: Evaluation) -> Self:
        everything, blinded = list(_differences(current, candidate)), []
        if samples := blinded_only(current.samples):
            blinded = list(
                _differences(*(replace(evaluation, samples=samples) for evaluation in (current, candidate)))
            )
        # Readers lean towards what they were shown, so blinded reads decide wherever there are enough.
        deciding = {difference.label: difference for difference in everything}
        deciding |= {
            difference.label: difference for difference in blinded if difference.patients >= MIN_GAIN_PATIENTS
        }
        verdict, sentence = _conclusion(list(deciding.values()))
        return cls(
            current=current.served[0].bundle_id,
            candidate=candidate.served[0].bundle_id,
            patients=len({sample.group for sample in current.samples}),
            all_labels=everything,
            blinded=blinded,
            notes=[*candidate.warnings, *_notes(current, candidate, everything)],
            verdict=verdict,
            sentence=sentence,
        )


def _conclusion(differences: Sequence[Difference]) -> tuple[ComparisonVerdict, str]:
    gains, losses = (
        "; ".join(difference.label for difference in differences if difference.verdict is verdict)
        for verdict in (ComparisonVerdict.BETTER, ComparisonVerdict.WORSE)
    )
    if gains and losses:
        return (
            ComparisonVerdict.MIXED,
            f"The candidate is better in some ways ({gains}) and worse in others ({losses}).",
        )
    if losses:
        return ComparisonVerdict.WORSE, f"The candidate is worse ({losses}). Keep the current bundle."
    if gains:
        return (
            ComparisonVerdict.BETTER,
            f"The candidate is better ({gains}), and no figure shows it to be worse.",
        )
    if all(difference.patients < MIN_GAIN_PATIENTS for difference in differences):
        return ComparisonVerdict.UNCLEAR, (
            f"Too few patients are held out to tell: it takes {MIN_GAIN_PATIENTS}. Keep the current bundle."
        )
    return (
        ComparisonVerdict.UNCLEAR,
        "No difference is clear. Keep the current bundle, and try again with more reviews.",
    )


def _notes(current: Evaluation, candidate: Evaluation, differences: Sequence[Difference]) -> Iterator[str]:
    if not any(
        difference.label == HEALTHY and difference.patients >= MIN_LOSS_PATIENTS for difference in differences
    ):
        yield "Too few held-out patients have healthy frames to tell whether false nodules became commoner."
    if any(LabelSource.ACCEPTED in vars(sample.sources).values() for sample in current.samples):
        yield "Accepted labels are an earlier bundle's own answers, and favour it."
    kept = candidate.manifest.grade.descriptors
    if lost := [name for name in current.manifest.grade.descriptors if name not in kept]:
        yield f"For want of labels or of skill, the candidate no longer assesses: {', '.join(lost)}."


def _differences(current: Evaluation, candidate: Evaluation) -> Iterator[Difference]:
    yield from filter(None, _finding(list(zip(current.images, candidate.images, strict=True))))
    if (scale := current.manifest.labels.system) and not current.classes.target.system:
        # A grade ranks the cases, but is no probability of malignancy to be scored as one.
        question = GradingTask.pathology_by(GradingTask.learned(Classes(Target(scale))))
        yield from filter(
            None, _aucs(Predictions.of(question, current.cases[current.unit]), candidate.answers)
        )
        return
    first, second = current.answers, candidate.answers
    yield from filter(None, _grading(first, second))
    if current.classes.target.system:
        has_risk = all(
            evaluation.manifest.labels.meaning == "malignancy" for evaluation in (current, candidate)
        )
        question = (
            GradingTask.learned(Classes(PATHOLOGY)) if has_risk else GradingTask.pathology_by(first.question)
        )
        first, second = (
            Predictions.of(question, evaluation.cases[evaluation.unit]) for evaluation in (current, candidate)
        )
        yield from filter(None, _aucs(first, second))


def _finding(pairs: Sequence[tuple[EvaluatedImage, EvaluatedImage]]) -> Iterator[Difference | None]:
    def of(
        label: str, chosen: Callable[[EvaluatedImage], object], value: Callable[[EvaluatedImage], float]
    ) -> Difference | None:
        own = [pair for pair in pairs if chosen(pair[0])]
        values = np.reshape([[value(image) for image in pair] for pair in own], (-1, 2)).T
        return _of_means(label, values[0], values[1], groups_of([first for first, _ in own]))

    yield of("Nodules detected", lambda image: image.sample.nodules, lambda image: image.detected)
    if healthy := of(HEALTHY, lambda image: not image.sample.has_nodule, lambda image: image.reported):
        yield healthy.model_copy(update={"lower_is_better": True})
    if dice := of(
        "Dice against drawn outlines",
        lambda image: image.sample.nodules and image.sample.sources.mask is not LabelSource.ACCEPTED,
        lambda image: image.dice,
    ):
        redrawn = any(image.sample.sources.mask is LabelSource.CORRECTED for image, _ in pairs)
        yield dice.model_copy(update={"favours_candidate": redrawn})


def _grading(first: Predictions, second: Predictions) -> Iterator[Difference | None]:
    if not first.cases:
        return
    if first.question.is_ordinal:
        before, after = (
            kappa_of(predictions.truth, predicted_classes(predictions)) for predictions in (first, second)
        )
        change = bootstrap(lambda weights: after(weights) - before(weights), first.groups)
        yield _difference("Quadratic weighted kappa", kappa(first), kappa(second), change, len(first.cases))
    yield from _aucs(first, second)
    if brier := _of_means("Brier score", brier_scores(first), brier_scores(second), first.groups):
        yield brier.model_copy(update={"lower_is_better": True})


def _aucs(first: Predictions, second: Predictions) -> Iterator[Difference | None]:
    for cut in first.question.main_cuts:
        (positive, before), (_, after), groups = first.at(cut), second.at(cut), first.groups
        if (test := paired_test(positive, after, before, groups)) and (
            test.difference.interval or not test.difference.value
        ):
            figures = auc(positive, before, groups), auc(positive, after, groups), test.difference
            yield _difference(f"AUC, {cut.words}", *figures, int(min(positive.sum(), (~positive).sum())))


def _of_means(label: str, before: Numbers, after: Numbers, groups: Groups) -> Difference | None:
    flags = before.dtype == np.bool_
    summary = proportion if flags else mean
    change = mean(after.astype(float) - before, groups)
    change = change and change.model_copy(update={"percent": flags})
    return _difference(label, summary(before, groups), summary(after, groups), change, len(set(groups)))


def _difference(
    label: str, current: Figure | None, candidate: Figure | None, change: Figure | None, patients: int
) -> Difference | None:
    if not (current and candidate and change):
        return None
    return Difference(label=label, current=current, candidate=candidate, change=change, patients=patients)
