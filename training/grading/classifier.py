"""What every classifier learns from, and what it leaves."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from torch import nn

from pipeline.arrays import Floats
from training.grading.answers import Answers
from training.grading.inner import Rows


@dataclass(frozen=True)
class Examples:
    columns: Floats
    names: tuple[str, ...]
    answers: Answers
    groups: NDArray[np.str_]

    def take(self, rows: Rows) -> Self:
        return type(self)(self.columns[rows], self.names, self.answers.take(rows), self.groups[rows])

    def places(self, names: tuple[str, ...]) -> list[int]:
        return [self.names.index(name) for name in names]

    def only(self, names: tuple[str, ...]) -> Self:
        return type(self)(self.columns[:, self.places(names)], names, self.answers, self.groups)


@dataclass(frozen=True)
class Classifier:
    module: nn.Module
    """Columns to evidence: one ordinal score, or a logit for each class."""
    importances: dict[str, float] = field(default_factory=dict)
    boosters: tuple[str, ...] = ()
