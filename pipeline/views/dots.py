"""The dotted lines that join calipers."""

from functools import cache
from itertools import combinations
from typing import TypeAlias

import cv2
import numpy as np

from pipeline.arrays import Floats, Mask, Pixels
from pipeline.views.strokes import CONTRAST, DIMMEST_INK, ridges, spikes

Point: TypeAlias = tuple[int, int]

MOST_CALIPERS = 12
LANES = np.arange(-4, 5)
"""Three pixels on the line, and three on each side of it."""


def find_crosses(glyphs: Mask, width: int) -> list[Point]:
    """The centres of the + and x shapes, as x and y."""
    side = 2 * width - 1
    shape = glyphs.astype(np.float32)
    fit = np.maximum(*(cv2.filter2D(shape, -1, arms, borderType=cv2.BORDER_CONSTANT) for arms in _arms(side)))
    peaks = (fit >= 0.45) & (fit == cv2.dilate(fit, np.ones((side, side), np.uint8)))
    centres = cv2.connectedComponentsWithStats(peaks.view(np.uint8))[3][1:]
    return [(round(x), round(y)) for x, y in centres]


@cache
def _arms(side: int) -> list[Floats]:
    """Kernels that give the share of a cross's arms that is inked, less the share of its corners."""
    plus = cv2.getStructuringElement(cv2.MORPH_CROSS, (side, side))
    times = np.maximum(np.eye(side), np.eye(side)[::-1])
    return [(arms / arms.sum() - (1 - arms) / (1 - arms).sum()).astype(np.float32) for arms in (plus, times)]


def find_dots(pixels: Pixels, crosses: list[Point], width: int) -> Mask:
    """Takes in the lone pixels of a traced outline as well: on a measured image they are not noise."""
    dots = (spikes(pixels) >= CONTRAST) & (pixels >= DIMMEST_INK)
    relief = ridges(pixels, width - 2, width - 2)
    for start, end in combinations(np.array(crosses[:MOST_CALIPERS]), 2):
        if np.hypot(*(end - start)) >= 4 * width:
            dots[_dotted_line(relief, start, end, width)] = True
    return dots


def _dotted_line(
    relief: Pixels, start: np.ndarray, end: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    length = np.hypot(*(end - start))
    across, down = (end - start) / length
    steps = np.arange(width, length - width)
    rows = np.rint(start[1] + steps * down + LANES[:, None] * across).astype(np.intp)
    columns = np.rint(start[0] + steps * across - LANES[:, None] * down).astype(np.intp)
    rows, columns = rows.clip(0, relief.shape[0] - 1), columns.clip(0, relief.shape[1] - 1)
    samples = relief[rows, columns]
    # Dots flicker along the line and not beside it; an interface that the line follows does neither.
    left, middle, right = np.abs(np.diff(samples.reshape(3, 3, -1).max(axis=1).astype(np.int16))).mean(axis=1)
    on_dots = (middle > max(6, 0.9 * (left + right))) & (samples[3:6] >= 20)
    return rows[3:6][on_dots], columns[3:6][on_dots]
