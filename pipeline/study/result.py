"""A study's result. The store adds the review state and the bundle's status."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from pipeline.core.anatomy import Axis, Level, Side, Structure
from pipeline.core.annotations import Measurement, Origin
from pipeline.core.descriptors import DescriptorProbabilities, System
from pipeline.core.findings import Detection, ScaleSource
from pipeline.tirads.advice import Advice

LYMPH_NODES_NOTE = "Lymph nodes were not assessed."
ELLIPSOID_FACTOR = 0.524


class Status(StrEnum):
    """The overall state of a study's result."""

    PENDING = "pending"
    HELD = "held"
    GRADED = "graded"
    NO_NODULE = "no_nodule"
    NOT_GRADABLE = "not_gradable"
    FAILED = "failed"


class Source(StrEnum):
    """Who or what gave a grade."""

    MODEL = "model"
    RULES = "rules"
    READER = "reader"


@dataclass(frozen=True)
class Alternative:
    """A change of one descriptor that would change the advice."""

    descriptor: str
    """Such as `echogenicity.hypoechoic` or `foci.punctate`."""
    present: bool
    """False where the change is that a focus which is shown is not there."""
    probability: float | None
    """None for a descriptor that was not assessed."""
    category: str
    advice: Advice


@dataclass(frozen=True)
class Grade:
    """A nodule's category and advice in one TI-RADS system."""

    system: System
    edition: str
    """Such as `2017`."""
    source: Source
    category: str
    """For a grade by rules or by a reader, the table's category for the descriptors shown."""
    range: tuple[str, str]
    """The ends of a run of categories that holds `category` and at least 90% of the probability."""
    probabilities: dict[str, float]
    """Least suspicious first."""
    advice: Advice | None
    """None, which is not `Advice.NONE`, for a patient under 18."""
    advice_reason: str
    """The thresholds that decided the advice, with any rescan schedule, or what leaves it open."""
    biopsy_probability: float | None = None
    """The probability of the categories that call for a biopsy at the size shown. None without a size."""
    alternatives: tuple[Alternative, ...] = ()
    """The likeliest first."""
    biopsy_limited: bool = False
    """ACR's limit of two biopsies changed this advice from FNA to follow-up."""


class NoduleView(NamedTuple):
    """A detection, with the image that it is in."""

    sop_uid: str
    detection: Detection


class RecordedMeasurement(NamedTuple):
    sop_uid: str
    measurement: Measurement


@dataclass(frozen=True)
class Provenance:
    """Where a value was read."""

    origin: Origin
    sop_uid: str | None = None
    frame: int | None = None
    """From 1. None for a measurement report, and for what a reader typed."""


@dataclass(frozen=True)
class Location:
    """Where the sonographer placed a structure. None for what was not stated."""

    side: Side | None = None
    level: Level | None = None
    number: int | None = None
    """The sonographer's own. Each side may count from 1."""
    neck_level: str | None = None
    sources: dict[str, Provenance] = field(default_factory=dict)
    """By the name of each field above that has a value."""


@dataclass(frozen=True)
class Dimension:
    mm: float
    axis: Axis | None
    """None where the plane of the image is not known."""
    source: Provenance
    unchecked: bool = False
    """It was read from the screen, and no caliper distance confirms it."""
    disagrees_with: "Dimension | None" = None
    """A less trusted record of it that has another value."""


def volume_ml(dimensions: Sequence[Dimension]) -> float | None:
    """Return the volume of an ellipsoid, if all three dimensions are known."""
    if len(dimensions) < len(Axis):
        return None
    return round(ELLIPSOID_FACTOR * math.prod(dimension.mm for dimension in dimensions) / 1000, 3)


@dataclass(frozen=True)
class RecordedStructure:
    """A lobe, the isthmus, a lymph node or a thyroid bed. None of them has a TI-RADS grade."""

    kind: Structure
    location: Location
    dimensions: tuple[Dimension, ...]
    images: tuple[tuple[str, int], ...] = ()
    """The SOP UID and frame of each image that shows it."""

    @property
    def kind_name(self) -> str:
        """The kind, with the isthmus told apart from the lobes."""
        is_isthmus = self.kind is Structure.LOBE and self.location.side is Side.ISTHMUS
        return "isthmus" if is_isthmus else self.kind.value


@dataclass(frozen=True)
class NoduleSize:
    largest_mm: float
    lower_bound: bool
    """The nodule is clipped, or its third dimension was not seen."""
    source: ScaleSource | Origin


@dataclass(frozen=True)
class Risk:
    """The learned probability that a two-class bundle gives beside the grades."""

    meaning: Literal["suspicion", "malignancy"]
    probability: float
    prevalence: float | None = None
    """The share of cancers among nodules that `probability` assumes."""

    def __post_init__(self) -> None:
        # Older bundles and their stored results name no prevalence, and so cannot speak of malignancy.
        if self.prevalence is None:
            object.__setattr__(self, "meaning", "suspicion")


@dataclass(frozen=True)
class Nodule:
    """One physical nodule, with all its views, and its grades."""

    views: tuple[NoduleView, ...]
    """By SOP UID, frame and pane. A pair of SOP UID and track belongs to one nodule only."""
    key_view: NoduleView | None
    """None, with no views, for a nodule that the sonographer measured and that no image shows clearly."""
    size: NoduleSize | None
    descriptors: DescriptorProbabilities
    """Pooled over the views."""
    not_assessed: tuple[str, ...]
    """Whole groups and single values, such as `shape` and `foci.rim`."""
    grade: Grade
    """The primary one of `grades`. Its advice is the nodule's advice."""
    grades: tuple[Grade, ...]
    """The learned grade where the bundle has a scale, then one by rules for each system."""
    disagreement: bool
    """The learned grade and the rule grade of the same system are far apart."""
    risk: Risk | None
    notes: tuple[str, ...]
    location: Location = field(default_factory=Location)
    dimensions: tuple[Dimension, ...] = ()
    """Up to three, as length, width and depth."""
    measurements: tuple[RecordedMeasurement, ...] = ()
    """Those that are in none of its views, such as a measurement report's."""
    undescribed: bool = False
    """The model never saw it, and no reader has given its composition. Its grades are only defaults."""

    def grade_in(self, system: System) -> Grade:
        """Return the grade in a system. The learned grade is preferred to the rule-based one."""
        return next(grade for grade in self.grades if grade.system is system)


@dataclass(frozen=True)
class StudyResult:
    """The aggregated findings of a study."""

    status: Status
    complete: bool
    """No image has failed or is still waiting."""
    summary: str
    """One sentence, such as `Nodules: none detected in 38 of 40 images.`"""
    notes: tuple[str, ...]
    """Sentences that every report of this study must show."""
    nodules: tuple[Nodule, ...]
    """Most suspicious first."""
    possible_findings: tuple[Nodule, ...] = ()
    """Weak detections that nothing supports. They count as nodules only if a reader accepts them."""
    structures: tuple[RecordedStructure, ...] = ()
