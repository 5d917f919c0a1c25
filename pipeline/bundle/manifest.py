"""A bundle's `manifest.json`: how to prepare the graphs' inputs and interpret their outputs."""

import hashlib
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from pipeline.core.descriptors import LEARNED_NAMES, System

PATH_INSIDE = r"^([\w-]+/)*[\w-][\w.-]*$"
BUNDLE_NAME = r"^[a-z0-9][a-z0-9-]{0,39}$"
RANGES_FILE = "ranges.json"


class ManifestSection(BaseModel):
    """The base of a manifest's parts: immutable, and without unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class BundleStatus(StrEnum):
    RESEARCH = "research"
    VALIDATED = "validated"


class LabelScale(ManifestSection):
    """What the `scores` output of the grade graph means."""

    system: System | None
    """None for a two-class model, which leaves the grade to the descriptor rules."""
    classes: tuple[str, ...] = Field(min_length=2)
    """Least suspicious first."""
    meaning: Literal["suspicion", "malignancy"]
    """Malignancy only where the labels were thyroid pathology."""
    prevalence: float | None = Field(default=None, gt=0, lt=1, exclude_if=lambda share: share is None)
    """The share of cancers that the scores of a malignancy model are calibrated to."""


class Enhancement(ManifestSection):
    """The size of a network's input, and the filters applied at that size."""

    rows: int = Field(ge=32, le=1024)
    columns: int = Field(ge=32, le=1024)
    denoise: bool = True
    clahe_clip: float = Field(default=1.5, ge=0)
    """Zero turns CLAHE off."""


class FindSettings(ManifestSection):
    """The input size and the thresholds of the find graph, which segments nodules."""

    view: Enhancement
    outline_threshold: float = Field(default=0.5, gt=0, lt=1)
    detection_threshold: float = Field(default=0.5, gt=0, lt=1)
    neck_threshold: float = Field(default=0.0, ge=0, lt=1)
    shape_spread: float = Field(default=0.1, gt=0)
    """The logistic scale of the outlines' error in log(height / width)."""
    second_look: bool = Field(default=False, exclude_if=lambda on: not on)
    """Run a doubtful view again in mirror image, and outline its faint map more generously."""


class GradeSettings(ManifestSection):
    """The inputs and outputs of the grade graph, which classifies a nodule."""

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


class Threshold(ManifestSection):
    """What the 95% interval of one figure must lie within, and on how many patients."""

    at_least: float = Field(default=0, ge=0, le=1)
    at_most: float = Field(default=1, ge=0, le=1)
    patients: int = Field(ge=1)


class Plan(ManifestSection):
    """The reference standard and the thresholds of a validation trial."""

    reference: Literal["blinded", "pathology"]
    system: System | None = None
    """The scale of the blinded grades, where it is not the bundle's own."""
    thresholds: dict[str, Threshold] = Field(min_length=1)
    other_patients: tuple[str, ...] = ()
    """Sets that the bundle learned from and that, as the site declares, hold none of the trial's patients."""


class Measurement(ManifestSection):
    """One measured figure, with its 95% interval."""

    label: str
    value: float
    interval: tuple[float, float] | None
    patients: int

    def meets(self, threshold: Threshold) -> bool:
        if self.interval is None or self.patients < threshold.patients:
            return False
        return threshold.at_least <= self.interval[0] and self.interval[1] <= threshold.at_most


class Evidence(ManifestSection):
    """The results of a validation trial, and the data that they came from."""

    judged_at: datetime
    patients: int
    scanners: tuple[str, ...]
    data: str
    """SHA-256 of the images and their labels."""
    figures: dict[str, Measurement]


class Trial(ManifestSection):
    """A validation trial: a plan that is recorded first, and then its single evaluation."""

    model: str
    """The manifest's `fingerprint`."""
    planned_at: datetime
    plan: Plan
    evidence: Evidence | None = None

    def meets(self, name: str) -> bool:
        figure = self.evidence.figures.get(name) if self.evidence else None
        return figure is not None and figure.meets(self.plan.thresholds[name])

    @property
    def passed(self) -> bool:
        return all(map(self.meets, self.plan.thresholds))


class Manifest(ManifestSection):
    """The contents of `manifest.json`."""

    format_version: Literal[1] = 1
    name: str = Field(pattern=BUNDLE_NAME)
    status: BundleStatus = BundleStatus.RESEARCH
    labels: LabelScale
    find: FindSettings
    grade: GradeSettings
    files: dict[Annotated[str, Field(pattern=PATH_INSIDE)], str] = {}
    """SHA-256 by path inside the bundle."""
    training: dict[str, JsonValue] = {}
    validation: dict[str, JsonValue] = {}
    trials: tuple[Trial, ...] = Field(default=(), exclude_if=lambda trials: not trials)
    """Oldest first, with those that failed."""

    @property
    def fingerprint(self) -> str:
        """A hash of all that decides a finding. Unlike the bundle's id, it does not depend on the status."""
        settings = self.model_dump_json(include={"labels", "find", "grade"}, exclude_defaults=True)
        graphs = "".join(digest for name, digest in sorted(self.files.items()) if name.endswith(".onnx"))
        return hashlib.sha256((settings + graphs + self.files.get(RANGES_FILE, "")).encode()).hexdigest()

    @model_validator(mode="after")
    def _has_earned_its_status(self) -> Self:
        earned = any(trial.passed and trial.model == self.fingerprint for trial in self.trials[-1:])
        if self.status is BundleStatus.VALIDATED and not earned:
            raise ValueError(
                "it says `validated`, but records no trial that this very model passed. "
                "Set the status back to `research`; only `thyrad-train validate` raises it"
            )
        return self
