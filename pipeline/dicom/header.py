"""The few facts about an image that the rest of the project needs."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from pipeline.core.anatomy import Plane

RESULT_MANUFACTURER = "thyrad"
"""The Manufacturer of every object that thyrad sends out. One that comes back is never analysed."""
PHANTOM_MANUFACTURER = "thyrad phantom"


class RegionKind(StrEnum):
    TISSUE = "tissue"
    COLOUR_FLOW = "colour_flow"
    TRACE = "trace"
    """M-mode or spectral Doppler."""


@dataclass(frozen=True)
class Region:
    """An ultrasound region, clamped to the image. Right and bottom are exclusive."""

    kind: RegionKind
    left: int
    top: int
    right: int
    bottom: int
    mm_per_pixel: tuple[float, float] | None
    """Across and down; None unless it can be trusted."""


@dataclass(frozen=True)
class Patient:
    id: str = ""
    issuer: str = ""
    name: str = ""
    age_years: int | None = None
    """On the day of the study."""
    birth_date: date | None = None
    sex: str = ""
    """M, F or empty."""


@dataclass(frozen=True)
class Header:
    """What thyrad knows of an image without decoding its pixels."""

    study_uid: str
    sop_uid: str
    series_uid: str = ""
    sop_class_uid: str = ""
    patient: Patient = Patient()
    accession: str = ""
    study_date: date | None = None
    study_description: str = ""
    frames: int = 1
    """At most one more than the limit, whatever the file claims."""
    regions: tuple[Region, ...] = ()
    """The ultrasound regions, without stale ones, which no longer fit the pixels."""
    stale_regions: bool = False
    """The picture was resized or cropped after its regions were written, so it has no known scale."""
    pixel_aspect: float = 1.0
    """A pixel's height over its width."""
    plane: Plane = Plane.UNKNOWN
    synthetic: bool = False
    own_result: bool = False
    """thyrad made this object. Intake drops it before it can restart its study's quiet period."""
    not_ultrasound: str = ""
    """Why it is not an ultrasound image, if the header shows that."""
    has_modality: bool = True
    """False for a screenshot, whose pixels alone must show that it is ultrasound."""
    frame_ms: float = 0.0
    """From one frame of a loop to the next; 0 if the header does not say."""
    order: tuple[int, ...] = ()
    """A sort key for a study's images: the series number, then the instance number."""
    scanner: str = ""
    """The maker and the model."""
    referrer: str = ""
    """The referring physician, as DICOM writes a name."""
    indication: str = ""
    """The reason for the study, as the order gave it."""
