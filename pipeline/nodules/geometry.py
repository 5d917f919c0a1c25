"""What follows from an outline alone: size, shape, and whether the view cuts it off."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.descriptors import Shape
from pipeline.core.findings import Size
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.segmentation import boundary

EDGE_SHARE = 0.01
"""An outline this near the view's edge, as a share of the view, may go on beyond it."""
OUTLINE_TOLERANCE_PIXELS = 0.7


@dataclass(frozen=True)
class Geometry:
    """A candidate's boundary points and bounding size, in pixels."""

    candidate: Candidate
    points: NDArray[np.int32]
    width: int
    height: int
    clipped_across: bool
    clipped_down: bool

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        points = boundary(candidate)
        left, top, width, height = cv2.boundingRect(points)
        rows, columns = candidate.mask.shape
        across, down = _reaches_edge(left, width, columns), _reaches_edge(top, height, rows)
        return cls(candidate, points, width, height, across, down)

    @property
    def clipped(self) -> bool:
        return self.clipped_across or self.clipped_down

    @property
    def tallness(self) -> float:
        """The logarithm of height over width in tissue."""
        return math.log(self.height * self.candidate.pixel_aspect / self.width)

    def outline(self) -> tuple[tuple[int, int], ...]:
        """Return the simplified polygon, in the frame's coordinates."""
        view = self.candidate.view
        corners = cv2.approxPolyDP(self.points, OUTLINE_TOLERANCE_PIXELS, closed=True)[:, 0]
        return tuple((x + view.left, y + view.top) for x, y in corners.tolist())

    def size(self) -> Size | None:
        """Return the size in millimetres, or None if the view has no scale."""
        scale = self.candidate.view.scale
        if scale is None:
            return None
        hull = cv2.convexHull(self.points)[:, 0] @ np.array([scale.mm_across, 1j * scale.mm_down])
        width, height = self.width * scale.mm_across, self.height * scale.mm_down
        largest = max(float(np.abs(hull[:, None] - hull).max()), width, height)
        depth = float(hull.imag.min()) + height / 2
        return Size(round(largest, 1), round(width, 1), round(height, 1), round(depth, 1), scale.source)

    def shape(self, spread: float) -> dict[Shape, float]:
        """Return the probabilities of wider and taller. Empty if a clipped part could reverse the answer."""
        shorter_axis_clipped = self.clipped_across if self.tallness > 0 else self.clipped_down
        if shorter_axis_clipped:
            return {}
        taller = (1 + math.tanh(self.tallness / spread / 2)) / 2
        return {Shape.WIDER: 1 - taller, Shape.TALLER: taller}


def _reaches_edge(start: int, extent: int, length: int) -> bool:
    return min(start, length - start - extent) <= EDGE_SHARE * length
