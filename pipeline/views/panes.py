"""Splits scan areas into panes: at gaps, by the header's regions, or at the seam of two pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.core.arrays import Pixels
from pipeline.dicom.header import Region, RegionKind
from pipeline.views.area import find_areas, fit_to_echoes
from pipeline.views.box import Box
from pipeline.views.screen import Screen

MIN_PANE_SIDE = 48
MAX_SEAM_OFFSET = 0.08
"""How far a seam may lie from the middle of its area, as a share of the width."""
MIN_SEAM_STRENGTH = 1.9
RIPPLE, OVER_RIPPLE = 1.2, 2.5
"""A picture enlarged by repeating its pixels has a step every few columns. A seam must stand out of those."""
BANDS = 8
JPEG_BLOCK = 8


def find_panes(screen: Screen, regions: Sequence[Region]) -> list[Box]:
    """Return the box of each pane, row by row and from left to right."""
    tissue = [Box.of_region(region) for region in regions if region.kind is RegionKind.TISSUE]
    panes = []
    for area in find_areas(screen):
        parts = _split_by_regions(screen, area, tissue)
        panes += parts if len(parts) > 1 else _split_at_seam(screen, parts[0])
    return _in_screen_order([pane for pane in panes if pane.area])


def _split_by_regions(screen: Screen, area: Box, regions: Sequence[Box]) -> list[Box]:
    """Split an area by the regions, if they cover it. One that holds only a corner is an inset, or stale."""
    apart: list[Box] = []
    for region in sorted(regions, key=lambda region: region.area):
        large = (region & area).area > 0.15 * area.area
        if large and all((region & other).area < 0.2 * other.area for other in apart):
            apart.append(region)
    if sum((region & area).area for region in apart) < 0.75 * area.area:
        return [fit_to_echoes(screen, area)]
    return [fit_to_echoes(screen, region & area) & region for region in apart]


def _split_at_seam(screen: Screen, area: Box) -> list[Box]:
    seam = find_seam(screen.grey[area.slices])
    if seam is None:
        return [area]
    halves = area._replace(right=area.left + seam), area._replace(left=area.left + seam)
    # The panes may be zoomed differently, and so start at different heights.
    return [half._replace(top=max(half.top, fit_to_echoes(screen, half).top)) for half in halves]


def find_seam(pixels: Pixels) -> int | None:
    """Return the first column of the second pane, or None if the picture is one pane.

    The beam is wider than a pixel, so neighbouring columns of one picture are alike, even at the edge of a
    shadow. At a seam they are unrelated, at every depth.
    """
    rows, columns = pixels.shape
    if columns < max(2 * MIN_PANE_SIDE, 0.8 * rows) or rows < MIN_PANE_SIDE:
        return None
    first = int(columns * (0.5 - MAX_SEAM_OFFSET)) - JPEG_BLOCK
    strength = _seam_strength(pixels[:, first : columns - first])
    best = int(strength.argmax())
    ripple = np.sort(strength)[int(0.85 * len(strength))]
    least = OVER_RIPPLE * ripple if ripple > RIPPLE else MIN_SEAM_STRENGTH
    return first + JPEG_BLOCK + best + 1 if strength[best] >= least else None


def _seam_strength(strip: Pixels) -> np.ndarray:
    """How much more each column differs from the next than those nearby, JPEG's block edges included."""
    # Without its thin bright lines, so that a caliper through the middle of a nodule is not a seam.
    plain = cv2.morphologyEx(strip, cv2.MORPH_OPEN, np.ones((1, 5), np.uint8))
    smooth = cv2.blur(plain.astype(np.float32), (1, 5))
    steps = cv2.absdiff(smooth[:, 1:], smooth[:, :-1])
    steps = cv2.resize(steps, (steps.shape[1], BANDS), interpolation=cv2.INTER_AREA) + 0.25

    def beside(*offsets: int) -> np.ndarray:
        end = steps.shape[1] - JPEG_BLOCK
        return np.asarray(sum(steps[:, JPEG_BLOCK + by : end + by] for by in offsets) / len(offsets))

    usual = np.maximum.reduce([beside(-4, -3, -2), beside(2, 3, 4), beside(-JPEG_BLOCK, JPEG_BLOCK)])
    ratios = np.sort(beside(0) / usual, axis=0)
    # The middle half of the depths: black ones carry no signal, and one sharp shadow must not decide.
    return np.asarray(ratios[BANDS // 4 : -BANDS // 4].mean(axis=0))


def _in_screen_order(panes: list[Box]) -> list[Box]:
    def row(pane: Box) -> int:
        return int(any(other.bottom <= pane.top + pane.height // 4 for other in panes))

    return sorted(panes, key=lambda pane: (row(pane), pane.left))
