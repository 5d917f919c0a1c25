"""One labelled image, whichever set it came from."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from pipeline.arrays import Mask
from pipeline.descriptors import Composition, Echogenicity, Focus, Margin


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
