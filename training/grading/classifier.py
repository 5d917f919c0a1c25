"""What every classifier learns from, and what it leaves."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from torch import nn

from pipeline.core.arrays import Floats
from training.grading.answers import Answers
from training.grading.inner import Rows


@dataclass(frozen=True)
class Examples:
    columns: Floats
    names: tuple[str, ...]
    answers: Answers
    groups: NDArray[np.str_]

    def take(self, rows: Rows) -> Self:
        return replace(
            self, columns=self.columns[rows], answers=self.answers.take(rows), groups=self.groups[rows]
        )

    def places(self, names: tuple[str, ...]) -> list[int]:
        return [self.names.index(name) for name in names]

    def only(self, names: tuple[str, ...]) -> Self:
        return replace(self, columns=self.columns[:, self.places(names)], names=names)


@dataclass(frozen=True)
class Classifier:
    module: nn.Module
    """Columns to evidence: one ordinal score, or a logit for each class."""
    importances: dict[str, float] = field(default_factory=dict)
    boosters: tuple[str, ...] = ()
