"""Groups images into cases, and pairs each case's label with the reported probabilities."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from pipeline.bundle.manifest import LabelScale
from pipeline.core.descriptors import System
from pipeline.study.aggregate import aggregate_study
from pipeline.study.result import Grade, Nodule, Source
from pipeline.study.risk import DEFAULT_PREVALENCE
from training.data.sample import Labels
from training.evaluation.bootstrap import Numbers
from training.evaluation.images import EvaluatedImage
from training.grading.target import PATHOLOGY, Classes


class EvaluationUnit(StrEnum):
    CASE = "case"
    IMAGE = "image"


@dataclass(frozen=True)
class Case:
    """All the images of one patient, or a single image."""

    id: str
    images: tuple[EvaluatedImage, ...]
    nodules: tuple[Nodule, ...]
    """Most suspicious first."""

    @property
    def group(self) -> str:
        return self.images[0].sample.group


def cases_of(
    images: Sequence[EvaluatedImage], unit: EvaluationUnit, labels: LabelScale, system: System | None
) -> list[Case]:
    """Group labelled images by `unit`, and aggregate each group's findings as the worker would."""
    members: dict[str, list[EvaluatedImage]] = defaultdict(list)
    for image in images:
        members[image.sample.case if unit is EvaluationUnit.CASE else image.sample.id].append(image)
    cases = []
    for name, own in sorted(members.items()):
        if any(image.sample.labels != Labels() for image in own):
            findings = {image.sample.id: image.labelled_findings for image in own}
            # The risk is judged as it was calibrated, and not shifted to a clinic's prevalence.
            result = aggregate_study(
                findings,
                labels,
                system=system or labels.system,
                age_years=None,
                prevalence=labels.prevalence or DEFAULT_PREVALENCE,
            )
            cases.append(Case(name, tuple(own), result.nodules))
    return cases


@dataclass(frozen=True)
class Cutoff:
    """A division of an ordinal scale into negative and positive classes."""

    name: str
    """The least suspicious positive class."""
    index: int

    @property
    def words(self) -> str:
        return self.name if self.name == "malignant" else f"{self.name} and above"


@dataclass(frozen=True)
class GradingTask:
    """A label to predict, and how to get its probabilities from the reported nodules."""

    classes: Classes
    answer: Callable[[Sequence[Nodule]], Sequence[float]]
    grade: Callable[[Sequence[Nodule]], Grade] | None = None
    """The grade that a report would show, where the label is one."""

    @classmethod
    def learned(cls, classes: Classes) -> Self:
        """Evaluate the model's own output: a grade, or the risk if there are two classes."""
        return cls._of_grade(classes, _grade) if len(classes.names) > 2 else cls(classes, _risk)

    @classmethod
    def by_rules(cls, classes: Classes) -> Self:
        """Evaluate the grade that the TI-RADS rules give from the descriptors."""
        return cls._of_grade(Classes(classes.target), _rule_grade)

    @classmethod
    def _of_grade(cls, classes: Classes, grade: Callable[[Sequence[Nodule]], Grade]) -> Self:
        return cls(classes, lambda nodules: list(grade(nodules).probabilities.values()), grade)

    @classmethod
    def pathology_by(cls, other: Self) -> Self:
        """Predict pathology by another task's mean category. This ranks cases, and is no probability."""

        def answer(nodules: Sequence[Nodule]) -> Sequence[float]:
            probabilities = other.answer(nodules)
            place = float(np.linspace(0, 1, len(probabilities)) @ probabilities)
            return 1 - place, place

        return cls(Classes(PATHOLOGY), answer)

    @property
    def is_ordinal(self) -> bool:
        return len(self.classes.names) > 2

    @property
    def cuts(self) -> list[Cutoff]:
        names = self.classes.names
        return [Cutoff(names[index].removesuffix(" or above"), index) for index in range(1, len(names))]

    @property
    def main_cuts(self) -> list[Cutoff]:
        """The cutoffs where suspicion begins and where it is high, or the only cutoff."""
        cuts = {cut.name: cut for cut in self.cuts}
        last = self.cuts[-1]
        first = next((cut for cut in self.cuts if "4" in cut.name), last)
        return list(dict.fromkeys([first, cuts.get("4C", last)]))

    def truth(self, case: Case) -> int | None:
        """Return a case's most suspicious label, since the prediction is of its most suspicious nodule."""
        indices = (self.classes.index(image.sample.labels) for image in case.images)
        return max((index for index in indices if index is not None), default=None)


def _grade(nodules: Sequence[Nodule]) -> Grade:
    return nodules[0].grade


def _rule_grade(nodules: Sequence[Nodule]) -> Grade:
    first = nodules[0]
    return next(
        grade for grade in first.grades if grade.system is first.grade.system and grade.source is Source.RULES
    )


def _risk(nodules: Sequence[Nodule]) -> Sequence[float]:
    risk = max(nodule.risk.probability for nodule in nodules if nodule.risk)
    return 1 - risk, risk


@dataclass(frozen=True)
class Predictions:
    """Labels and probabilities, one row per labelled case. With no nodule found, the lowest class has 1."""

    question: GradingTask
    cases: tuple[Case, ...]
    truth: Numbers
    probabilities: Numbers
    constant: Numbers
    """The baseline prediction, which ignores the images: the class frequencies in the other folds."""

    @classmethod
    def of(cls, question: GradingTask, cases: Sequence[Case]) -> Self:
        labelled = [case for case in cases if question.truth(case) is not None]
        truth = np.array([question.truth(case) for case in labelled], int)
        certain = np.eye(len(question.classes.names))
        said = [question.answer(case.nodules) if case.nodules else certain[0] for case in labelled]
        folds = np.array([case.images[0].fold for case in labelled], int)
        constant = np.zeros((len(labelled), len(certain)))
        for fold in set(folds):
            others = certain[truth[folds != fold]]
            constant[folds == fold] = (others if len(others) else certain).mean(axis=0)
        return cls(question, tuple(labelled), truth, np.reshape(said, constant.shape), constant)

    def where(self, chosen: Callable[[Case], object]) -> Self:
        rows = [row for row, case in enumerate(self.cases) if chosen(case)]
        cases = tuple(self.cases[row] for row in rows)
        return type(self)(
            self.question, cases, self.truth[rows], self.probabilities[rows], self.constant[rows]
        )

    @property
    def found(self) -> Self:
        """The cases in which a nodule was found."""
        return self.where(lambda case: case.nodules)

    @property
    def groups(self) -> Numbers:
        return np.array([case.group for case in self.cases], str)

    def at(self, cut: Cutoff) -> tuple[Numbers, Numbers]:
        """Return which cases are positive at a cutoff, and each one's probability of being positive."""
        return self.truth >= cut.index, self.probabilities[:, cut.index :].sum(axis=1).clip(0, 1)
