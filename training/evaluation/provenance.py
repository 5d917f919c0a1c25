"""What a bundle's manifest says of its training. A bundle from elsewhere may say none of it."""

from pydantic import BaseModel

from pipeline.descriptors import System
from training.run import DataSet

CREDITS = {
    "ddti": (
        'DDTI: Pedraza et al., "An open access thyroid ultrasound image database", Proc. SPIE 9287 (2015)'
    ),
    "busi": 'BUSI: Al-Dhabyani et al., "Dataset of breast ultrasound images", Data in Brief 28 (2020)',
    "tg3k": "TG3K: Gong et al., ISBI 2021; Wunderling et al., SPIE Medical Imaging 2017",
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
    teacher: _Schedule
    student: _Schedule


class Provenance(BaseModel):
    data: dict[str, DataSet] = {}
    system: System | None = None
    recipe: _Recipe | None = None
    outline: _Outline | str | None = None
    device: str = ""
    grader_seconds: float | None = None
    importances: dict[str, float] = {}
    classifier_comparison: dict[str, float] = {}

    @property
    def grader_budget(self) -> str:
        if not self.recipe:
            return "not recorded"
        network = self.recipe.network
        bridge = (
            f" after {network.bridge.steps:,} on breast" if network.bridge and "busi" in self.data else ""
        )
        spent = f"; {self.grader_seconds:.0f} s on {self.device}" if self.grader_seconds is not None else ""
        return f"{network.training}{bridge}, {_start(network.imagenet)}{spent}"

    @property
    def outline_budget(self) -> str:
        if isinstance(outline := self.outline, _Outline):
            teacher = f" after a teacher's {outline.teacher}" if outline.teacher.steps else ""
            return f"{outline.student}{teacher}, {_start(outline.pretrained)}"
        return f"borrowed from {outline}" if outline else "not recorded"


def _start(pretrained: bool) -> str:
    return "from ImageNet weights" if pretrained else "from random weights"
