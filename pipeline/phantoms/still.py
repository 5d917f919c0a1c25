"""What a sonographer saves: panes of tissue, each with its label and calipers. Lengths are in millimetres."""

import math
from dataclasses import dataclass
from typing import TypeAlias

from pipeline.core.anatomy import Axis
from pipeline.core.annotations import Label
from pipeline.core.arrays import Pixels

Position: TypeAlias = tuple[float, float]
"""From the pane's left edge, and from its top."""


@dataclass(frozen=True)
class CaliperPair:
    ends: tuple[Position, Position]
    axis: Axis
    misprint: float = 1.0
    """The printed value over the true one."""

    @property
    def mm(self) -> float:
        return round(math.dist(*self.ends), 1)


@dataclass(frozen=True)
class Pane:
    pixels: Pixels
    """Grey, of any size. They are stretched to the pane's size."""
    size_mm: tuple[float, float]
    """Width and depth."""
    label: Label
    calipers: tuple[CaliperPair, ...] = ()
    remark: str = ""
    """Typed after the caption."""
