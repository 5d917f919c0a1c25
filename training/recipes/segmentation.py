"""Settings for training the segmentation network."""

import math
from typing import Self

from pydantic import Field

from pipeline.bundle.manifest import Enhancement, ManifestSection

STRIDE = 4
"""The stride of the network's output maps, in input pixels."""


class SegmentationSchedule(ManifestSection):
    """The learning rates and the length of one training stage."""

    steps: int = Field(ge=1)
    batch: int = Field(ge=2)
    learning_rate: float = Field(gt=0)
    trunk_share: float = 1.0
    """The share of that rate at which pretrained weights learn."""
    kernel_rate: float | None = None
    """Where set, the convolutions' kernels learn by Muon, at this rate."""
    grows_at: tuple[float, ...] = ()
    """Progressive resizing: views grow at these fractions of the steps. Not for use with a teacher."""


class ExampleMix(ManifestSection):
    """The proportions in which examples are drawn. A kind that the data cannot give is left out."""

    nodule: float = 0.15
    boxed: float = 0.24
    boxed_benign: float = 0.14
    beside_nodule: float = 0.17
    healthy: float = 0.11
    grafted: float = 0.035
    decoy: float = 0.02
    cyst: float = 0.015
    grafted_cyst: float = 0.015
    breast: float = 0.05
    phantom: float = 0.04
    fan: float = 0.015


class SegmentationSettings(ManifestSection):
    """The input size, the examples and the stages of segmentation training."""

    view: Enhancement = Enhancement(rows=160, columns=224, denoise=False)
    pretrained: bool = True
    examples: int = Field(default=120_000, ge=8)
    phantoms: int = Field(default=1_500, ge=0)
    mix: ExampleMix = ExampleMix()
    boxes: SegmentationSchedule = SegmentationSchedule(
        steps=900, batch=32, learning_rate=1.5e-3, trunk_share=0.7, kernel_rate=4e-3
    )
    """The schedule of the network that turns boxes into outlines."""
    teacher: SegmentationSchedule | None = None
    """With none, the U-Net learns from the outlines alone."""
    student: SegmentationSchedule = SegmentationSchedule(
        steps=7_000, batch=24, learning_rate=1.5e-3, trunk_share=0.7, kernel_rate=4e-3, grows_at=(0.45, 0.74)
    )
    finish: SegmentationSchedule = SegmentationSchedule(
        steps=4_000, batch=24, learning_rate=6e-4, kernel_rate=1.8e-3
    )
    """A second stage at full size, on fresh examples."""

    def distilled(self) -> Self:
        """Return settings for distillation from a teacher: longer, in larger batches, and for a GPU."""
        return self.model_copy(
            update={
                "examples": 200_000,
                "phantoms": 6_000,
                "teacher": SegmentationSchedule(steps=1_200, batch=64, learning_rate=1e-3, trunk_share=0.06),
                "student": SegmentationSchedule(steps=2_500, batch=128, learning_rate=2e-3, trunk_share=0.7),
            }
        )

    def scaled(self, share: float) -> Self:
        """Return the same settings with `share` of the examples and steps."""
        changes: dict[str, object] = {
            name: math.ceil(getattr(self, name) * share) for name in ("examples", "phantoms")
        }
        for name in ("boxes", "teacher", "student", "finish"):
            if schedule := getattr(self, name):
                changes[name] = schedule.model_copy(update={"steps": math.ceil(schedule.steps * share)})
        return self.model_copy(update=changes)
