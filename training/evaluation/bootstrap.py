"""Cluster bootstrap intervals. Patients are resampled, since one patient's images are not independent."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from training.evaluation.figure import CONFIDENCE, Figure

Numbers: TypeAlias = NDArray[Any]
Groups: TypeAlias = Sequence[str] | NDArray[np.str_]
Statistic: TypeAlias = Callable[[Numbers], Numbers]
"""Maps how often each unit was drawn, [resamples, units], to one value (or NaN) per resample."""

RESAMPLES = 2000
SEED = 0
TAIL = (1 - CONFIDENCE) / 2
_RESAMPLES_PER_BATCH = 200


def bootstrap(statistic: Statistic, groups: Groups) -> Figure | None:
    """Return a statistic with its percentile interval, or None if it is undefined on the data."""
    if not len(groups):
        return None
    names, codes = np.unique(groups, return_inverse=True)
    generator, evenly = np.random.default_rng(SEED), np.full(len(names), 1 / len(names))
    with np.errstate(divide="ignore", invalid="ignore"):
        (value,) = statistic(np.ones((1, len(groups))))
        if not np.isfinite(value):
            return None
        drawn = (
            generator.multinomial(len(names), evenly, _RESAMPLES_PER_BATCH)
            for _ in range(RESAMPLES // _RESAMPLES_PER_BATCH)
        )
        values = np.concatenate([statistic(counts[:, codes].astype(float)) for counts in drawn])
    low, high = np.quantile(values[np.isfinite(values)], [TAIL, 1 - TAIL])
    return Figure(value=value, interval=None if np.isclose(low, high) else (low, high), count=len(groups))


def weighted_mean(weights: Numbers, values: ArrayLike) -> Numbers:
    means: Numbers = weights @ np.asarray(values, float) / weights.sum(axis=1)
    return means


def mean(values: ArrayLike, groups: Groups) -> Figure | None:
    return bootstrap(lambda weights: weighted_mean(weights, values), groups)


def proportion(flags: ArrayLike, groups: Groups) -> Figure | None:
    """Return the proportion of true flags, with its interval.

    At 0% or 100% the bootstrap interval has no width, so the exact binomial bound is used.
    """
    if not (figure := mean(flags, groups)):
        return None
    bound = TAIL ** (1 / len(set(groups)))
    interval = {0.0: (0.0, 1 - bound), 1.0: (bound, 1.0)}.get(figure.value, figure.interval)
    return figure.model_copy(update={"interval": interval, "percent": True})


def quadratic_kappa(truth: Numbers, predicted: Numbers, groups: Groups) -> Figure | None:
    return bootstrap(kappa_of(truth, predicted), groups)


def kappa_of(truth: Numbers, predicted: Numbers) -> Statistic:
    """Build the quadratic weighted kappa of category indices. An unused category still counts as a step."""

    def kappa(weights: Numbers) -> Numbers:
        observed, squares, first, second = (
            weighted_mean(weights, values)
            for values in ((truth - predicted) ** 2, truth**2 + predicted**2, truth, predicted)
        )
        agreement: Numbers = 1 - observed / (squares - 2 * first * second)
        return agreement

    return kappa


def average_precision(positive: Numbers, scores: Numbers, groups: Groups) -> Figure | None:
    order = np.argsort(-scores, kind="stable")
    last_of_ties = np.flatnonzero(np.diff(scores[order], append=-np.inf))

    def area(weights: Numbers) -> Numbers:
        hits = np.cumsum((weights * positive)[:, order], axis=1)[:, last_of_ties]
        calls = np.cumsum(weights[:, order], axis=1)[:, last_of_ties]
        areas: Numbers = np.nansum(np.diff(hits, prepend=0) * hits / calls, axis=1) / hits[:, -1]
        return areas

    return None if positive.all() else bootstrap(area, groups)


def specificity_at(sensitivity: float, positive: Numbers, scores: Numbers, groups: Groups) -> Figure | None:
    """Return the specificity at the highest threshold that reaches the given sensitivity."""
    order = np.argsort(-scores, kind="stable")

    def specificity(weights: Numbers) -> Numbers:
        hits = np.cumsum((weights * positive)[:, order], axis=1)
        thresholds = scores[order][(hits >= sensitivity * hits[:, -1:]).argmax(axis=1)]
        negatives = weights * ~positive
        shares: Numbers = (negatives * (scores < thresholds[:, None])).sum(axis=1) / negatives.sum(axis=1)
        return shares

    figure = bootstrap(specificity, groups) if positive.any() else None
    return figure and figure.model_copy(update={"percent": True})
