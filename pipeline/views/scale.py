"""Finds millimetres per pixel: from the header's regions, or else from an unambiguous depth ruler."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from pipeline.core.findings import ScaleSource
from pipeline.dicom.header import Header, Region, RegionKind
from pipeline.views.area import fit_to_echoes
from pipeline.views.box import Box
from pipeline.views.ruler import Ruler, find_ruler
from pipeline.views.screen import Screen
from pipeline.views.view import Scale

MIN_REGION_COVERAGE = 0.9
"""The share of a pane that a region must cover to give its scale."""
TICK_CONTRAST = 90
RULER_REACH = 0.25
"""How far from a pane a ruler is looked for, as a share of the screen's width."""

UNITS_MM = {1: (5.0, 10.0), 2: (5.0,), 4: (2.5,), 5: (1.0, 2.0, 10.0), 10: (1.0, 5.0)}
"""What a step may stand for, by the steps from one larger tick to the next (1: all ticks are alike)."""
DEPTHS_MM = (12.0, 100.0)
WIDTHS_MM = (15.0, 120.0)
"""All that a linear probe can show. They are generous, since they serve to rule a unit out."""
SHALLOW_MM = 25.0

TICK_STEPS_MM = (0.5, 1.0, 2.0, 2.5, 5.0, 10.0, 20.0, 50.0)
MAX_TICK_ERROR = 0.03
"""The share by which a ruler's step, in a region's millimetres, may miss every one of TICK_STEPS_MM."""
MAX_OVERFLOW_PIXELS = 3
MIN_REGION_OVERLAP = 0.15
"""A region that covers a smaller share of a pane belongs to the neighbouring pane."""


def regions_fit(screen: Screen, panes: Sequence[Box], regions: Sequence[Region]) -> bool:
    """Check the calibrated regions against the picture, which may have been resized since they were written.

    A resize moves the scan over an edge of its region, and puts the ruler's ticks at odd distances.
    """
    for pane in panes:
        calibrated = map(Box.of_region, _calibrated(regions))
        boxes = [box for box in calibrated if (box & pane).area > MIN_REGION_OVERLAP * pane.area]
        if boxes and _overflows(screen, pane, [*boxes, *(other for other in panes if other != pane)]):
            return False
        if scale := region_scale(pane, regions):
            # Resampling blurs the pane's edge outwards, over any ticks that touch it.
            rulers = _rulers(screen, pane, panes, inset=1)
            if not all(_is_round(ruler.step * scale.mm_down) for ruler in rulers):
                return False
    return True


def region_scale(pane: Box, regions: Sequence[Region]) -> Scale | None:
    """Return the scale of the calibrated region that covers a pane. None without one, or if two disagree."""
    spacings = [
        region.mm_per_pixel
        for region in _calibrated(regions)
        if region.mm_per_pixel and (Box.of_region(region) & pane).area >= MIN_REGION_COVERAGE * pane.area
    ]
    if not spacings or any(max(axis) > 1.02 * min(axis) for axis in zip(*spacings, strict=True)):
        return None
    return Scale(*spacings[0], ScaleSource.REGION)


def ruler_scale(screen: Screen, pane: Box, panes: Sequence[Box], header: Header) -> Scale | None:
    """Return the scale of the ruler next to a pane. Panes can differ in depth, so they never share one."""
    if header.stale_regions:  # A ruler runs down, and a resize may have stretched the width by more or less.
        return None
    pixel_aspect = header.pixel_aspect
    steps_mm = []
    for ruler in _rulers(screen, pane, panes):
        unit = tick_unit(ruler.major, pane.height / ruler.step, pane.width / pixel_aspect / ruler.step)
        if unit:
            steps_mm.append(unit / ruler.step)
    if not steps_mm or max(steps_mm) > 1.02 * min(steps_mm):
        return None
    return Scale(steps_mm[0] / pixel_aspect, steps_mm[0], ScaleSource.RULER)


def tick_unit(major: Sequence[bool], depth: float, width: float) -> float | None:
    """Return the millimetres per step, if only one value fits the ticks and the pane's size in steps."""
    if any(major[1:]) and len(major) < 5:
        # Too few to be a pattern: the focus marker, sitting on a tick, looks the same.
        return None
    units = set()
    for period, usual_units in UNITS_MM.items():
        pattern = [period > 1 and tick % period == 0 for tick in range(len(major))]
        if list(major) != pattern:
            continue
        for unit in usual_units:
            if DEPTHS_MM[0] <= unit * depth <= DEPTHS_MM[1] and WIDTHS_MM[0] <= unit * width <= WIDTHS_MM[1]:
                units.add(unit)
    if major[0] and 5 * depth < SHALLOW_MM and not any(major[1:]):
        # A ruler with two kinds of tick that does not set off its centimetres, on a scan too shallow for a
        # thyroid: either might happen, but hardly both.
        units.discard(5.0)
    return units.pop() if len(units) == 1 else None


def _calibrated(regions: Sequence[Region]) -> list[Region]:
    return [region for region in regions if region.kind is RegionKind.TISSUE and region.mm_per_pixel]


def _overflows(screen: Screen, pane: Box, allowed: Sequence[Box]) -> bool:
    """Whether the scan extends beyond the allowed boxes.

    The pane may have been cut to its region, so the edges of its echoes are found again.
    """
    scan = fit_to_echoes(screen, pane)
    return scan & reduce(or_, allowed).grown(MAX_OVERFLOW_PIXELS) != scan


def _is_round(step_mm: float) -> bool:
    return any(abs(step_mm / usual - 1) <= MAX_TICK_ERROR for usual in TICK_STEPS_MM)


def _rulers(screen: Screen, pane: Box, panes: Sequence[Box], inset: int = 0) -> list[Ruler]:
    reach = round(RULER_REACH * screen.box.width)
    beside = [other for other in panes if other != pane and (other & pane).height]
    left, right = pane.left + inset, pane.right - inset
    strips = []
    if not any(other.left < pane.left for other in beside):
        strips.append((screen.contrast[:, max(0, left - reach) : left] > TICK_CONTRAST)[:, ::-1])
    if not any(other.left > pane.left for other in beside):
        strips.append(screen.contrast[:, right : right + reach] > TICK_CONTRAST)
    found = (find_ruler(ink.T, pane.top, pane.bottom, 2 * screen.cell + 1) for ink in strips)
    return [ruler for ruler in found if ruler]
