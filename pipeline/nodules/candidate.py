"""An outlined nodule that has yet to be measured and graded."""

from dataclasses import dataclass

from pipeline.arrays import Mask
from pipeline.views.view import View


@dataclass(frozen=True)
class Candidate:
    view: View
    mask: Mask
    """One connected, filled piece, the shape of the view's pixels."""
    pixel_aspect: float = 1.0
    """A pixel's height over its width."""
    confidence: float = 1.0
    gland: Mask | None = None
    """Where the network sees the gland, which may be nowhere."""
