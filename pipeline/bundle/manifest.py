"""A bundle's `manifest.json`: all that the host must know to feed the graphs and read their answers."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from pipeline.descriptors import LEARNED_NAMES, System

PATH_INSIDE = r"^([\w-]+/)*[\w-][\w.-]*$"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class BundleStatus(StrEnum):
    RESEARCH = "research"
    VALIDATED = "validated"


class LabelScale(Section):
    """What the `scores` output of the grade graph means."""

    system: System | None
    """None for a two-class model, which leaves the grade to the descriptor rules."""
    classes: tuple[str, ...] = Field(min_length=2)
    """Least suspicious first."""
    meaning: Literal["suspicion", "malignancy"]
    """Malignancy only where the labels were thyroid pathology."""


class Enhancement(Section):
    """The size of a network's input, and the filters applied at that size."""

    rows: int = Field(ge=32, le=1024)
    columns: int = Field(ge=32, le=1024)
    denoise: bool = True
    clahe_clip: float = Field(default=1.5, ge=0)
    """Zero turns CLAHE off."""


class FindSettings(Section):
    view: Enhancement
    outline_threshold: float = Field(default=0.5, gt=0, lt=1)
    detection_threshold: float = Field(default=0.5, gt=0, lt=1)
    neck_threshold: float = Field(default=0.0, ge=0, lt=1)
    shape_spread: float = Field(default=0.1, gt=0)
    """The logistic scale of the outlines' error in log(height / width)."""


class GradeSettings(Section):
    crop: Enhancement
    crop_margin: float = Field(default=0.25, ge=0)
    """Surroundings kept on each side, as a share of the outline's longer side."""
    features: tuple[str, ...]
    """The columns of the `features` input."""
    descriptors: tuple[str, ...]
    """The columns of the `descriptors` output, such as `margin.smooth`. The others are not assessed."""

    @field_validator("descriptors")
    @classmethod
    def _are_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := set(names).difference(LEARNED_NAMES):
            raise ValueError(f"no descriptor is named {min(unknown)}")
        return names


class Manifest(Section):
    format_version: Literal[1] = 1
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9-]{0,39}$")
    status: BundleStatus = BundleStatus.RESEARCH
    labels: LabelScale
    find: FindSettings
    grade: GradeSettings
    files: dict[Annotated[str, Field(pattern=PATH_INSIDE)], str] = {}
    """SHA-256 by path inside the bundle."""
    training: dict[str, JsonValue] = {}
    validation: dict[str, JsonValue] = {}
