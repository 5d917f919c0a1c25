"""Served findings joined to their labels: what the figures, the plots and the worst cases are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline.bundle.manifest import Manifest
from training.data.sample import Organ, Sample
from training.evaluation.cases import Answers, Case, Question, Unit, cases_of
from training.evaluation.images import JudgedImage
from training.evaluation.provenance import Provenance
from training.evaluation.served import Served
from training.grading.target import Classes


@dataclass(frozen=True)
class Evaluation:
    name: str
    method: str
    """One sentence on which bundle saw which image."""
    warnings: Sequence[str]
    samples: Sequence[Sample]
    folds: Mapping[str, int]
    """By group."""
    served: Sequence[Served]
    classes: Classes

    @property
    def manifest(self) -> Manifest:
        return self.served[0].manifest

    @cached_property
    def provenances(self) -> list[Provenance]:
        return [Provenance.of(each.manifest) for each in self.served]

    @cached_property
    def pools(self) -> list[list[JudgedImage]]:
        """The images of each bundle."""
        return [
            [
                JudgedImage.of(sample, served.findings[sample.id], self.folds[sample.group])
                for sample in self.samples
                if sample.id in served.findings
            ]
            for served in self.served
        ]

    @property
    def images(self) -> list[JudgedImage]:
        return [image for pool in self.pools for image in pool]

    @property
    def unit(self) -> Unit:
        """The breast set names no patients, so its groups are only copies and cannot stand for cases."""
        return Unit.IMAGE if self.samples[0].organ is Organ.BREAST else Unit.CASE

    @cached_property
    def cases(self) -> dict[Unit, list[Case]]:
        units = dict.fromkeys([self.unit, Unit.IMAGE])
        system = self.classes.target.system
        return {unit: cases_of(self.images, unit, self.manifest.labels, system) for unit in units}

    @cached_property
    def answers(self) -> Answers:
        return Answers.of(Question.learned(self.classes), self.cases[self.unit])
