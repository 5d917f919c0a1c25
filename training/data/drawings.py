"""Annotations as data sets store them: polygons, bounding boxes and mask images."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Mask
from pipeline.core.errors import ThyradError


class DataError(ThyradError):
    """Training data is missing, unreadable or inconsistent."""


@dataclass(frozen=True)
class Polygon:
    """An outline, as (x, y) vertices in pixels."""

    points: tuple[tuple[int, int], ...]

    @classmethod
    def through(cls, points: NDArray[Any]) -> Self:
        """Build a polygon from an array of (x, y) points, rounded to whole pixels."""
        return cls(tuple((round(x), round(y)) for x, y in points.tolist()))

    def mask(self, rows: int, columns: int) -> Mask:
        canvas = np.zeros((rows, columns), np.uint8)
        cv2.fillPoly(canvas, [np.array(self.points, np.int32)], 1)
        return canvas.astype(bool)


@dataclass(frozen=True)
class BoxDrawing:
    """A bounding box that a reader drew, often loosely. `right` and `bottom` are exclusive.

    This is a dataclass and not the pipeline's `Box` tuple, because `sample_digest` hashes its field names.
    """

    left: int
    top: int
    right: int
    bottom: int

    def mask(self, rows: int, columns: int) -> Mask:
        mask = np.zeros((rows, columns), bool)
        mask[max(self.top, 0) : self.bottom, max(self.left, 0) : self.right] = True
        if not mask.any():
            raise DataError(f"its box lies outside the picture of {columns}x{rows} pixels.")
        return mask


@dataclass(frozen=True)
class MaskPicture:
    """A mask stored as an image file, white on black."""

    path: Path

    def mask(self, rows: int, columns: int) -> Mask:
        picture = cv2.imread(self.path, cv2.IMREAD_GRAYSCALE)
        if picture is None or picture.shape != (rows, columns):
            raise DataError(f"{self.path} is not a picture of {columns}x{rows} pixels, as its image is.")
        mask: Mask = picture > picture.max() // 2
        return mask
