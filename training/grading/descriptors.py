"""Composition, echogenicity, margin and foci: logistic models over measured features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from torch import Tensor, nn

from pipeline.core.arrays import Floats
from pipeline.core.descriptors import LEARNED_DESCRIPTORS, Focus
from training.grading.classifier import FeatureMatrix
from training.grading.descriptor_groups import PUNCTATE, descriptor_slices, probabilities_of
from training.grading.inner_folds import Rows, out_of_fold, stratified_folds
from training.grading.label_arrays import UNKNOWN
from training.grading.lowering.linear import Select, Standardise, affine, evaluate
from training.grading.table import NoduleTable
from training.recipes.recipe import features_of

EXCLUSIVE = {group: values for group, values in LEARNED_DESCRIPTORS.items() if values is not Focus}
MIN_GROUPS = 8
MIN_SKILL = 0.01
"""The share by which a model's log loss, out of fold, must be below that of the frequencies."""
FOLDS = 4
MEASURED_SHARE = 0.3
"""The weight of the measured logits when a network adds its own. The measured ones are less stable."""
STRENGTHS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
"""Candidates for scikit-learn's C. Choosing by out-of-fold log loss also calibrates the model."""


def measured_shares(names: Sequence[str]) -> Floats:
    """How much each descriptor's measured logit counts, where a network corrects it."""
    return np.array([1 if name == PUNCTATE else MEASURED_SHARE for name in names], np.float32)


def assessable(table: NoduleTable) -> tuple[str, ...]:
    """Return the descriptor values that have enough positive and negative patients to learn from."""

    def enough(rows: list[bool]) -> bool:
        return len(set(table.groups[rows])) >= MIN_GROUPS

    columns = []
    for group, vocabulary in EXCLUSIVE.items():
        values = [
            value
            for value in vocabulary
            if enough([getattr(labels, group) == value for labels in table.labels])
        ]
        columns += [f"{group}.{value}" for value in values if len(values) > 1]
    for focus in Focus:
        seen = [None if labels.foci is None else focus in labels.foci for labels in table.labels]
        if all(enough([state is wanted for state in seen]) for wanted in (True, False)):
            columns.append(f"foci.{focus}")
    return tuple(columns)


class DescriptorModel(nn.Module):
    """Maps measured features to descriptor logits."""

    def __init__(self, standardise: nn.Module, questions: dict[tuple[str, ...], nn.Module]) -> None:
        super().__init__()
        self.names = tuple(name for names in questions for name in names)
        self.standardise = standardise
        self.questions = nn.ModuleList(questions.values())

    def forward(self, columns: Tensor) -> Tensor:
        scores: Tensor = self.standardise(columns)
        return torch.cat([question(scores) for question in self.questions] or [scores[:, :0]], 1)


class DescriptorHead(nn.Module):
    """Maps the graph's columns to descriptor probabilities. The network corrects the measured logits."""

    def __init__(self, measured: nn.Module, corrections: list[int], names: tuple[str, ...]) -> None:
        super().__init__()
        self.measured = measured
        self.corrections = Select(corrections) if corrections else None
        self.names = names
        self.shares = nn.Buffer(torch.tensor(measured_shares(names)))

    def forward(self, columns: Tensor) -> Tensor:
        logits = self.measured(columns)
        if self.corrections:
            logits = self.shares * logits + self.corrections(columns)
        return probabilities_of(logits, self.names)


def fit_descriptors(examples: FeatureMatrix, descriptors: tuple[str, ...], seed: int) -> DescriptorModel:
    """Fit a logistic regression for each descriptor.

    A descriptor whose model is no better than its frequencies is left out, and is reported as "not assessed".
    """
    standardise = Standardise(examples.columns)
    examples = replace(examples, columns=evaluate(standardise, examples.columns))
    questions: dict[tuple[str, ...], nn.Module] = {}
    for columns in descriptor_slices(descriptors).values():
        truth = examples.answers.descriptors[:, columns]
        known, single = truth[:, 0] != UNKNOWN, truth.shape[1] == 1
        values = truth[known, 0].astype(np.int64) if single else truth[known].argmax(axis=1)
        is_punctate = descriptors[columns] == (PUNCTATE,)
        inputs = features_of(("spots",)) if is_punctate else examples.names
        if model := _fit_question(examples.take(known).only(inputs), values, seed):
            slopes, bias = model.coef_, model.intercept_
            if len(bias) == 1 and not single:  # Of two values, scikit-learn scores only the second.
                slopes, bias = np.pad(slopes, ((1, 0), (0, 0))), np.pad(bias, (1, 0))
            questions[descriptors[columns]] = nn.Sequential(
                Select(examples.places(inputs)), affine(slopes, bias)
            )
    return DescriptorModel(standardise, questions)


def _fit_question(examples: FeatureMatrix, values: NDArray[np.int64], seed: int) -> LogisticRegression | None:
    scores, weights = examples.columns.astype(np.float64), examples.answers.weights
    folds = stratified_folds(examples.groups, values, FOLDS, seed)

    def fit(strength: float, rows: Rows) -> LogisticRegression:
        return LogisticRegression(C=strength, max_iter=500).fit(scores[rows], values[rows], weights[rows])

    def predict(strength: float, learn: Rows, held: Rows) -> Floats:
        model = fit(strength, learn)
        probabilities = np.zeros((held.sum(), values.max() + 1), np.float32)
        probabilities[:, model.classes_] = model.predict_proba(scores[held])
        return probabilities

    def loss(strength: float) -> float:
        return float(log_loss(values, out_of_fold(folds, partial(predict, strength)), sample_weight=weights))

    least, strength = min((loss(strength), strength) for strength in STRENGTHS)
    if least > (1 - MIN_SKILL) * entropy(np.bincount(values, weights)):
        return None
    return fit(strength, np.ones(len(values), bool))
