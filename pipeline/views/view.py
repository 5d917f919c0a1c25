"""One B-mode pane, cut from its frame."""

from dataclasses import dataclass

from pipeline.core.arrays import Mask, Pixels
from pipeline.core.findings import ScaleSource
from pipeline.views.box import Box


@dataclass(frozen=True)
class Scale:
    """The size of a pixel, and where that figure comes from."""

    mm_across: float
    mm_down: float
    source: ScaleSource


@dataclass(frozen=True)
class View:
    """One B-mode pane, ready for the networks. `left` and `top` place it in its frame."""

    pixels: Pixels
    """Grey and unfiltered, at the frame's resolution, with the marks painted over."""
    marks: Mask
    """Where calipers and text were."""
    left: int
    top: int
    pane: int
    scale: Scale | None

    @property
    def box(self) -> Box:
        """The view's position in its frame."""
        rows, columns = self.pixels.shape
        return Box(self.left, self.top, self.left + columns, self.top + rows)


def pixel_aspect(view: View, from_header: float) -> float:
    """Return a pixel's height over its width."""
    return view.scale.mm_down / view.scale.mm_across if view.scale else from_header
