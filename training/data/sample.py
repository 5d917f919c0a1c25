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
    """A reader's or a pathologist's labels for a nodule. None means "not recorded"."""

    grade: str | None = None
    malignant: bool | None = None
    composition: Composition | None = None
    echogenicity: Echogenicity | None = None
    margin: Margin | None = None
    foci: frozenset[Focus] | None = None


class LabelSource(StrEnum):
    """How a label was made."""

    ACCEPTED = "accepted"
    """The model's answer, which a reader saw and did not change."""
    CORRECTED = "corrected"
    """A reader's answer, given after seeing the model's."""
    BLINDED = "blinded"
    """A reader's answer, given without seeing the model's."""


@dataclass(frozen=True)
class Sources:
    """The source of each label. None means "not recorded"."""

    nodule: LabelSource | None = None
    mask: LabelSource | None = None
    grade: LabelSource | None = None
    composition: LabelSource | None = None
    echogenicity: LabelSource | None = None
    margin: LabelSource | None = None
    foci: LabelSource | None = None


@dataclass(frozen=True)
class PatientKey:
    """A patient's identity in a manifest. Unlike a group, it does not change when a duplicate is found."""

    hashed_id: str
    export: str | None = None
    """Where the id is a pseudonym, the key that made it."""


@dataclass(frozen=True)
class Sample:
    """One image with its annotations and labels."""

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
    patient: PatientKey | None = None
    """None in a public set."""
    system: System | None = None
    """The TI-RADS system of the grade, if the data states it."""
    sources: Sources = Sources()
    boxes: tuple[Drawing, ...] = ()
    """Bounding boxes of nodules that have no outline. The image may show other nodules."""
    test_only: bool = False
    """The data set reserves this image for testing."""
    shares_group: bool = False
    """Its group holds several patients who cannot be told apart."""
    model_labels: Labels | None = None
    """Descriptors that a vision model gave. They are used for training, never for evaluation."""

    @property
    def case(self) -> str:
        """The unit that counts once in training and evaluation: a patient, if the set identifies them."""
        return self.id if self.shares_group else self.group

    @property
    def training_labels(self) -> Labels:
        """The labels to train on: `labels`, with the descriptors of `model_labels` if it is set."""
        if self.model_labels is None:
            return self.labels
        return replace(self.model_labels, grade=self.labels.grade, malignant=self.labels.malignant)


def blinded_only(samples: Iterable[Sample]) -> list[Sample]:
    """Return the images that were read blind, with only their blinded labels and no pathology result."""
    return [_blinded(sample) for sample in samples if sample.sources.nodule is LabelSource.BLINDED]


def _blinded(sample: Sample) -> Sample:
    blind = {name for name, source in vars(sample.sources).items() if source is LabelSource.BLINDED}
    labels = {
        label.name: getattr(sample.labels, label.name) for label in fields(Labels) if label.name in blind
    }
    located = sample if "mask" in blind else replace(sample, nodules=(), boxes=())
    return replace(located, labels=Labels(**labels))
