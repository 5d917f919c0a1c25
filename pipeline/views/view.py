"""One B-mode pane, cut from its frame."""

from dataclasses import dataclass

from pipeline.arrays import Mask, Pixels
from pipeline.findings import ScaleSource


@dataclass(frozen=True)
class Scale:
    mm_across: float
    mm_down: float
    source: ScaleSource


@dataclass(frozen=True)
class View:
    pixels: Pixels
    """Grey and unfiltered, at the frame's resolution, with the marks painted over."""
    marks: Mask
    """Where calipers and text were."""
    left: int
    top: int
    pane: int
    scale: Scale | None
