"""Findings joined to their labels: the input of the figures, the plots and the gallery."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline.bundle.manifest import Manifest
from training.data.sample import Organ, Sample
from training.evaluation.cases import Case, EvaluationUnit, GradingTask, Predictions, cases_of
from training.evaluation.images import EvaluatedImage
from training.evaluation.inference import BundleFindings
from training.evaluation.provenance import Provenance
from training.grading.target import Classes


@dataclass(frozen=True)
class Evaluation:
    """Labelled samples, and the findings of the bundles that were evaluated on them."""

    name: str
    method: str
    """One sentence on which bundle saw which image."""
    warnings: Sequence[str]
    samples: Sequence[Sample]
    folds: Mapping[str, int]
    """By group."""
    served: Sequence[BundleFindings]
    classes: Classes

    @property
    def manifest(self) -> Manifest:
        return self.served[0].manifest

    @cached_property
    def provenances(self) -> list[Provenance]:
        return [Provenance.of(findings.manifest) for findings in self.served]

    @cached_property
    def pools(self) -> list[list[EvaluatedImage]]:
        """The images of each bundle."""
        return [
            [
                EvaluatedImage.of(sample, served.findings[sample.id], self.folds[sample.group])
                for sample in self.samples
                if sample.id in served.findings
            ]
            for served in self.served
        ]

    @property
    def images(self) -> list[EvaluatedImage]:
        return [image for pool in self.pools for image in pool]

    @property
    def unit(self) -> EvaluationUnit:
        """The unit of grading. The breast set has no patient ids, so it is evaluated by image."""
        return EvaluationUnit.IMAGE if self.samples[0].organ is Organ.BREAST else EvaluationUnit.CASE

    @cached_property
    def cases(self) -> dict[EvaluationUnit, list[Case]]:
        units = dict.fromkeys([self.unit, EvaluationUnit.IMAGE])
        system = self.classes.target.system
        return {unit: cases_of(self.images, unit, self.manifest.labels, system) for unit in units}

    @cached_property
    def answers(self) -> Predictions:
        return Predictions.of(GradingTask.learned(self.classes), self.cases[self.unit])
