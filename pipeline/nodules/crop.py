"""The patch round a nodule that the grade graph looks at."""

import numpy as np

from pipeline.bundle.manifest import GradeSettings
from pipeline.core.arrays import Pixels
from pipeline.nodules.candidate import Candidate
from pipeline.views.box import Box
from pipeline.views.enhance import enhance, resize


def crop_nodule(candidate: Candidate, settings: GradeSettings) -> Pixels:
    """Cut a patch that is square in tissue. Its channels are the enhanced pixels and the mask (0 or 255)."""
    left, top, width, height = candidate.box.rectangle
    side = max(width, height * candidate.pixel_aspect) * (1 + 2 * settings.crop_margin)
    patch = (round(side), max(1, round(side / candidate.pixel_aspect)))
    corner = (left + (width - patch[0]) // 2, top + (height - patch[1]) // 2)
    pixels = enhance(_cut(candidate.view.pixels, corner, patch), settings.crop)
    mask = _cut(candidate.mask.view(np.uint8), corner, patch) * np.uint8(255)
    outline = resize(mask, settings.crop.rows, settings.crop.columns)
    return np.stack([pixels, outline])


def _cut(pixels: Pixels, corner: tuple[int, int], size: tuple[int, int]) -> Pixels:
    """Cut a patch, with black where it leaves the view."""
    wanted = Box(0, 0, *size).shifted(*corner)
    inside = wanted & Box(0, 0, pixels.shape[1], pixels.shape[0])
    patch = np.zeros(size[::-1], np.uint8)
    patch[inside.shifted(-wanted.left, -wanted.top).slices] = pixels[inside.slices]
    return patch
