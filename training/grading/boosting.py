"""XGBoost over measured and deep features."""

from functools import partial
from typing import Any

import numpy as np
import xgboost
from numpy.typing import NDArray
from scipy.special import expit

from training.grading.answers import Answers
from training.grading.classifier import Classifier, Examples
from training.grading.lowering.trees import lower_booster
from training.recipes.recipe import Boosting


def fit_boosting(examples: Examples, settings: Boosting, seed: int) -> Classifier:
    answers = examples.answers
    parameters: dict[str, Any] = {
        "max_depth": settings.depth,
        "eta": settings.rate,
        "num_parallel_tree": settings.bag,
        "subsample": settings.row_share,
        "colsample_bytree": settings.column_share,
        "min_child_weight": settings.min_child_weight,
        "base_score": 0,
        "seed": seed,
    }
    ordinal = settings.loss == "ordinal"
    if ordinal:
        directions = dict.fromkeys(settings.rising, 1) | dict.fromkeys(settings.falling, -1)
        parameters["monotone_constraints"] = tuple(directions.get(name, 0) for name in examples.names)
    else:
        parameters |= {"objective": "multi:softprob", "num_class": answers.class_count}
    matrix = xgboost.DMatrix(
        examples.columns, answers.classes, weight=answers.weights, feature_names=examples.names
    )
    objective = partial(_ordinal_gradients, answers, answers.cuts) if ordinal else None
    booster = xgboost.train(parameters, matrix, settings.rounds, obj=objective)
    model_json = booster.save_raw("json").decode()
    gains = {
        name: float(np.sum(gain)) for name, gain in booster.get_score(importance_type="total_gain").items()
    }
    return Classifier(lower_booster(model_json), gains, (model_json,))


def _ordinal_gradients(
    answers: Answers, cuts: NDArray[np.float64], scores: NDArray[Any], _: xgboost.DMatrix
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Of the network's ordinal loss: a logistic loss for "above this class?" at each cut, on one score."""
    above = expit(scores[:, None] - cuts)
    return answers.weights * (above.sum(1) - answers.classes), answers.weights * (above * (1 - above)).sum(1)
