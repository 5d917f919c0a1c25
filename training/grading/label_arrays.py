"""Encodes a nodule table's labels as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Floats
from training.data.sample import Labels
from training.grading.table import NoduleTable
from training.grading.target import Classes

UNKNOWN = -1
SIMULATED_WEIGHT = 0.15


@dataclass(frozen=True)
class LabelArrays:
    """The class, the descriptor labels and the sample weight of each row."""

    classes: NDArray[np.int64]
    """Each row's class index, or UNKNOWN."""
    class_count: int
    descriptors: Floats
    """Rows by descriptor columns: one, zero, or UNKNOWN."""
    weights: Floats
    """The weights of a case's real rows sum to one. Its simulated rows add to that."""

    def take(self, rows: NDArray[np.bool_]) -> Self:
        return type(self)(self.classes[rows], self.class_count, self.descriptors[rows], self.weights[rows])

    @property
    def graded(self) -> NDArray[np.bool_]:
        known: NDArray[np.bool_] = self.classes != UNKNOWN
        return known

    @property
    def shares(self) -> NDArray[np.float64]:
        """The class frequencies, with half a case added to each so that none is zero."""
        counts = np.bincount(self.classes[self.graded], self.weights[self.graded], self.class_count) + 0.5
        return np.asarray(counts / counts.sum(), np.float64)

    @property
    def cuts(self) -> NDArray[np.float64]:
        """The log odds of lying at or below each class but the last."""
        below = self.shares.cumsum()[:-1]
        return np.asarray(np.log(below / (1 - below)))


def label_arrays(table: NoduleTable, classes: Classes, descriptors: Sequence[str]) -> LabelArrays:
    indices = [classes.index(labels) for labels in table.labels]
    _, case = np.unique(table.cases, return_inverse=True)
    real_rows = np.bincount(case, ~table.simulated).clip(min=1)[case]
    images = np.bincount(case, table.original).clip(min=1)[case]
    return LabelArrays(
        classes=np.array([UNKNOWN if index is None else index for index in indices], np.int64),
        class_count=len(classes.names),
        descriptors=np.array([descriptor_truth(labels, descriptors) for labels in table.labels], np.float32),
        weights=np.where(table.simulated, SIMULATED_WEIGHT / images, 1 / real_rows).astype(np.float32),
    )


def descriptor_truth(labels: Labels, columns: Sequence[str]) -> list[int]:
    """Encode descriptor labels as 1, 0 or UNKNOWN for each column.

    A value that has no column makes its whole group unknown, since the model chooses among the other values.
    """
    truth = []
    for column in columns:
        group, _, value = column.partition(".")
        label = getattr(labels, group)
        if group == "foci":
            truth.append(UNKNOWN if label is None else int(value in label))
        else:
            truth.append(int(label == value) if f"{group}.{label}" in columns else UNKNOWN)
    return truth
