"""An XGBoost classifier over measured and deep features."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import xgboost
from numpy.typing import NDArray
from scipy.special import expit, softmax
from scipy.stats import rankdata

from pipeline.core.arrays import Floats
from training.grading.classifier import Classifier, FeatureMatrix
from training.grading.label_arrays import LabelArrays
from training.grading.lowering.trees import lower_booster
from training.recipes.recipe import Boosting

Gradients = tuple[NDArray[Any], NDArray[Any]]


def fit_boosting(examples: FeatureMatrix, settings: Boosting, seed: int) -> Classifier:
    """Fit boosted trees. Each round may split only at a few quantiles, which are drawn anew.

    Otherwise many rounds split at the same best value, and the score jumps there. Another processor's
    rounding, or an outline moved by a pixel, could then change a nodule's score a lot.
    """
    answers, ordinal = examples.answers, settings.loss == "ordinal"
    exact = xgboost.DMatrix(examples.columns)
    booster = xgboost.Booster(_parameters(examples, settings, seed), [exact])
    gradients = _ordinal_gradients if ordinal else _class_gradients
    coarse = _coarsened(examples.columns, settings.thresholds, np.random.default_rng(seed))
    for index, columns in enumerate(islice(coarse, settings.rounds)):
        first, second = gradients(answers, booster.predict(exact, output_margin=True))
        booster.boost(xgboost.DMatrix(columns), index, grad=first, hess=second)
    booster.feature_names = list(examples.names)
    model_json = booster.save_raw("json").decode()
    gains = booster.get_score(importance_type="total_gain")
    importances = {name: float(np.sum(gain)) for name, gain in gains.items()}
    return Classifier(lower_booster(model_json), importances, (model_json,))


def _parameters(examples: FeatureMatrix, settings: Boosting, seed: int) -> dict[str, Any]:
    shared = {
        "max_depth": settings.depth,
        "eta": settings.rate,
        "subsample": settings.row_share,
        "colsample_bytree": settings.column_share,
        "min_child_weight": settings.min_child_weight,
        "base_score": 0,
        "seed": seed,
    }
    if settings.loss == "classes":
        return shared | {"objective": "multi:softprob", "num_class": examples.answers.class_count}
    directions = dict.fromkeys(settings.rising, 1) | dict.fromkeys(settings.falling, -1)
    return shared | {"monotone_constraints": tuple(directions.get(name, 0) for name in examples.names)}


def _coarsened(columns: Floats, thresholds: int, generator: np.random.Generator) -> Iterator[Floats]:
    """Yield the columns rounded down to evenly spaced quantiles, where a split divides the same rows."""
    ordered, ranks = np.sort(columns, axis=0), rankdata(columns, "max", axis=0).astype(np.int32) - 1
    step = max(len(columns) // thresholds, 1)
    while True:
        offset = generator.integers(step, size=columns.shape[1], dtype=np.int32)
        yield np.take_along_axis(ordered, np.maximum(ranks - (ranks - offset) % step, 0), axis=0)


def _ordinal_gradients(answers: LabelArrays, scores: NDArray[Any]) -> Gradients:
    """Differentiate the ordinal loss: a logistic loss for "above this class?" at each cut, on one score."""
    above = expit(scores[:, None] - answers.cuts)
    return answers.weights * (above.sum(1) - answers.classes), answers.weights * (above * (1 - above)).sum(1)


def _class_gradients(answers: LabelArrays, logits: NDArray[Any]) -> Gradients:
    """Differentiate the cross-entropy, with XGBoost's own bound on the Hessian."""
    chances, weights = softmax(logits + np.log(answers.shares), axis=1), answers.weights[:, None]
    truth = np.eye(answers.class_count)[answers.classes]
    return weights * (chances - truth), weights * 2 * chances * (1 - chances)
