"""The patch round a nodule that the grade graph looks at."""

from typing import cast

import cv2
import numpy as np

from pipeline.bundle.manifest import GradeSettings
from pipeline.core.arrays import Pixels
from pipeline.nodules.candidate import Candidate
from pipeline.views.enhance import enhance, resize


def crop_nodule(candidate: Candidate, settings: GradeSettings) -> Pixels:
    """Cut a patch that is square in tissue. Its channels are the enhanced pixels and the mask (0 or 255)."""
    mask = candidate.mask.view(np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    side = max(width, height * candidate.pixel_aspect) * (1 + 2 * settings.crop_margin)
    patch = (round(side), max(1, round(side / candidate.pixel_aspect)))
    corner = (left + (width - patch[0]) // 2, top + (height - patch[1]) // 2)
    pixels = enhance(_cut(candidate.view.pixels, corner, patch), settings.crop)
    outline = resize(_cut(mask * np.uint8(255), corner, patch), settings.crop.rows, settings.crop.columns)
    return np.stack([pixels, outline])


def _cut(pixels: Pixels, corner: tuple[int, int], size: tuple[int, int]) -> Pixels:
    """Cut a patch, with black where it leaves the view."""
    shift = np.array([[1, 0, -corner[0]], [0, 1, -corner[1]]], np.float32)
    return cast(Pixels, cv2.warpAffine(pixels, shift, size, flags=cv2.INTER_NEAREST))
