"""A reader's input about a nodule. These classes are stored as JSON, so fields are only ever added."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import date
from enum import StrEnum
from typing import Any

from pipeline.core.anatomy import Axis, Level, Side
from pipeline.core.descriptors import Composition, DescriptorProbabilities, Echogenicity, Focus, Margin, Shape
from pipeline.study.result import Nodule, NoduleView, RecordedMeasurement

TrackKey = tuple[str, int]
"""Identifies a view: a SOP Instance UID and a track."""
FIRST_MEASUREMENT_TRACK = 1 << 20


def track_of(view: NoduleView) -> TrackKey:
    """Return the key that identifies a view."""
    return view.sop_uid, view.detection.track


def tracks_among(views: Iterable[NoduleView]) -> set[TrackKey]:
    """Return the keys of these views."""
    return set(map(track_of, views))


def key_of_measurement(record: RecordedMeasurement) -> TrackKey:
    """Return a key like a view's, so that a split can move a measurement as it moves a view."""
    found = record.measurement
    values = found.frame, found.label.side, found.label.number, *(distance.mm for distance in found.distances)
    return record.sop_uid, FIRST_MEASUREMENT_TRACK + zlib.crc32(" ".join(map(str, values)).encode())


def parts_of(nodule: Nodule) -> set[TrackKey]:
    """Return the keys of a nodule's views and measurements."""
    return tracks_among(nodule.views) | set(map(key_of_measurement, nodule.measurements))


class Decision(StrEnum):
    """What a reader has decided about a nodule."""

    UNDECIDED = "undecided"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    ADDED = "added"
    REJECTED = "rejected"
    MERGED = "merged"
    POSSIBLE = "possible"
    """A possible finding that nobody has accepted or rejected. It needs no decision."""


class PathologyKind(StrEnum):
    CYTOLOGY = "cytology"
    HISTOLOGY = "histology"


class PathologyResult(StrEnum):
    BENIGN = "benign"
    MALIGNANT = "malignant"
    INDETERMINATE = "indeterminate"
    NONDIAGNOSTIC = "nondiagnostic"


@dataclass(frozen=True)
class Pathology:
    """A nodule's cytology or histology result."""

    kind: PathologyKind
    result: PathologyResult
    bethesda: int | None = None
    diagnosis: str = ""
    sampled_on: date | None = None


@dataclass(frozen=True)
class Descriptors:
    """TI-RADS descriptors that a reader gave. None means not given, and empty `foci` means no foci."""

    composition: Composition | None = None
    echogenicity: Echogenicity | None = None
    shape: Shape | None = None
    margin: Margin | None = None
    foci: frozenset[Focus] | None = None

    @classmethod
    def of(cls, source: object) -> "Descriptors":
        """Copy the descriptors from any object that has attributes of the same names."""
        return cls(**{group.name: getattr(source, group.name) for group in fields(cls)})

    @property
    def given(self) -> dict[str, Any]:
        """The descriptors that are set, by group."""
        return {group: value for group, value in vars(self).items() if value is not None}

    def over(self, other: "Descriptors") -> "Descriptors":
        """Return these descriptors, with those that are not set taken from `other`."""
        return Descriptors(**other.given | self.given)


@dataclass(frozen=True)
class Prior:
    """A nodule of an earlier study, as it was when the reader linked it."""

    study_uid: str
    study_date: date | None
    number: int
    dimensions_mm: tuple[float, ...]
    """Largest first."""
    at_least: bool
    acr_category: str
    signed: bool
    side: Side | None = None
    axes_mm: tuple[float, ...] = ()
    """Length, width and depth, where it is known which is which."""
    name: str = field(default="", compare=False)
    """What its own study calls it. By default, its number."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or str(self.number))

    @property
    def key(self) -> tuple[str, int]:
        """Identifies the nodule."""
        return self.study_uid, self.number


@dataclass(frozen=True)
class ReaderEntries:
    """What a reader can enter for a nodule, apart from outlines."""

    descriptors: Descriptors = Descriptors()
    """Only those that the reader set."""
    settled: DescriptorProbabilities | None = None
    """All descriptors as the reader left them. None while the model's grade applies."""
    side: Side | None = None
    dimensions_mm: tuple[float, ...] = ()
    """Largest first."""
    axes_mm: tuple[float, ...] = ()
    """The same as length, width and depth, if all three were given."""
    at_least: bool = False
    prior: Prior | None = None
    level: Level | None = None
    corrected_mm: dict[Axis, float] = field(default_factory=dict)
    """Single dimensions that replace the recorded ones. Empty if `dimensions_mm` replaces them all."""


@dataclass(frozen=True)
class Edits(ReaderEntries):
    """A reader's entries for a nodule, with its outlines and the record of its merges."""

    drawn: tuple[NoduleView, ...] = ()
    """The reader's own outlines. Their tracks count down from -1, clear of the model's."""
    replaced: tuple[NoduleView, ...] = ()
    """The model's outlines that the reader drew over."""
    inherited: tuple[int, ...] = ()
    """The tracks in `drawn` that no reader drew: an earlier model's outlines, which the review kept."""
    unmerged: ReaderEntries | None = None
    """This nodule's own entries from before others were merged into it."""
    first_merged_into: int | None = None
    """The nodule that a reader merged this one into. That one may since have been merged too."""
    left_behind: tuple[TrackKey, ...] = ()
    """After a split, the views that remain in the nodule that this one had been merged into."""
    lent: tuple[str, ...] = ()
    """The fields that this nodule contributed to a merge under schema 0007, which had no `unmerged`."""

    @property
    def own(self) -> tuple[NoduleView, ...]:
        """The outlines that a reader drew."""
        return tuple(view for view in self.drawn if view.detection.track not in self.inherited)


@dataclass(frozen=True)
class BlindedNodule:
    """A nodule that a reader described before seeing the model's result."""

    nodule: Nodule
    side: Side | None
    number: int | None
    """The model's nodule that it overlaps, in the revision that was read."""
