"""Radiomics feature selection: z-scores, a Spearman correlation filter, then LASSO."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit
from torch import nn

from pipeline.core.arrays import Floats
from training.grading.classifier import FeatureMatrix
from training.grading.inner_folds import stratified_folds
from training.grading.lowering.linear import Select, Standardise, evaluate

LASSO_FOLDS = 10


@dataclass(frozen=True)
class FeatureSelection:
    module: nn.Module
    """All columns to the z-scores of those kept."""
    weights: dict[str, float]
    """The size of each kept column's LASSO coefficient."""


def fit_selection(examples: FeatureMatrix, correlation_limit: float, seed: int) -> FeatureSelection:
    classes = examples.answers.classes
    standardise = Standardise(examples.columns)
    distinct = uncorrelated(examples.columns, correlation_limit)
    scores = evaluate(standardise, examples.columns)[:, distinct].astype(np.float64)
    folds = PredefinedSplit(stratified_folds(examples.groups, classes, LASSO_FOLDS, seed))
    lasso = LassoCV(eps=0.03, alphas=30, cv=folds, max_iter=10_000, tol=1e-3)
    sizes = abs(lasso.fit(scores, classes, examples.answers.weights).coef_)
    if not sizes.any():
        # A classifier needs a column: take the one that LASSO would have let in first.
        sizes[abs(scores.T @ (classes - classes.mean())).argmax()] = 1
    kept = {place: float(size) for place, size in zip(distinct, sizes, strict=True) if size}
    weights = {examples.names[place]: size for place, size in kept.items()}
    return FeatureSelection(nn.Sequential(standardise, Select(list(kept))), weights)


def uncorrelated(columns: Floats, limit: float) -> list[int]:
    """Return column indices, keeping the first of any columns whose Spearman correlation exceeds `limit`."""
    ranks = rankdata(columns, axis=0)
    ranks -= ranks.mean(axis=0)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)
    correlations = abs(ranks.T @ ranks)
    kept: list[int] = []
    for place, row in enumerate(correlations):
        if not (row[kept] > limit).any():
            kept.append(place)
    return kept
