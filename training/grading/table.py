"""The grader's training data: each nodule's crop, measured features and labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Floats, Pixels
from pipeline.features.measure import measure
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.crop import crop_nodule
from training.data.drawings import DataError
from training.data.sample import Sample
from training.grading.copies import Origin, copies_of
from training.recipes.recipe import Recipe


@dataclass(frozen=True)
class NoduleTable:
    """One row for each outline, and for each augmented copy of it."""

    crops: Pixels
    features: Floats
    """In the order of the recipe's `features`."""
    labels: NDArray[np.object_]
    systems: NDArray[np.object_]
    """The TI-RADS system of each grade, or None."""
    groups: NDArray[np.str_]
    cases: NDArray[np.str_]
    ids: NDArray[np.str_]
    """The id of each row's sample."""
    organs: NDArray[np.str_]
    origins: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def original(self) -> NDArray[np.bool_]:
        return np.asarray(self.origins == Origin.ORIGINAL)

    @property
    def simulated(self) -> NDArray[np.bool_]:
        return np.asarray(self.origins == Origin.SIMULATED)

    @property
    def measured(self) -> NDArray[np.bool_]:
        """The rows whose features are their own."""
        return np.asarray(self.origins != Origin.CROP_ONLY)

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def originals(self) -> Self:
        return self.take(self.original)

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate([getattr(table, column.name) for table in tables]) for column in fields(cls))
        )


def build_table(rows: Iterable[tuple[Candidate, Sample]], recipe: Recipe) -> NoduleTable:
    """Crop, augment and measure each outline, and give it the labels of its sample."""
    tables = [_rows(candidate, sample, recipe) for candidate, sample in rows]
    if not tables:
        raise DataError("No nodule has an outline, so there is nothing to grade.")
    return NoduleTable.joined(tables)


def _rows(candidate: Candidate, sample: Sample, recipe: Recipe) -> NoduleTable:
    copies = list(copies_of(candidate.upright(), sample.training_labels, recipe))
    settings, count = recipe.settings(), len(copies)
    features: list[Floats] = []
    for copy in copies:
        features.append(
            features[0] if copy.origin is Origin.CROP_ONLY else measure(copy.candidate, settings.features)
        )
    return NoduleTable(
        crops=np.stack([crop_nodule(copy.candidate, settings) for copy in copies]),
        features=np.stack(features),
        labels=np.array([copy.labels for copy in copies]),
        systems=np.array([sample.system] * count, object),
        groups=np.full(count, sample.group),
        cases=np.full(count, sample.case),
        ids=np.full(count, sample.id),
        organs=np.full(count, sample.organ.value),
        origins=np.array([copy.origin.value for copy in copies]),
    )
