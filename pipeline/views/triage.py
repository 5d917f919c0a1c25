"""The rules that refuse a screen or a pane. A doubtful one is kept, for the network to decide."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.core.arrays import Pixels
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.header import Region, RegionKind
from pipeline.views.box import Box
from pipeline.views.colour import Colours
from pipeline.views.fan import is_fan
from pipeline.views.screen import MAX_BACKGROUND, NOISE, SQUARE, Screen
from pipeline.views.trace import shows_trace
from pipeline.views.view import Scale

MIN_SIDE = 48
PAPER = 200
MIN_SHARE_ON_PAPER = 0.08
"""A share of the screen. Anything smaller is a report's illustration."""
MAX_DEPTH_MM = 90
MIN_DEPTH_RATIO = 0.2
"""Depth over width. A probe in air lights up no more than a strip."""
MIN_ANATOMY = 7.0
"""The contrast of structures, in grey levels, below which a pane shows no tissue."""
MIN_GRAIN = 1.1
"""Roughness down the picture over roughness across it. Scans measure about 2, and photographs about 1."""
GRAIN_SIDE = 96


def check_screen(screen: Screen, regions: Sequence[Region]) -> None:
    """Refuse a document page, a graphic, or a screen with a trace."""
    if not screen.on_paper or np.count_nonzero(screen.echoes) < MIN_SHARE_ON_PAPER * screen.echoes.size:
        _check_page(screen)
    # The B-mode picture beside a trace is small, and is there to show where the gate lies.
    if any(region.kind is RegionKind.TRACE for region in regions) or shows_trace(screen):
        raise RefusalError(Reason.TRACE, "an M-mode or spectral Doppler trace")


def _check_page(screen: Screen) -> None:
    sample = np.ascontiguousarray(screen.grey[:: screen.cell, :: screen.cell])
    if (sample >= PAPER).mean() > 0.55:
        raise RefusalError(Reason.NOT_ULTRASOUND, "a page: most of it is white")
    light = sample > MAX_BACKGROUND
    flat = light & (cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, SQUARE) <= 1)
    commonest = np.convolve(np.bincount(sample[light], minlength=256), np.ones(2 * NOISE + 1)).max()
    if max(np.count_nonzero(flat), commonest) > 0.45 * sample.size:
        raise RefusalError(Reason.NOT_ULTRASOUND, "a graphic: most of it is flat colour")


def no_pane_refusal(screen: Screen) -> RefusalError:
    """Return the refusal for a screen in which no pane was found."""
    middle = screen.box.grown(-min(screen.grey.shape) // 5)
    if middle.area and (screen.contrast[middle.slices] > 60).mean() > 0.02:
        return RefusalError(Reason.NOT_ULTRASOUND, "text or graphics, and no echoes")
    return RefusalError(Reason.NO_TISSUE, "no echoes")


def check_colour(screen: Screen, pane: Box, colours: Colours, regions: Sequence[Region]) -> None:
    """Refuse a colour picture, or a pane with a Doppler or elastography overlay."""
    if colours.overlaid and colours.coloured_share > 0.6 and pane.area > 0.9 * screen.box.area:
        raise RefusalError(Reason.NOT_ULTRASOUND, "a colour picture from edge to edge")
    flows = (Box.of_region(region) for region in regions if region.kind is RegionKind.COLOUR_FLOW)
    if colours.overlaid or any((flow & pane).area > 0.3 * min(flow.area, pane.area) for flow in flows):
        raise RefusalError(Reason.COLOUR_FLOW, "a colour Doppler or elastography overlay")


def check_anatomy(screen: Screen, pane: Box, scale: Scale | None) -> None:
    """Refuse a pane that shows no tissue, or whose depth or probe does not fit a neck."""
    if min(pane.width, pane.height) < MIN_SIDE or pane.height < MIN_DEPTH_RATIO * pane.width:
        raise RefusalError(Reason.NO_TISSUE, "no more than a strip of echoes")
    if scale and pane.height * scale.mm_down > MAX_DEPTH_MM:
        raise RefusalError(Reason.NOT_A_NECK, f"the scan is over {MAX_DEPTH_MM} mm deep")
    if _is_noise(screen.grey[pane.slices]):
        raise RefusalError(Reason.NOT_ULTRASOUND, "noise: neighbouring pixels are unrelated")
    if is_fan(screen, pane):
        raise RefusalError(Reason.NOT_A_NECK, "the fan of a sector, convex or endocavity probe")
    if not shows_tissue(screen.grey[pane.slices]):
        raise RefusalError(Reason.NO_TISSUE, "every scan line is alike, as when the probe is in air")


def shows_tissue(pixels: Pixels) -> bool:
    """Whether a pane has structures. With the probe in air, every scan line is alike."""
    return _structure_contrast(pixels) >= MIN_ANATOMY


def check_grain(pixels: Pixels) -> None:
    """Refuse a picture without the texture of ultrasound, which is all that the network knows.

    The beam is wider than its pulse is long, so echoes are wider than they are tall.
    """
    shrink = GRAIN_SIDE / np.sqrt(pixels.size)
    small = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA).astype(np.float32)
    # Roots, so that a few strong edges do not decide.
    down, across = (np.sqrt(np.abs(np.diff(small, 2, axis=axis))).mean() ** 2 for axis in (0, 1))
    if down < MIN_GRAIN * across:
        raise RefusalError(Reason.NOT_ULTRASOUND, "a picture without the grain of echoes")


def _is_noise(pixels: Pixels) -> bool:
    rows = pixels[:: max(1, len(pixels) // 16)].astype(np.float32)
    return bool(np.square(np.diff(rows)).mean() > 1.8 * rows.var())


def _structure_contrast(pixels: Pixels) -> float:
    """The contrast of the strongest structures that depth and a scan line's gain do not explain."""
    step = max(1, min(pixels.shape) // 128)
    fine = cv2.resize(pixels[::step, ::step], (128, 128), interpolation=cv2.INTER_LINEAR)
    coarse = cv2.resize(fine, (16, 16), interpolation=cv2.INTER_AREA)[:, 1:-1].astype(np.float32)
    coarse -= coarse.mean(axis=1, keepdims=True)
    coarse -= coarse.mean(axis=0)
    # A label or a caliper may disturb a few cells.
    return float(np.sort(np.abs(coarse), axis=None)[-8])
