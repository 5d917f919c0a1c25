"""Finds the + and x symbols that mark the ends of a measurement."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.annotations.arms import ARMS, MIN_CONTRAST, MIN_LEVEL, SCALES, correlation, fit_arms, trace_arms
from pipeline.core.arrays import Mask, Pixels
from pipeline.views.box import Box
from pipeline.views.shapes import points
from pipeline.views.strokes import dilated, ridges

MAX_PEAKS = 100
LEVEL_TOLERANCE = 30
MIN_FIT, MIN_CLEAR_FIT = 0.5, 0.78
MIN_CLEAR_CONTRAST = 18
MIN_CUT_FIT, MIN_CUT_CONTRAST = 0.82, 36
"""A cross that the pane's edge cuts off has fewer arms, so those must be clearer."""
MIN_ASTERISK_FIT = 0.87
TEXT_MARGIN = 3
"""At the pane's edge, a letter can look like half of a cross whose centre is just outside its line."""


@dataclass(frozen=True)
class Cross:
    """One caliper."""

    x: float
    y: float
    diagonal: bool
    arm: float
    """The length of an arm, in steps."""
    fit: float
    """The correlation with an ideal cross."""
    clear: bool
    """Otherwise it may be tissue or a letter, and needs other evidence."""

    def same_size(self, other: "Cross") -> bool:
        return abs(self.arm - other.arm) <= max(1.5, 0.3 * self.arm)


def find_crosses(grey: Pixels, marks: Mask, ignore: Sequence[Box] = ()) -> list[Cross]:
    """Return the crosses in a pane, the clearest first, apart from those centred in an `ignore` box."""
    # The marks lack the middle of a hollow cross, and whole crosses on bright tissue.
    where = dilated(marks, 5, 5) | _near_upright_strokes(grey)
    for box in ignore:
        where[(box.grown(TEXT_MARGIN) & _bounds(grey)).slices] = False
    rows, columns = points(where)
    fits = fit_arms(grey, rows, columns, ARMS, SCALES)
    found = np.flatnonzero(fits[:, 0])
    peaks = np.column_stack([columns[found], rows[found], fits[found]])
    peaks = peaks[np.argsort(-peaks[:, 2], kind="stable")]
    traced = trace_arms(grey, peaks, ARMS, SCALES)
    kept = np.flatnonzero(traced[:, 0])[:MAX_PEAKS]
    measured = [_measure(grey, peaks[index].tolist(), traced[index].tolist()) for index in kept]
    crosses: list[Cross] = []
    for cross in sorted(filter(None, measured), key=lambda cross: (not cross.clear, -cross.fit)):
        if not any(_overlap(cross, other) for other in crosses):
            crosses.append(cross)
    # A faint cross counts only beside a clear one.
    clear = [cross for cross in crosses if cross.clear]
    return [
        cross
        for cross in crosses
        if any(one.same_size(cross) for one in clear) or (clear and cross.fit >= MIN_CLEAR_FIT)
    ]


def _bounds(grey: Pixels) -> Box:
    return Box(0, 0, grey.shape[1], grey.shape[0])


def _overlap(cross: Cross, better: Cross) -> bool:
    """Check whether a cross is part of a better one, or of the digit beside it."""
    reach = 0.6 * better.arm if cross.clear and cross.arm > 0.7 * better.arm else 2.2 * better.arm
    return max(abs(cross.x - better.x), abs(cross.y - better.y)) <= reach


def _near_upright_strokes(grey: Pixels) -> Mask:
    """The pixels that a narrow, upright stroke points at. Echoes are smeared sideways, so there are few."""
    sides = cv2.dilate(grey, np.array([[1, 0, 0, 0, 0, 0, 1]], np.uint8))
    ridge = cv2.erode(cv2.subtract(grey, sides), np.ones((3, 1), np.uint8))
    return dilated((ridge >= MIN_CONTRAST) & (grey >= MIN_LEVEL), 13, 1)


def _measure(grey: Pixels, peak: list[int], traced: list[float]) -> Cross | None:
    """Return the cross at its exact centre, or None if it looks too little like one."""
    (x, y, _, shape, scale), (arm, level, contrast, one, other) = peak, traced
    diagonal = bool(shape)
    right, down = ((one + other) / 2, (other - one) / 2) if diagonal else (one, other)
    whole = Box(x, y, x + 1, y + 1).grown(int(arm) + 2)
    window = whole & _bounds(grey)
    side = 2 * SCALES[scale, 0] + 3
    relief = ridges(grey[window.slices], side, side)
    middle = x + right - window.left, y + down - window.top
    fit = correlation(relief, *middle, arm, not diagonal, diagonal)
    if MIN_FIT <= fit < MIN_ASTERISK_FIT <= (asterisk := correlation(relief, *middle, arm, True, True)):
        fit, diagonal = asterisk, False
    if fit < MIN_ASTERISK_FIT and contrast >= MIN_CONTRAST:
        # Speckle can be as sharp as ink, but little of it has the ink's own grey level.
        likeness = (LEVEL_TOLERANCE - abs(grey[window.slices] - level)).clip(0).astype(np.uint8)
        fit = max(fit, correlation(likeness, *middle, arm, not diagonal, diagonal))
    if fit < MIN_FIT or (window != whole and (fit < MIN_CUT_FIT or contrast < MIN_CUT_CONTRAST)):
        return None
    clear = fit >= MIN_CLEAR_FIT and contrast >= MIN_CLEAR_CONTRAST
    return Cross(x + right, y + down, diagonal, arm, fit, clear)
