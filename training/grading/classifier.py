"""The input and the result of fitting any classifier."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from torch import nn

from pipeline.core.arrays import Floats
from training.grading.inner_folds import Rows
from training.grading.label_arrays import LabelArrays


@dataclass(frozen=True)
class FeatureMatrix:
    """Named feature columns, with each row's labels and group."""

    columns: Floats
    names: tuple[str, ...]
    answers: LabelArrays
    groups: NDArray[np.str_]

    def take(self, rows: Rows) -> Self:
        return replace(
            self, columns=self.columns[rows], answers=self.answers.take(rows), groups=self.groups[rows]
        )

    def places(self, names: tuple[str, ...]) -> list[int]:
        """Return the indices of the named columns."""
        return [self.names.index(name) for name in names]

    def only(self, names: tuple[str, ...]) -> Self:
        """Keep only the named columns."""
        return replace(self, columns=self.columns[:, self.places(names)], names=names)


@dataclass(frozen=True)
class Classifier:
    """A fitted classifier as a PyTorch module, with its feature importances."""

    module: nn.Module
    """Columns to evidence: one ordinal score, or a logit for each class."""
    importances: dict[str, float] = field(default_factory=dict)
    boosters: tuple[str, ...] = ()
