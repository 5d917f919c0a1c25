"""What the chain saw in one image. Findings are stored as they are and never change."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AliasChoices, Field

from pipeline.core.anatomy import Plane
from pipeline.core.annotations import CaliperEnds, Distance, Label, Measurement
from pipeline.core.descriptors import DescriptorProbabilities
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Outcome, Reason

MIN_CONFIDENT = 0.8
"""The confidence from which a detection is a nodule, whatever the sonographer made of it."""


class ScaleSource(StrEnum):
    REGION = "region"
    RULER = "ruler"
    CALIPERS = "calipers"
    """Calipers and their printed values."""


@dataclass(frozen=True)
class Size:
    """An outline's extent. Height runs along the beam, and depth is that of its centre in the view."""

    largest_mm: float
    width_mm: float
    height_mm: float
    depth_mm: float
    source: ScaleSource


@dataclass(frozen=True)
class Detection:
    """One nodule in one pane of one frame."""

    frame: int
    """From 1, as in DICOM."""
    pane: int
    """From 0, left to right."""
    track: int
    """Detections of an image that share a track are one nodule, followed through a cine loop."""
    outline: tuple[tuple[int, int], ...]
    """x, y in the source image's pixels."""
    view_box: tuple[int, int, int, int]
    """The pane's left, top, right and bottom in the source image's pixels; the last two are exclusive."""
    confidence: float
    clipped: bool
    plane: Plane
    size: Size | None
    scores: dict[str, float]
    """Calibrated probabilities of the classes of the bundle's label scale, least suspicious first."""
    descriptors: DescriptorProbabilities
    appearance: tuple[float, ...]
    """From `pipeline.features.appearance`: what tells views of one nodule from views of two."""
    label: Label = Label()
    """What the pane's caption, or the measurement's name, says of it."""
    calipers: tuple[CaliperEnds, ...] = ()
    """The pairs that measure it, in the source image's pixels."""
    distances: tuple[Distance, ...] = ()
    from_calipers: bool = False
    """The network missed it, so the outline was drawn through the calipers."""
    order: tuple[int, ...] = ()
    """Of its image in the study."""

    @property
    def is_measured(self) -> bool:
        """Whether the sonographer measured it."""
        return bool(self.calipers or self.distances)


@dataclass(frozen=True)
class ImageFindings:
    outcome: Outcome
    reason: Reason | None = None
    detail: str | None = None
    frames_analysed: int = 0
    detections: Annotated[
        tuple[Detection, ...], Field(validation_alias=AliasChoices("detections", "sightings"))
    ] = ()
    """A failed cine loop keeps those of its undamaged frames. Release 0.1.0 stored these as `sightings`."""
    measurements: tuple[Measurement, ...] = ()
    """What the sonographer recorded that is not among the detections. A skipped image may have some."""

    @classmethod
    def refused(cls, refusal: RefusalError) -> Self:
        return cls(refusal.reason.outcome, refusal.reason, refusal.detail)
