"""Calibrates classifier scores ("evidence") to probabilities, on patients held out of training."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import nn

from pipeline.core.arrays import Floats
from training.grading.label_arrays import LabelArrays
from training.grading.lowering.linear import affine

Doubles = NDArray[np.float64]

# Priors, in groups' worth of log likelihood: every class is possible, slopes are finite, and they are alike.
PSEUDO_COUNT = 0.5
SHRINKAGE = 0.1
EVENNESS = 5.0


def fit_calibration(evidence: Floats, answers: LabelArrays) -> nn.Module:
    """Fit an adjacent-category model to one ordinal score, or a temperature to per-class logits.

    Slopes cannot be negative, so a higher score never makes a lower class likelier against a higher one.
    With two classes this is Platt scaling.
    """
    count, ordinal = answers.class_count, evidence.shape[1] == 1
    centre = evidence.mean(axis=0, dtype=np.float64)
    spread = max(float((evidence - centre).std()), 1e-6)
    standard = (evidence - centre) / spread

    def weights_of(slopes: Doubles) -> Doubles:
        return np.cumsum([0, *slopes])[:, None] if ordinal else slopes * np.eye(count)

    def loss(parameters: Doubles) -> float:
        bias, slopes = parameters[:count], parameters[count:]
        logs = log_softmax(standard @ weights_of(slopes).T + bias, axis=1)
        fit = answers.weights @ logs[np.arange(len(logs)), answers.classes]
        prior = PSEUDO_COUNT * logs.mean(axis=0).sum() - SHRINKAGE * slopes @ slopes
        return float(EVENNESS * len(slopes) * slopes.var() - fit - prior)

    start = np.concatenate([np.log(answers.shares), np.zeros(count - 1 if ordinal else 1)])
    best = minimize(loss, start, bounds=[(None, None)] * count + [(0, None)] * (len(start) - count)).x
    weights = weights_of(best[count:]) / spread
    return nn.Sequential(affine(weights, best[:count] - weights @ centre), nn.Softmax(1))
