"""Finds the pixels that only the scanner's graphics ("ink") can have drawn.

The beam is several pixels wide, so every echo is smeared sideways. A stroke that is narrow from left to
right and runs on upwards or aslant cannot be one. A bright focus is too short for a stroke, and an
interface too flat.
"""

from functools import cache

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.core.compiled import compiled
from pipeline.views.shapes import points

MIN_INK_LEVEL = 140
MAX_STROKE_WIDTH = 15
WHITE = 230
CONTRAST = 45
CLIFF_FOOT = 163
"""A white pixel beside a darker one than this is on a cliff."""
MIN_HAIRLINE_PIXELS = 3
SLANTS = np.array([(1, 0), (1, 0.4), (1, -0.4), (1, 1), (1, -1)])
"""Steps down and across."""
CRISP = cv2.convertScaleAbs(np.arange(256, dtype=np.uint8), alpha=0.7).ravel()
"""By a pixel's height over its wider surroundings, the least that it must have over the nearer ones."""


def stroke_width(pixels: Pixels) -> int:
    """Return an odd width that exceeds that of any stroke at this resolution."""
    return min(max(5, round(max(pixels.shape) / 90)), MAX_STROKE_WIDTH) | 1


def ridges(pixels: Pixels, rows: int, columns: int) -> Pixels:
    """Apply a white top-hat filter: the height of details smaller than the window over their surroundings."""
    return np.asarray(
        cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, np.ones((rows, columns), np.uint8)), np.uint8
    )


def spikes(pixels: Pixels) -> Pixels:
    """Return by how much each pixel is brighter than both its left and its right neighbour."""
    neighbours = cv2.dilate(pixels, np.array([[1, 0, 1]], np.uint8), borderType=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.subtract(pixels, neighbours), np.uint8)


def dilated(mask: Mask, rows: int, columns: int) -> Mask:
    """Dilate a mask with a rectangle of this size."""
    return cv2.dilate(mask.view(np.uint8), np.ones((rows, columns), np.uint8)).view(np.bool_)


def find_strokes(pixels: Pixels) -> Mask:
    """Return the mask of strokes and arrows. For speed, only pixels with high contrast are examined."""
    found = np.zeros(pixels.shape, np.bool_)
    width = stroke_width(pixels)
    ridge = ridges(pixels, 1, width)
    rows, columns = _bright_ridge_points(pixels, ridge, 9)
    # A stroke drops to its surroundings at once; a steep interface has shoulders.
    crisp = ridge[rows, columns] >= CRISP[_heights(pixels, rows, columns, width - 1)]
    narrow = np.zeros(pixels.shape, np.bool_)
    narrow[rows[crisp], columns[crisp]] = True
    _mark_straight(pixels, narrow, rows[crisp], columns[crisp], _paths(width), found)
    found[_hairlines(pixels)] = True
    if solids := _arrow_outlines(pixels, width):
        filled = cv2.drawContours(np.zeros(pixels.shape, np.uint8), solids, -1, 1, cv2.FILLED)
        found |= (filled > 0) & (pixels >= WHITE)
    return found


def _bright_ridge_points(pixels: Pixels, ridge: Pixels, times: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the points that may be ink.

    The threshold rises with the speckle's own sharpness, which is high in a picture that was shrunk.
    """
    rows, columns = points(ridge >= min(255, max(CONTRAST, round(times * cv2.mean(ridge)[0]))))
    inked = pixels[rows, columns] >= MIN_INK_LEVEL
    return rows[inked], columns[inked]


def _hairlines(pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
    """Find strokes one pixel wide. They may be as short as a small cross's arms, if several lie close."""
    rows, columns = _bright_ridge_points(pixels, spikes(pixels), 30)
    if rows.size < MIN_HAIRLINE_PIXELS:
        return rows[:0], columns[:0]
    at = rows - rows.min(), columns - columns.min()
    sharp = np.zeros([axis.max() + 1 for axis in at], np.uint8)
    sharp[at] = 1
    crowded = (
        cv2.boxFilter(sharp, -1, (9, 17), normalize=False, borderType=cv2.BORDER_CONSTANT)[at]
        >= MIN_HAIRLINE_PIXELS
    )
    return rows[crowded], columns[crowded]


@compiled
def _heights(pixels: Pixels, rows: np.ndarray, columns: np.ndarray, reach: int) -> Pixels:
    """What `ridges(pixels, 1, 2 * reach + 1)` gives, at a few points."""
    heights = np.empty(len(rows), np.uint8)
    for point in range(len(rows)):
        line, column, ground = pixels[rows[point]], columns[point], 0
        for centre in range(max(column - reach, 0), min(column + reach + 1, len(line))):
            lowest = 255
            for level in line[max(centre - reach, 0) : centre + reach + 1]:
                lowest = min(lowest, level)
            ground = max(ground, lowest)
        heights[point] = line[column] - ground
    return heights


@cache
def _paths(width: int) -> np.ndarray:
    """By slant and step, how far down and across a stroke's pixels lie from its middle."""
    steps = np.arange(-(width // 2 + 2), width // 2 + 3)
    return np.asarray(np.rint(SLANTS[:, None] * steps[:, None]), np.intp)


@compiled
def _mark_straight(
    pixels: Pixels, narrow: Mask, rows: np.ndarray, columns: np.ndarray, paths: np.ndarray, found: Mask
) -> None:
    """The narrow pixels that lie on straight strokes through the given points."""
    last_row, last_column = pixels.shape[0] - 1, pixels.shape[1] - 1

    def along(point: int, step: np.ndarray) -> tuple[int, int]:
        return min(max(rows[point] + step[0], 0), last_row), min(
            max(columns[point] + step[1], 0), last_column
        )

    for point in range(len(rows)):
        for path in paths:
            dimmest, brightest, thin = 255, 0, 0
            for step in path:
                at = along(point, step)
                dimmest, brightest = min(dimmest, pixels[at]), max(brightest, pixels[at])
                thin += narrow[at]
            # Ink has one brightness, whereas a comet tail fades. Where a bar crosses, a stroke is not narrow.
            if brightest - dimmest <= 0.2 * brightest and thin >= 0.65 * len(path):
                for step in path:
                    at = along(point, step)
                    found[at] |= narrow[at]


@compiled
def _count_cliffs(pixels: Pixels, top: int, bottom: int) -> int:
    cliffs = 0
    for y in range(top, bottom):
        line, count = pixels[y], np.int32(0)
        for x in range(len(line) - 1):
            left, right = line[x], line[x + 1]
            count = np.int32(count + ((max(left, right) >= WHITE) & (min(left, right) < CLIFF_FOOT)))
        cliffs += int(count)
    return cliffs


def _arrow_outlines(pixels: Pixels, width: int) -> list[np.ndarray]:
    """Outlines of arrows: long white shapes with a cliff all round, where a saturated echo has a slope."""
    white = (pixels >= WHITE).view(np.uint8)
    x, y, across, down = cv2.boundingRect(white)
    # An outline may pass a pixel twice. Most scans have bright echoes, but next to no cliffs.
    if not across or _count_cliffs(pixels, y, y + down) < width:
        return []
    within = white[y : y + down, x : x + across]
    outlines = cv2.findContours(within, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(x, y))[0]
    solids = []
    for outline in (outline for outline in outlines if len(outline) >= 8 * width):
        columns, rows = outline[:, 0].T
        left, right = (pixels[rows, (columns + side).clip(0, pixels.shape[1] - 1)] for side in (-1, 1))
        beside = np.minimum(left, right)
        cliffs = np.count_nonzero(beside < CLIFF_FOOT)
        sheer = cliffs >= max(2 * width, 0.6 * np.count_nonzero(beside < WHITE))
        if sheer and cv2.contourArea(outline) < 0.75 * cv2.contourArea(cv2.convexHull(outline)):
            solids.append(outline)
    return solids
