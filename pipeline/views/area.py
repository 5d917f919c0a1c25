"""Finds the scan areas of a screen: its large patches of echoes, with pixel-exact edges."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import cv2
import numpy as np

from pipeline.core.arrays import Pixels
from pipeline.core.compiled import compiled
from pipeline.views.box import Box
from pipeline.views.screen import NOISE, Screen

MIN_PATCH_SHARE = 0.004
"""A share of the screen's area."""
MIN_PANE_SHARE = 0.3
"""A share of the largest pane's area. Thumbnails and picture-in-picture insets are smaller."""
MAX_OVERLAP = 0.25
"""How far the boxes of two panes may overlap. Patches that overlap more are parts of one dark scan."""
MAX_PANES = 4
MAX_PANE_OFFSET = 0.2
"""How far out of line two panes may stand, as a share of their size."""
EDGE_CONTRAST = 16
"""Brightness counts up to this much, so that the edge of dark tissue weighs as much as a bright one."""


def find_areas(screen: Screen) -> list[Box]:
    """Return a rough box for each scan area, largest first. Panes that touch are still one area."""
    areas: list[Box] = []
    for patch in _patches(screen):
        for index, area in enumerate(areas):
            if _is_same_scan(screen, area, patch):
                areas[index] = area | patch
                break
        else:
            areas.append(patch)
    areas = [area for area in areas if area.area >= MIN_PANE_SHARE * areas[0].area]
    return [reduce(or_, areas)] if any(_is_fragment(screen, area, areas) for area in areas) else areas


def _is_fragment(screen: Screen, area: Box, areas: Sequence[Box]) -> bool:
    """A scan with low gain falls into scattered patches. Panes stand in line, or have a sharp top edge."""
    others = [other for other in areas if other != area]
    is_alone = bool(others) and not any(_are_in_line(area, other) for other in others)
    return (is_alone or len(areas) > MAX_PANES) and not _starts_abruptly(screen, area)


def _are_in_line(one: Box, other: Box) -> bool:
    down, across = abs(one.top - other.top), abs(one.left + one.right - other.left - other.right) / 2
    return down <= MAX_PANE_OFFSET * one.height or across <= MAX_PANE_OFFSET * one.width


def _patches(screen: Screen) -> list[Box]:
    _, _, stats, _ = cv2.connectedComponentsWithStats(screen.echoes, connectivity=4)
    large = stats[1:][stats[1:, cv2.CC_STAT_AREA] >= MIN_PATCH_SHARE * screen.echoes.size]
    patches = sorted(large.tolist(), key=lambda patch: -patch[cv2.CC_STAT_AREA])
    boxes = [Box(x, y, x + width, y + height).scaled(screen.cell) for x, y, width, height, _ in patches]
    return [box for box in boxes if not _is_bar(screen.grey[box.slices]) and not _is_label(screen, box)]


def _is_bar(pixels: Pixels) -> bool:
    """Detect a grey or colour bar: it is narrow, and the same all the way across."""
    rows, columns = pixels.shape
    if rows < 3 * columns:
        return False
    return bool(np.median(np.ptp(pixels[::4, columns // 3 : columns - columns // 3], axis=1)) <= 3)


def _is_label(screen: Screen, box: Box) -> bool:
    """Detect a label: a low panel that is mostly one colour, behind its text."""
    if box.height > 0.2 * screen.box.height:
        return False
    counts = np.bincount(screen.contrast[box.slices][::2, ::2].ravel(), minlength=256)
    return bool(np.convolve(counts[NOISE + 1 :], np.ones(3)).max() > 0.4 * counts.sum())


def _is_same_scan(screen: Screen, area: Box, patch: Box) -> bool:
    """Whether only echo-free fluid or shadow parts a patch from an area, as under a large cyst."""
    shared = area & patch
    if shared.area > MAX_OVERLAP * min(area.area, patch.area):
        return True
    if shared.width < 0.7 * min(area.width, patch.width):
        return False
    if shared.height:
        return True
    upper, lower = sorted((area, patch), key=lambda box: box.top)
    near = lower.top - upper.bottom < 0.7 * max(area.width, patch.width)
    return (
        near
        and not _starts_abruptly(screen, lower)
        and (upper is area or 0.3 < upper.width / area.width < 1.3)
    )


def _starts_abruptly(screen: Screen, box: Box) -> bool:
    """Detect the top edge of a separate picture. Tissue under fluid fades in along a curve instead."""
    reach = 2 * screen.cell
    strip = screen.contrast[max(0, box.top - reach) : box.top + reach, box.left : box.right]
    lit = (strip > EDGE_CONTRAST).mean(axis=1)
    return bool((lit[2:] - lit[:-2]).max(initial=0) > 0.6)


def fit_to_echoes(screen: Screen, within: Box) -> Box:
    """Return the exact box of the echoes that lie within a rough box. The result may be empty."""
    cells = within.reduced(screen.cell)
    echoes = screen.echoes[cells.slices] > 0
    if not echoes.any():
        return Box(within.left, within.top, within.left, within.top)
    left, right = _extent(echoes.sum(axis=0))
    top, bottom = _extent(echoes.sum(axis=1))
    rough = Box(cells.left + left, cells.top + top, cells.left + right, cells.top + bottom)
    return _snap(screen, rough.scaled(screen.cell))


def _extent(counts: np.ndarray) -> tuple[int, int]:
    """Return the span of the well-filled lines, without a logo or a label that touches the scan."""
    inside = np.flatnonzero(counts >= 0.15 * counts.max())
    return int(inside[0]), int(inside[-1]) + 1


def _snap(screen: Screen, box: Box) -> Box:
    """Move each side of a box from the cell grid to the scan's edge."""
    inset = min(2 * screen.cell, box.width // 2, box.height // 2)
    reach = inset + 3 * screen.cell
    left, top, right, bottom = box.grown(-inset)
    rows, columns = screen.contrast[box.top : box.bottom : 2].T, screen.contrast[:, box.left : box.right : 2]
    return Box(
        left - _count_scan_lines(rows[:left][::-1][:reach], upright=True),
        top - _count_scan_lines(columns[:top][::-1][:reach], upright=False),
        right + _count_scan_lines(rows[right:][:reach], upright=True),
        bottom + _count_scan_lines(columns[bottom:][:reach], upright=False),
    )


@compiled
def _count_scan_lines(lines: Pixels, upright: bool) -> int:
    """Count lines outwards until the brightness drops. Text beyond that line has no effect."""
    count, length = lines.shape
    brightest = length
    for number in range(count):
        light = flat = bright = previous = 0
        for level in lines[number]:
            light += min(level, EDGE_CONTRAST)
            flat += (level == previous) & (level > NOISE) & (level < 250)
            bright += level > 100
            previous = level
        brightest = max(brightest, light)
        # A banner or a panel that touches the scan is flat. A ruler's spine or a frame is bright from top
        # to bottom, as no column of tissue is.
        if light < 0.5 * brightest or flat > 0.8 * length or (upright and bright > 0.95 * length):
            return number
    return int(count)
