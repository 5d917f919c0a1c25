"""The pixels that radiomic features are measured on."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.nodules.candidate import Candidate

BIN_WIDTH = 25
MAX_PIXELS = 320 * 320


@dataclass(frozen=True)
class RegionOfInterest:
    """A nodule's bounding box, with its masks and pixel spacing."""

    pixels: Pixels
    outline: Mask
    tissue: Mask
    """The outline less the marks."""
    across: float
    """From one column to the next, in widths of the view's pixels; `down` is from row to row."""
    down: float


def cut_region(candidate: Candidate) -> RegionOfInterest:
    """Cut out the nodule's bounding box. Beyond `MAX_PIXELS`, keep every n-th row and column."""
    left, top, width, height = candidate.box.rectangle
    step = math.ceil(math.sqrt(width * height / MAX_PIXELS))
    # The grid passes through a pixel of the nodule, so that the thinnest outline keeps one.
    phase = int(candidate.mask[top, left:].argmax()) % step
    box = np.s_[top : top + height : step, left + phase : left + width : step]
    outline = np.ascontiguousarray(candidate.mask[box])
    tissue = outline & ~candidate.view.marks[box]
    pixels = np.ascontiguousarray(candidate.view.pixels[box])
    return RegionOfInterest(
        pixels, outline, tissue if tissue.any() else outline, step, step * candidate.pixel_aspect
    )
