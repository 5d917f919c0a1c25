"""The AUC's variance after DeLong et al. (1988), in Obuchowski's (1997) form for clustered data."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm, rankdata

from training.evaluation.bootstrap import TAIL, Groups, Numbers
from training.evaluation.figure import Figure


@dataclass(frozen=True)
class PairedTest:
    difference: Figure
    p: float | None


def auc(positive: Numbers, scores: Numbers, groups: Groups) -> Figure | None:
    """Return the area under the ROC curve with its interval, or None unless both classes occur."""
    if positive.all() or not positive.any():
        return None
    return _figure(*_estimate(positive, _placements(positive, scores), groups), len(scores), least=0)


def paired_test(positive: Numbers, scores: Numbers, baseline: Numbers, groups: Groups) -> PairedTest | None:
    """Return the AUC of `scores` minus that of `baseline` on the same units, with a two-sided p value."""
    if positive.all() or not positive.any():
        return None
    placements = _placements(positive, scores) - _placements(positive, baseline)
    difference, error = _estimate(positive, placements, groups)
    p = float(2 * norm.sf(abs(difference) / error)) if error else None
    return PairedTest(_figure(difference, error, len(scores), least=-1), p)


def _placements(positive: Numbers, scores: Numbers) -> Numbers:
    """For each unit, the share of the other class that it is rightly ordered against. A tie counts half."""
    others_below = rankdata(scores)
    for side in (positive, ~positive):
        others_below[side] -= rankdata(scores[side])
    shares: Numbers = np.where(positive, others_below / (~positive).sum(), 1 - others_below / positive.sum())
    return shares


def _estimate(positive: Numbers, placements: Numbers, groups: Groups) -> tuple[float, float]:
    """Return the estimate and its standard error, which is zero if there are too few patients."""
    value = float(placements[positive].mean())
    names, codes = np.unique(groups, return_inverse=True)
    sides = (positive, ~positive)
    patients = [len(set(codes[side])) for side in sides]
    if min(patients) < 2:
        return value, 0.0
    residuals = [np.bincount(codes, (placements - value) * side) / side.sum() for side in sides]
    variance = sum(
        count / (count - 1) * residual @ residual for count, residual in zip(patients, residuals, strict=True)
    )
    variance += 2 * len(names) / (len(names) - 1) * residuals[0] @ residuals[1]
    return value, float(np.sqrt(max(round(variance, 15), 0)))


def _figure(value: float, error: float, count: int, least: float) -> Figure:
    reach = norm.isf(TAIL) * error
    interval = (max(least, value - reach), min(1, value + reach)) if error else None
    return Figure(value=value, interval=interval, count=count)
