"""Tells a curved or sector probe from a linear one, by the upper outline of its picture."""

from functools import lru_cache

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.core.compiled import compiled
from pipeline.views.box import Box
from pipeline.views.screen import Screen

TILTS = np.linspace(-0.3, 0.3, 7)
"""Slopes by which a linear picture may have been turned."""
FAN_LIMITS = ((0.5, 0.55), (0.25, 0.15))
"""The widest footprint, as a share of the picture's width, and the least spread of each flank, as a slope.

A trapezoid's top is about half its base or more, and its flanks are steered out by 25 degrees at most.
"""
MAX_SPREAD = 1.2
"""Sectors open to 90 degrees; the wider endocavity fans are told by their arc."""
MIN_SAG = 0.035
"""The arc's depth over its chord. The flattest convex probes (60 mm radius) sag this much over 17 mm."""
VISIBLE_CONTRAST = 8


def is_fan(screen: Screen, pane: Box) -> bool:
    """Whether a sector, convex or endocavity probe made the picture, and not a linear one."""
    echoes = screen.echoes[pane.reduced(screen.cell).slices] > 0
    # A linear probe rings along its whole face, even where it has lost contact with the skin.
    face = screen.contrast[
        pane._replace(top=max(0, pane.top - screen.cell), bottom=pane.top + screen.cell).slices
    ]
    if not echoes.any() or (face > VISIBLE_CONTRAST).mean(axis=1).max() > 0.9:
        return False
    footprint = _footprint(echoes)
    spreads = [least for widest, least in FAN_LIMITS if footprint < widest]
    return bool(spreads and _spread(echoes) >= min(spreads)) or _is_arched(screen, pane)


def _footprint(echoes: Mask) -> float:
    """The share of the columns that start on one straight line across the top."""
    tops = np.where(echoes.any(axis=0), echoes.argmax(axis=0), len(echoes))
    levelled = tops + TILTS[:, None] * np.arange(len(tops))
    on_line = levelled <= levelled.min(axis=1, keepdims=True) + max(2, 0.06 * len(echoes))
    return float(on_line.mean(axis=1).max())


def _spread(echoes: Mask) -> float:
    """Return the lesser slope of the two flanks, or 0 unless they mirror each other.

    They come from the convex hull: blood is black, so a heart touches its sector's flanks only in places.
    """
    hull = np.zeros(echoes.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(echoes.view(np.uint8))), 1)
    near, far = (round(share * len(hull)) for share in (0.04, 0.3))
    if near == far or not hull[near].any() or not hull[far].any():
        return 0.0
    slopes = [(side[near].argmax() - side[far].argmax()) / (far - near) for side in (hull, hull[:, ::-1])]
    return float(min(slopes)) if max(slopes) <= min(MAX_SPREAD, 2 * min(slopes)) else 0.0


def _is_arched(screen: Screen, pane: Box) -> bool:
    """Whether the middle of the top edge dips in an arc that is more regular than any skin line."""
    near = pane._replace(top=max(0, pane.top - 3 * screen.cell), bottom=pane.top + pane.height * 2 // 3)
    tops = _first_echo_rows(screen.contrast[near.slices], screen.cell)
    for share in (0.025, 0.04, 0.06, 0.1, 0.15, 0.22, 0.33, 0.45):
        half = round(share * pane.width)
        arc = tops[pane.width // 2 - half : pane.width // 2 + half]
        if half >= 10 and _is_arc(arc):
            return True
    return False


@compiled
def _first_echo_rows(contrast: Pixels, thickness: int) -> np.ndarray:
    """Return the row where each column's echoes begin, or 0.

    Echoes continue downwards; text and markers inside an arc do not.
    """
    rows, columns = contrast.shape
    tops = np.zeros(columns, np.intp)
    for column in range(columns):
        run = 0
        for row in range(rows - 1):
            run = run + 1 if contrast[row, column] > VISIBLE_CONTRAST else 0
            if run == thickness:
                tops[column] = row + 1 - thickness
                break
    return tops


def _is_arc(tops: np.ndarray) -> bool:
    """Fits a parabola, then fits it again without the worst fifth of the points."""
    least_dip = max(3, MIN_SAG * len(tops))
    # The points that must lie on the curve span about half of its dip.
    if tops.max() - tops.min() < 0.4 * least_dip - 1:
        return False
    powers = _powers(len(tops))
    errors = np.abs(powers @ _parabola(tops, np.ones(len(tops), np.bool_)) - tops)
    close = errors <= np.sort(errors)[int(0.8 * (len(tops) - 1))]
    curve = _parabola(tops, close)
    dip, tilt = -curve[0], curve[1]
    if dip < max(least_dip, abs(tilt)):
        return False
    return bool(np.quantile(np.abs(powers @ curve - tops), 0.7) <= 0.5 + 0.03 * dip)


@lru_cache(maxsize=256)
def _powers(length: int) -> np.ndarray:
    return np.vander(np.linspace(-1, 1, length), 3)


@compiled
def _parabola(tops: np.ndarray, used: Mask) -> tuple[float, float, float]:
    """Fit a parabola over -1 to 1 by the normal equations, in a fraction of the time of `np.polyfit`."""
    n = x1 = x2 = x3 = x4 = y0 = y1 = y2 = 0.0
    for at in range(len(tops)):
        if used[at]:
            x, y = 2 * at / (len(tops) - 1) - 1, tops[at]
            n, x1, x2, x3, x4 = n + 1, x1 + x, x2 + x**2, x3 + x**3, x4 + x**4
            y0, y1, y2 = y0 + y, y1 + x * y, y2 + x**2 * y
    xx, xq, qq = x2 - x1 * x1 / n, x3 - x1 * x2 / n, x4 - x2 * x2 / n
    xy, qy = y1 - x1 * y0 / n, y2 - x2 * y0 / n
    curve, tilt = (qy * xx - xy * xq) / (xx * qq - xq**2), (xy * qq - qy * xq) / (xx * qq - xq**2)
    return curve, tilt, (y0 - tilt * x1 - curve * x2) / n
