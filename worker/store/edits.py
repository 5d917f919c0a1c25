"""What a reader has said of a nodule. These are stored as JSON, so fields are only ever added."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import date
from enum import StrEnum
from typing import Any

from pipeline.core.descriptors import Composition, DescriptorProbabilities, Echogenicity, Focus, Margin, Shape
from pipeline.study.result import Nodule, NoduleView

TrackKey = tuple[str, int]
"""Names a view: a SOP Instance UID and a track."""


def track_of(view: NoduleView) -> TrackKey:
    return view.sop_uid, view.detection.track


def tracks_among(views: Iterable[NoduleView]) -> set[TrackKey]:
    return set(map(track_of, views))


class Side(StrEnum):
    RIGHT = "right"
    LEFT = "left"
    ISTHMUS = "isthmus"

    @property
    def label(self) -> str:
        return "isthmus" if self is Side.ISTHMUS else f"{self} lobe"


class Decision(StrEnum):
    UNDECIDED = "undecided"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    ADDED = "added"
    REJECTED = "rejected"
    MERGED = "merged"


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
    kind: PathologyKind
    result: PathologyResult
    bethesda: int | None = None
    diagnosis: str = ""
    sampled_on: date | None = None


@dataclass(frozen=True)
class Descriptors:
    """None for a group that was not given. Empty foci say that there are none."""

    composition: Composition | None = None
    echogenicity: Echogenicity | None = None
    shape: Shape | None = None
    margin: Margin | None = None
    foci: frozenset[Focus] | None = None

    @classmethod
    def of(cls, source: object) -> "Descriptors":
        return cls(**{group.name: getattr(source, group.name) for group in fields(cls)})

    @property
    def given(self) -> dict[str, Any]:
        return {group: value for group, value in vars(self).items() if value is not None}

    def over(self, other: "Descriptors") -> "Descriptors":
        return Descriptors(**other.given | self.given)


@dataclass(frozen=True)
class Prior:
    """A nodule of an earlier study, as it stood when it was linked."""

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


@dataclass(frozen=True)
class Entries:
    """What a reader can say of a nodule, whatever its views."""

    descriptors: Descriptors = Descriptors()
    """Only those that the reader set."""
    settled: DescriptorProbabilities | None = None
    """All descriptors as the reader left them. None while the model's grade stands."""
    side: Side | None = None
    dimensions_mm: tuple[float, ...] = ()
    """Largest first."""
    axes_mm: tuple[float, ...] = ()
    """The same as length, width and depth, if all three were given."""
    at_least: bool = False
    prior: Prior | None = None


@dataclass(frozen=True)
class Edits(Entries):
    drawn: tuple[NoduleView, ...] = ()
    """The reader's own outlines. Their tracks count down from -1, clear of the model's."""
    replaced: tuple[NoduleView, ...] = ()
    """The model's outlines that the reader drew over."""
    inherited: tuple[int, ...] = ()
    """The tracks in `drawn` that no reader drew: an earlier model's outlines, which the review kept."""
    unmerged: Entries | None = None
    """Of a nodule that others were merged into: the entries that a reader set on this one itself."""
    first_merged_into: int | None = None
    """Of a merged nodule: the one that a reader chose, which may since have been merged into another."""
    left_behind: tuple[TrackKey, ...] = ()
    """Of a nodule that was split off again: its views that are still in the one it was merged into."""
    lent: tuple[str, ...] = ()
    """Of a nodule that was merged under schema 0007, which had no `unmerged`: the fields that it gave."""

    @property
    def own(self) -> tuple[NoduleView, ...]:
        """The outlines that a reader drew."""
        return tuple(view for view in self.drawn if view.detection.track not in self.inherited)


@dataclass(frozen=True)
class BlindedNodule:
    nodule: Nodule
    side: Side | None
    number: int | None
    """The model's nodule that it overlaps, in the revision that was read."""
