"""The forms in which outlines are saved."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pipeline.arrays import Mask
from pipeline.errors import ThyradError


class DataError(ThyradError):
    """Training data cannot be read as it stands."""


@dataclass(frozen=True)
class Polygon:
    points: tuple[tuple[int, int], ...]

    def mask(self, rows: int, columns: int) -> Mask:
        canvas = np.zeros((rows, columns), np.uint8)
        cv2.fillPoly(canvas, [np.array(self.points, np.int32)], 1)
        return canvas.astype(bool)


@dataclass(frozen=True)
class MaskPicture:
    path: Path

    def mask(self, rows: int, columns: int) -> Mask:
        picture = cv2.imread(self.path, cv2.IMREAD_GRAYSCALE)
        if picture is None or picture.shape != (rows, columns):
            raise DataError(f"{self.path} is not a picture of {columns}x{rows} pixels, as its image is.")
        mask: Mask = picture > picture.max() // 2
        return mask
