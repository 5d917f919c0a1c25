"""Inner cross-validation, for choices that need out-of-fold predictions on the training rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Floats

Rows = NDArray[np.bool_]
Folds = NDArray[np.int64]


def stratified_folds(groups: NDArray[np.str_], classes: NDArray[np.int64], count: int, seed: int) -> Folds:
    """Return each row's fold. Groups are shuffled, sorted by highest class, and assigned round-robin."""
    names, group = np.unique(groups, return_inverse=True)
    highest = np.full(len(names), classes.min())
    np.maximum.at(highest, group, classes)
    order = np.lexsort((np.random.default_rng(seed).permutation(len(names)), highest))
    return (np.argsort(order) % count)[group]


def out_of_fold(folds: Folds, predict: Callable[[Rows, Rows], NDArray[Any]]) -> Floats:
    """Return out-of-fold predictions in row order. `predict` takes the training and the held-out rows."""
    parts = [predict(folds != fold, folds == fold) for fold in np.unique(folds)]
    return np.concatenate(parts, dtype=np.float32)[np.argsort(np.argsort(folds, kind="stable"))]
