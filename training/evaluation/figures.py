"""`figures.json`: every figure of an evaluation. It holds no pixels, and names no image or patient."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Self

from pydantic import Field

from pipeline.bundle.manifest import ManifestSection
from training.evaluation.cases import Case, EvaluationUnit, GradingTask, Predictions
from training.evaluation.evaluation import Evaluation
from training.evaluation.figure import FigureTable
from training.evaluation.grades import (
    confusion,
    descriptor_figures,
    grade_figures,
    pathology_figures,
    ranking_figures,
)
from training.evaluation.images import EvaluatedImage, finding_figures
from training.evaluation.levels import level_figures
from training.evaluation.studies import study_figures

FIGURES = "figures.json"


class GradingFigures(ManifestSection):
    """The grading metrics for one unit of evaluation."""

    units: int
    missed: int
    """The number of units in which no nodule was found."""
    all: FigureTable
    """With the missed ones scored as the least suspicious class."""
    found: FigureTable
    """Over only the units in which a nodule was found."""

    @classmethod
    def of(cls, question: GradingTask, cases: Sequence[Case]) -> Self:
        answers = Predictions.of(question, cases)
        found = [case for case in cases if case.nodules]
        return cls(
            units=len(answers.cases),
            missed=sum(not case.nodules for case in answers.cases),
            all=grade_figures(answers) | pathology_figures(question, cases),
            found=grade_figures(answers.found) | pathology_figures(question, found),
        )


class Cost(ManifestSection):
    cpu_ms_a_frame: float
    backend: str


class Figures(ManifestSection):
    """The content of `figures.json`."""

    name: str
    method: str
    warnings: list[str]
    bundles: list[str]
    images: dict[str, int]
    """By set."""
    patients: int
    finding: FigureTable
    refusals: dict[str, int]
    """Images by reason."""
    studies: FigureTable
    unit: EvaluationUnit
    classes: tuple[str, ...]
    main_cuts: list[str]
    grading: dict[EvaluationUnit, GradingFigures]
    confusion: list[list[int]]
    descriptors: FigureTable
    levels: FigureTable = Field(default_factory=dict)
    scanners: dict[str, FigureTable]
    folds: dict[str, FigureTable]
    importances: dict[str, float]
    classifiers: dict[str, float]
    """AUC over the inner folds of the training data."""
    cost: Cost
    grader_budget: str
    outline_budget: str

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        images, answers, served = evaluation.images, evaluation.answers, evaluation.served
        provenances = evaluation.provenances
        cpu_seconds, frames = sum(run.cpu_seconds for run in served), sum(run.frames for run in served)
        descriptors = dict.fromkeys(name for run in served for name in run.manifest.grade.descriptors)
        return cls(
            name=evaluation.name,
            method=evaluation.method,
            warnings=list(evaluation.warnings),
            bundles=[run.bundle_id for run in served],
            images=Counter(image.sample.source for image in images),
            patients=len({image.sample.case for image in images}),
            finding=finding_figures(images),
            refusals=Counter(image.findings.reason for image in images if image.findings.reason),
            studies=study_figures(evaluation.pools, evaluation.manifest.labels),
            unit=evaluation.unit,
            classes=evaluation.classes.names,
            main_cuts=[cut.name for cut in answers.question.main_cuts],
            grading={
                unit: GradingFigures.of(answers.question, cases) for unit, cases in evaluation.cases.items()
            },
            confusion=confusion(answers),
            descriptors=descriptor_figures(evaluation.cases[evaluation.unit], list(descriptors)),
            levels={}
            if evaluation.unit is EvaluationUnit.IMAGE
            else level_figures(evaluation.cases[EvaluationUnit.CASE]),
            scanners=_figures_by(_scanner, images, answers),
            folds=_figures_by(lambda image: f"Fold {image.fold}", images, answers) if len(served) > 1 else {},
            importances=_averaged([provenance.importances for provenance in provenances]),
            classifiers=_averaged([provenance.classifier_comparison for provenance in provenances]),
            cost=Cost(
                cpu_ms_a_frame=1000 * cpu_seconds / frames,
                backend="; ".join(dict.fromkeys(run.backend for run in served)),
            ),
            grader_budget=provenances[0].grader_budget,
            outline_budget=provenances[0].outline_budget,
        )

    @property
    def table(self) -> FigureTable:
        return self.finding | self.studies | self.grading[self.unit].all | self.levels

    def chosen(self, *keys: str) -> FigureTable:
        return {key: self.table[key] for key in keys if key in self.table}

    @property
    def aucs(self) -> list[str]:
        return [f"auc_{cut}" for cut in self.main_cuts]

    @property
    def headline(self) -> FigureTable:
        """The main figures, for the terminal and the model card."""
        return self.chosen(
            *("cancers_located", "others_located"),
            *("dice", "detection", "extra_nodules", "nodule_found", "nodule_refused"),
            *(
                "healthy_flagged",
                "healthy_refused",
                "healthy_study_clear",
                "still_reported",
                "still_detected",
            ),
            *(
                "kappa",
                "rule_kappa",
                *self.aucs,
                "specificity_at_95_malignant",
                "pathology_auc",
                *self.levels,
            ),
            *("coverage", "width", "constant_width", "brier", "constant_brier"),
        )


def _scanner(image: EvaluatedImage) -> str:
    return image.sample.scanner or f"{image.sample.source} (scanner not stated)"


def _figures_by(
    part_of: Callable[[EvaluatedImage], str], images: Sequence[EvaluatedImage], answers: Predictions
) -> dict[str, FigureTable]:
    def figures(part: str) -> FigureTable:
        own = answers.where(lambda case: any(part_of(image) == part for image in case.images))
        return finding_figures([image for image in images if part_of(image) == part]) | ranking_figures(own)

    return {part: figures(part) for part in sorted(set(map(part_of, images)))}


def _averaged(folds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for fold in folds for name in fold)
    means = {name: fmean(fold.get(name, 0.0) for fold in folds) for name in names}
    return dict(sorted(means.items(), key=lambda entry: -entry[1]))
