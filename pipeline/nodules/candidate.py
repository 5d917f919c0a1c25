"""An outlined nodule that has yet to be measured and graded."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from pipeline.core.arrays import Mask
from pipeline.views.box import Box
from pipeline.views.view import View


@dataclass(frozen=True)
class Candidate:
    """One nodule's mask in one view."""

    view: View
    mask: Mask
    """One connected, filled piece, the shape of the view's pixels."""
    pixel_aspect: float = 1.0
    """A pixel's height over its width."""
    confidence: float = 1.0
    gland: Mask | None = None
    """Where the network sees the gland, which may be nowhere."""
    upside_down: bool = False
    """The skin is at the bottom of the view."""
    from_calipers: bool = False
    """The outline was drawn through the sonographer's calipers, and not by the network."""

    @cached_property
    def box(self) -> Box:
        """The mask's bounding box, in the view."""
        return Box.of_mask(self.mask)

    def upright(self) -> Self:
        """Return the nodule with the skin at the top, as the features and the grade graph expect it."""
        if not self.upside_down:
            return self
        view = replace(self.view, pixels=self.view.pixels[::-1].copy(), marks=self.view.marks[::-1].copy())
        gland = None if self.gland is None else self.gland[::-1].copy()
        return replace(self, view=view, mask=self.mask[::-1].copy(), gland=gland, upside_down=False)
