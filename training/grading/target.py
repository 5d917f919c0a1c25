"""What is to be learned: radiologists' grades on one system's scale, or pathology."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from pipeline.bundle.manifest import LabelScale
from pipeline.core.descriptors import System
from pipeline.tirads.table import load_table
from training.data.drawings import DataError
from training.data.sample import Labels, Organ


@dataclass(frozen=True)
class Target:
    system: System | None
    """None for pathology."""


PATHOLOGY = Target(None)


@dataclass(frozen=True)
class Classes:
    """A target's labels as the columns of the `scores` output."""

    target: Target
    suspicious_from: int | None = None
    """The level at which a two-class recipe divides the grades."""

    @cached_property
    def _of_grade(self) -> dict[str, int]:
        grades = (
            [category.name for category in load_table(self.target.system).categories]
            if self.target.system
            else []
        )
        if self.suspicious_from is None:
            return {grade: index for index, grade in enumerate(grades)}
        return {grade: int(int(grade.strip("TRABC")) >= self.suspicious_from) for grade in grades}

    @property
    def names(self) -> tuple[str, ...]:
        if self.target.system is None:
            return "benign", "malignant"
        if self.suspicious_from is None:
            return tuple(self._of_grade)
        first = next(grade for grade, index in self._of_grade.items() if index)
        return f"below {first}", f"{first} or above"

    def index(self, labels: Labels) -> int | None:
        """Return the class of these labels, or None if the target's label is missing."""
        if self.target.system is None:
            return None if labels.malignant is None else int(labels.malignant)
        if labels.grade is None:
            return None
        if labels.grade not in self._of_grade:
            scale = ", ".join(self._of_grade)
            raise DataError(
                f"{labels.grade!r} is not a grade of {self.target.system}, whose scale is {scale}."
            )
        return self._of_grade[labels.grade]

    def scale(self, organs: Collection[str], prevalence: float | None = None) -> LabelScale:
        """Describe the classes for a bundle's manifest.

        `organs` are those of the labelled nodules, and `prevalence` is that of the calibration patients.
        """
        thyroid_pathology = self.target.system is None and set(organs) == {Organ.THYROID}
        return LabelScale(
            system=self.target.system if self.suspicious_from is None else None,
            classes=self.names,
            meaning="malignancy" if thyroid_pathology else "suspicion",
            prevalence=prevalence if thyroid_pathology else None,
        )
