"""Finds calipers, and the dotted lines that join them."""

from itertools import combinations
from typing import TypeAlias

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.core.compiled import compiled
from pipeline.views.shapes import Components, points
from pipeline.views.strokes import CONTRAST, MIN_INK_LEVEL, ridges, spikes

Point: TypeAlias = tuple[int, int]

MAX_CALIPERS = 12
MIN_FIT = 0.45
"""The share of a cross's arms that is inked, less the share of its corners."""
LINE_OFFSETS = np.arange(-4, 5)
"""Three pixels on the line, and three on each side of it."""


def find_crosses(glyphs: Mask, width: int) -> list[Point]:
    """Return the centres of the + and x shapes, as x and y."""
    side = 2 * width - 1
    on_arms, in_corners = 2 * side - 1, (side - 1) ** 2
    counts = np.zeros((2, *glyphs.shape), np.uint8)
    _count_on_arms(*points(glyphs), width - 1, counts)
    arms = np.maximum(*counts)
    at = points(arms >= MIN_FIT * on_arms)
    if not at[0].size:
        return []
    inked = cv2.boxFilter(
        glyphs.view(np.uint8), cv2.CV_16U, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    fit = np.zeros(glyphs.shape, np.float32)
    fit[at] = arms[at] / on_arms - (inked[at] - arms[at]) / in_corners
    peaks = Components.of((fit >= MIN_FIT) & (fit == cv2.dilate(fit, np.ones((side, side), np.uint8))))
    rows, columns = (np.bincount(peaks.indices, axis) / np.bincount(peaks.indices) for axis in peaks.at)
    return [(round(x), round(y)) for x, y in zip(columns, rows, strict=True)]


@compiled
def _count_on_arms(rows: np.ndarray, columns: np.ndarray, reach: int, counts: Pixels) -> None:
    """For a + and for an x at every pixel, how many of the points lie on its arms."""
    for point in range(len(rows)):
        for kind, down, across in ((0, 0, 1), (0, 1, 0), (1, 1, 1), (1, 1, -1)):
            for step in range(-reach, reach + 1):
                y, x = rows[point] + step * down, columns[point] + step * across
                if step and 0 <= y < counts.shape[1] and 0 <= x < counts.shape[2]:
                    counts[kind, y, x] += 1
        for kind in range(2):
            counts[kind, rows[point], columns[point]] += 1


def find_dots(pixels: Pixels, crosses: list[Point], width: int) -> Mask:
    """Return the mask of the dotted lines between calipers.

    It includes the lone pixels of a traced outline: on a measured image they are not noise.
    """
    dots = (spikes(pixels) >= CONTRAST) & (pixels >= MIN_INK_LEVEL)
    relief = ridges(pixels, width - 2, width - 2)
    for start, end in combinations(np.array(crosses[:MAX_CALIPERS]), 2):
        if np.hypot(*(end - start)) >= 4 * width:
            dots[_dotted_line(relief, start, end, width)] = True
    return dots


def _dotted_line(
    relief: Pixels, start: np.ndarray, end: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    length = np.hypot(*(end - start))
    across, down = (end - start) / length
    steps = np.arange(width, length - width)
    rows = np.rint(start[1] + steps * down + LINE_OFFSETS[:, None] * across).astype(np.intp)
    columns = np.rint(start[0] + steps * across - LINE_OFFSETS[:, None] * down).astype(np.intp)
    rows, columns = rows.clip(0, relief.shape[0] - 1), columns.clip(0, relief.shape[1] - 1)
    samples = relief[rows, columns]
    # Dots flicker along the line and not beside it; an interface that the line follows does neither.
    left, middle, right = np.abs(np.diff(samples.reshape(3, 3, -1).max(axis=1).astype(np.int16))).mean(axis=1)
    on_dots = (middle > max(6, 0.9 * (left + right))) & (samples[3:6] >= 20)
    return rows[3:6][on_dots], columns[3:6][on_dots]
