"""The kind of probe, from the upper outline of its picture."""

import numpy as np

from pipeline.arrays import Mask
from pipeline.views.box import Box
from pipeline.views.screen import Screen

TILTS = np.linspace(-0.3, 0.3, 7)
"""Slopes by which a linear picture may have been turned."""
FANS = ((0.5, 0.55), (0.25, 0.15))
"""The widest footprint, as a share of the picture's width, and the least spread of each flank, as a slope.

A trapezoid's top is about half its base or more, and its flanks are steered out by 25 degrees at most.
"""
LEAST_SAG = 0.035
"""Of the chord. A 60 mm radius, as flat as convex probes come, sags this much over 17 mm."""
VISIBLE = 8


def is_fan(screen: Screen, pane: Box) -> bool:
    """Whether a sector, convex or endocavity probe made the picture, and not a linear one."""
    echoes = screen.echoes[pane.reduced(screen.cell).slices] > 0
    if not echoes.size or echoes[:2].any(axis=0).mean() > 0.9:
        return False
    footprint, spread = _footprint(echoes), _spread(echoes)
    return any(footprint < widest and spread >= least for widest, least in FANS) or _is_arched(screen, pane)


def _footprint(echoes: Mask) -> float:
    """The share of the columns that start on one straight line across the top."""
    tops = np.where(echoes.any(axis=0), echoes.argmax(axis=0), len(echoes))
    levelled = tops + TILTS[:, None] * np.arange(len(tops))
    on_line = levelled <= levelled.min(axis=1, keepdims=True) + max(2, 0.06 * len(echoes))
    return float(on_line.mean(axis=1).max())


def _spread(echoes: Mask) -> float:
    """The lesser slope of the two flanks in the near field, or 0 unless both widen steadily."""
    depths = np.rint(len(echoes) * np.array([0.04, 0.14, 0.24])).astype(np.intp)
    reached = np.logical_or.accumulate(echoes)[depths]
    if not reached[0].any() or depths[0] == depths[2]:
        return 0.0
    gains = -np.diff([reached.argmax(axis=1), reached[:, ::-1].argmax(axis=1)])
    return float(gains.sum(axis=1).min() / (depths[2] - depths[0])) if gains.min() > 0 else 0.0


def _is_arched(screen: Screen, pane: Box) -> bool:
    """Whether the middle of the top dips in an arc that is truer than any skin."""
    near = pane._replace(top=max(0, pane.top - 3 * screen.cell), bottom=pane.top + pane.height * 2 // 3)
    lit = screen.grey[near.slices] > screen.background + VISIBLE
    # Echoes go on downwards; text and markers inside the arc do not.
    solid = np.logical_and.reduce([lit[row : len(lit) - screen.cell + row] for row in range(screen.cell)])
    tops = solid.argmax(axis=0)
    for share in (0.025, 0.04, 0.06, 0.1, 0.15, 0.22, 0.33, 0.45):
        half = round(share * pane.width)
        arc = tops[pane.width // 2 - half : pane.width // 2 + half]
        if half >= 10 and _is_arc(arc):
            return True
    return False


def _is_arc(tops: np.ndarray) -> bool:
    across = np.linspace(-1, 1, len(tops))
    curve = np.polyfit(across, tops, 2)
    errors = np.abs(np.polyval(curve, across) - tops)
    close = errors <= np.quantile(errors, 0.8)
    curve = np.polyfit(across[close], tops[close], 2)
    dip, tilt = -curve[0], curve[1]
    error = np.quantile(np.abs(np.polyval(curve, across) - tops), 0.7)
    return bool(dip >= max(3, LEAST_SAG * len(tops), abs(tilt)) and error <= 0.5 + 0.03 * dip)
