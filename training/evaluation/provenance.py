"""Parses the training record in a bundle's manifest. Every part of it is optional."""

from typing import Self

from pydantic import BaseModel, ValidationError

from pipeline.bundle.manifest import Manifest
from pipeline.core.descriptors import System
from pipeline.core.errors import BundleError
from training.data.sample import Organ
from training.grading.target import PATHOLOGY, Classes
from training.runs.run import DataSet

CREDITS = {
    "ddti": (
        'DDTI: Pedraza et al., "An open access thyroid ultrasound image database", Proc. SPIE 9287 (2015)'
    ),
    "busi": 'BUSI: Al-Dhabyani et al., "Dataset of breast ultrasound images", Data in Brief 28 (2020)',
    "tg3k": "TG3K: Gong et al., ISBI 2021; Wunderling et al., SPIE Medical Imaging 2017",
    "tn5000": "TN5000: Zhang et al., Scientific Data (2025), doi 10.1038/s41597-025-05757-4; CC BY",
    "carotid": "Momot, Common Carotid Artery Ultrasound Images (2022), doi 10.17632/d4xt63mgjm.1; CC BY 4.0",
}


class _Schedule(BaseModel):
    steps: int
    batch: int

    def __str__(self) -> str:
        return f"{self.steps:,} steps of {self.batch}"


class _Network(BaseModel):
    imagenet: bool
    bridge: _Schedule | None
    training: _Schedule


class _Recipe(BaseModel):
    suspicious_from: int | None
    network: _Network


class _Outline(BaseModel):
    pretrained: bool
    teacher: _Schedule | None
    student: _Schedule
    finish: _Schedule | None = None


class Provenance(BaseModel):
    """How a bundle was trained, as far as its manifest records it."""

    organ: Organ
    """The organ of the nodules that the grader was trained on."""
    data: dict[str, DataSet] = {}
    system: System | None = None
    recipe: _Recipe | None = None
    outline: _Outline | str | None = None
    only_fold: int | None = None
    tuned_from: str | None = None
    corrected: bool = False
    columns: tuple[str, ...] = ()
    device: str = ""
    grader_seconds: float | None = None
    importances: dict[str, float] = {}
    classifier_comparison: dict[str, float] = {}

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        # Only a bundle that learned from the breast calls pathology "suspicion".
        breast = manifest.labels == Classes(PATHOLOGY).scale([Organ.BREAST])
        try:
            return cls.model_validate(
                {**manifest.training, "organ": Organ.BREAST if breast else Organ.THYROID}
            )
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise BundleError(
                f"This release cannot read training.{where} in the bundle's manifest."
            ) from error

    @property
    def grader_budget(self) -> str:
        if not self.recipe:
            return "not recorded"
        network = self.recipe.network
        bridged = self.organ is Organ.THYROID and "busi" in self.data
        bridge = f" after {network.bridge.steps:,} on breast" if network.bridge and bridged else ""
        spent = f"; {self.grader_seconds:.0f} s on {self.device}" if self.grader_seconds is not None else ""
        if self.corrected:
            return f"the last layer of {self.tuned_from}, corrected{spent}"
        return f"{network.training}{bridge}, {self._start(network.imagenet)}{spent}"

    @property
    def outline_budget(self) -> str:
        if isinstance(outline := self.outline, _Outline):
            teacher = f" after a teacher's {outline.teacher}" if outline.teacher else ""
            # Tuning has no finishing stage, whatever its settings hold.
            finish = f", then {outline.finish} to finish" if outline.finish and not self.tuned_from else ""
            return f"{outline.student}{teacher}{finish}, {self._start(outline.pretrained)}"
        return f"borrowed from {outline}" if outline else "not recorded"

    def _start(self, pretrained: bool) -> str:
        if self.tuned_from:
            return f"from the weights of {self.tuned_from}"
        return "from ImageNet weights" if pretrained else "from random weights"
