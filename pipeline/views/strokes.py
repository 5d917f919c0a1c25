"""Pixels that only the scanner's graphics can have drawn.

The beam is several pixels wide, so every echo is smeared sideways. A stroke that is narrow from left to
right and runs on upwards or aslant cannot be one. A bright focus is too short for a stroke, and an
interface too flat.
"""

import cv2
import numpy as np

from pipeline.arrays import Mask, Pixels

DIMMEST_INK = 140
WIDEST_STROKE = 15
WHITE = 230
CONTRAST = 45
CROWD = 3
BATCH = 4096
SLANTS = np.array([(1, 0), (1, 0.4), (1, -0.4), (1, 1), (1, -1)])
"""Steps down and across."""


def stroke_width(pixels: Pixels) -> int:
    """Wider than any stroke at this resolution, and odd."""
    return min(max(5, round(max(pixels.shape) / 90)), WIDEST_STROKE) | 1


def ridges(pixels: Pixels, rows: int, columns: int) -> Pixels:
    """By how much each pixel stands out of its surroundings, if it is part of something smaller than this."""
    return np.asarray(
        cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, np.ones((rows, columns), np.uint8)), np.uint8
    )


def spikes(pixels: Pixels) -> Pixels:
    """By how much each pixel is brighter than both its left and its right neighbour."""
    neighbours = cv2.dilate(pixels, np.array([[1, 0, 1]], np.uint8), borderType=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.subtract(pixels, neighbours), np.uint8)


def grown(mask: Mask, rows: int, columns: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((rows, columns), np.uint8)).view(np.bool_)


def points(mask: Mask) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns; several times faster than `np.nonzero`."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


def find_strokes(pixels: Pixels) -> Mask:
    found = np.zeros(pixels.shape, np.bool_)
    inked = pixels >= DIMMEST_INK
    width = stroke_width(pixels)
    narrow = _narrow(pixels, width) & inked
    rows, columns = points(narrow)
    for first in range(0, len(rows), BATCH):
        batch = slice(first, first + BATCH)
        found[_straight(pixels, narrow, rows[batch], columns[batch], width)] = True
    found[_hairlines(pixels, inked)] = True
    if solids := _solids(pixels, width):
        filled = cv2.drawContours(np.zeros(pixels.shape, np.uint8), solids, -1, 1, cv2.FILLED)
        found |= (filled > 0) & (pixels >= WHITE)
    return found


def _standing_out(ridge: Pixels, times: float) -> Mask:
    """The bar rises with the speckle's own sharpness, which is high in a picture that was shrunk."""
    return ridge >= min(255, max(CONTRAST, round(times * cv2.mean(ridge)[0])))


def _hairlines(pixels: Pixels, inked: Mask) -> tuple[np.ndarray, np.ndarray]:
    """Strokes one pixel wide may be as short as a small cross's arms, if several lie close together."""
    sharp = _standing_out(spikes(pixels), 30) & inked
    rows, columns = points(sharp)
    if rows.size < CROWD:
        return rows[:0], columns[:0]
    near = cv2.boxFilter(sharp.view(np.uint8), -1, (9, 17), normalize=False, borderType=cv2.BORDER_CONSTANT)
    crowded = near[rows, columns] >= CROWD
    return rows[crowded], columns[crowded]


def _narrow(pixels: Pixels, width: int) -> Mask:
    ridge = ridges(pixels, 1, width)
    # A stroke drops to its surroundings at once; a steep interface has shoulders.
    crisp = ridge >= cv2.convertScaleAbs(ridges(pixels, 1, 2 * width - 1), alpha=0.7)
    return _standing_out(ridge, 9) & crisp


def _straight(
    pixels: Pixels, narrow: Mask, rows: np.ndarray, columns: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The narrow pixels that lie on straight strokes through the given points."""
    steps = np.arange(-(width // 2 + 2), width // 2 + 3)
    down, across = np.rint(SLANTS.T[:, :, None] * steps).astype(np.intp)
    path = (
        (rows[:, None, None] + down).clip(0, pixels.shape[0] - 1),
        (columns[:, None, None] + across).clip(0, pixels.shape[1] - 1),
    )
    levels = pixels[path]
    # Ink has one brightness, whereas a comet tail fades. Where a bar crosses, a stroke is not narrow.
    even = np.ptp(levels, axis=2) <= 0.2 * levels.max(axis=2)
    straight = (even & (narrow[path].sum(axis=2) >= 0.65 * len(steps)))[..., None] & narrow[path]
    return path[0][straight], path[1][straight]


def _solids(pixels: Pixels, width: int) -> list[np.ndarray]:
    """Outlines of arrows: long white shapes with a cliff all round, where a saturated echo has a slope."""
    outlines = cv2.findContours((pixels >= WHITE).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    solids = []
    for outline in (outline for outline in outlines if len(outline) >= 8 * width):
        columns, rows = outline[:, 0].T
        left, right = (pixels[rows, (columns + side).clip(0, pixels.shape[1] - 1)] for side in (-1, 1))
        beside = np.minimum(left, right)
        cliffs = np.count_nonzero(beside < WHITE - 1.5 * CONTRAST)
        sheer = cliffs >= max(2 * width, 0.6 * np.count_nonzero(beside < WHITE))
        if sheer and cv2.contourArea(outline) < 0.75 * cv2.contourArea(cv2.convexHull(outline)):
            solids.append(outline)
    return solids
