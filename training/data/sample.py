"""One labelled image, whichever set it came from."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from pipeline.core.arrays import Mask
from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, System


class Organ(StrEnum):
    THYROID = "thyroid"
    BREAST = "breast"


class Drawing(Protocol):
    """An outline in whatever form its publisher saved it."""

    def mask(self, rows: int, columns: int) -> Mask: ...


@dataclass(frozen=True)
class Labels:
    """What a reader or a pathologist said of a nodule. None is "not recorded"."""

    grade: str | None = None
    malignant: bool | None = None
    composition: Composition | None = None
    echogenicity: Echogenicity | None = None
    margin: Margin | None = None
    foci: frozenset[Focus] | None = None


class LabelSource(StrEnum):
    ACCEPTED = "accepted"
    """The model's answer, which a reader saw and let stand."""
    CORRECTED = "corrected"
    """A reader's answer, given after seeing the model's."""
    BLINDED = "blinded"


@dataclass(frozen=True)
class Sources:
    """How each label came about. None is "not recorded"."""

    nodule: LabelSource | None = None
    mask: LabelSource | None = None
    grade: LabelSource | None = None
    composition: LabelSource | None = None
    echogenicity: LabelSource | None = None
    margin: LabelSource | None = None
    foci: LabelSource | None = None


@dataclass(frozen=True)
class Patient:
    """As a manifest names them. Unlike a group, this does not change when a duplicate turns up."""

    hashed_id: str
    export: str | None = None
    """Where the id is a pseudonym, the key that made it."""


@dataclass(frozen=True)
class Sample:
    id: str
    """Unique across sets, such as `ddti/23_1`."""
    source: str
    """The set, such as `ddti`."""
    image: Path
    group: str
    """Samples that must share a fold: one patient or sweep, joined with its duplicates."""
    has_nodule: bool
    nodules: tuple[Drawing, ...] = ()
    """Empty where there is no nodule, and where there is one that nobody outlined."""
    gland: Drawing | None = None
    labels: Labels = Labels()
    organ: Organ = Organ.THYROID
    scanner: str = ""
    others: tuple[Drawing, ...] = ()
    """Those of `nodules` that the labels do not describe."""
    patient: Patient | None = None
    """None in a public set."""
    system: System | None = None
    """Of the grade, where the data says."""
    sources: Sources = Sources()
    boxes: tuple[Drawing, ...] = ()
    """Round nodules that have no outline. The image may show others."""
    test_only: bool = False
    """Its set reserves it for reporting."""
    shares_group: bool = False
    """Its group holds several patients who cannot be told apart."""
    model_labels: Labels | None = None
    """Descriptors that a model gave by looking at the image. They train, and nothing is judged by them."""

    @property
    def case(self) -> str:
        """What counts once in training and in the figures: a patient where the set tells them apart."""
        return self.id if self.shares_group else self.group

    @property
    def training_labels(self) -> Labels:
        if self.model_labels is None:
            return self.labels
        return replace(self.model_labels, grade=self.labels.grade, malignant=self.labels.malignant)


def blinded_only(samples: Iterable[Sample]) -> list[Sample]:
    """The images that were read blind, without any label that was not. Pathology is no reader's."""
    return [_blinded(sample) for sample in samples if sample.sources.nodule is LabelSource.BLINDED]


def _blinded(sample: Sample) -> Sample:
    blind = {name for name, source in vars(sample.sources).items() if source is LabelSource.BLINDED}
    labels = {each.name: getattr(sample.labels, each.name) for each in fields(Labels) if each.name in blind}
    located = sample if "mask" in blind else replace(sample, nodules=(), boxes=())
    return replace(located, labels=Labels(**labels))
