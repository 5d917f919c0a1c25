"""A nodule and its surroundings at a standard size, in square pixels.

Every length in the `ctirads` and `sono` features is in these pixels, and so a share of the nodule's own
diameter. That frees them from the scanner's resolution and zoom, and from the need for a scale.
"""

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from pipeline.core.arrays import Floats, Mask, Pixels
from pipeline.features.histogram import histogram, median
from pipeline.features.rays import Rays, cast_rays
from pipeline.nodules.candidate import Candidate
from pipeline.views.enhance import resize

DIAMETER = 96
"""The diameter of a disc with the nodule's area, in the patch's pixels."""
MAX_SIDE = 2 * DIAMETER
MARGIN, MARGIN_BELOW = 32, 48
BLACK = 3
"""Round a nodule, this grey or less is no tissue: it is the screen outside a sector, or blood."""
MIN_ECHO = 8.0
"""The least echo that anything is divided by."""

_CORE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))


@dataclass(frozen=True)
class Patch:
    """A resampled nodule with its surroundings, and the masks and levels that features share."""

    candidate: Candidate
    view_gland: Mask | None
    pixels: Pixels
    clear: Mask
    """Where there was no mark."""
    mask: Mask
    gland: Mask
    box: tuple[slice, slice]
    """The nodule's rows and columns."""
    core: Mask
    """Within `box`: the nodule less its marks, and less its rim, where the outline may be wrong."""
    contour: Floats
    """The outline's x and y, pixel by pixel."""
    rays: Rays
    echo: float
    """The core's median."""
    surroundings: float
    """The median of a ring round the nodule."""


def cut_patch(candidate: Candidate) -> Patch:
    """Cut a nodule from its view, and resample it to the standard size."""
    gland = candidate.gland
    window, (rows, columns) = _window(candidate)
    pixels = resize(candidate.view.pixels[window], rows, columns)
    clear = ~_resized(candidate.view.marks[window], rows, columns, share=0.2)
    mask = _resized(candidate.mask[window], rows, columns, share=0.5)
    if not mask.any():  # An outline much thinner than the patch's pixels.
        mask[rows // 2, columns // 2] = True
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=len).reshape(-1, 2).astype(np.float32)
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    core = _core(mask[box], clear[box])
    rays = cast_rays(pixels, clear, contour)
    echo = median(histogram(pixels[box], core))
    ring = rays.surroundings(BLACK)
    return Patch(
        candidate=candidate,
        view_gland=gland,
        pixels=pixels,
        clear=clear,
        mask=mask,
        gland=np.zeros_like(mask) if gland is None else _resized(gland[window], rows, columns, share=0.5),
        box=box,
        core=core,
        contour=contour,
        rays=rays,
        echo=echo,
        surroundings=max(median(ring) if ring.any() else echo, MIN_ECHO),
    )


def blur(pixels: Floats, sigma: float) -> Floats:
    side = 2 * round(2.5 * sigma) + 1
    return cast(Floats, cv2.GaussianBlur(pixels, (side, side), sigma))


def _window(candidate: Candidate) -> tuple[tuple[slice, slice], tuple[int, int]]:
    """The part of the view that the patch shows, and the patch's shape."""
    left, top, width, height = candidate.box.rectangle
    area = np.count_nonzero(candidate.mask[top : top + height, left : left + width]) * candidate.pixel_aspect
    longest = max(width, height * candidate.pixel_aspect)
    across = min(DIAMETER / math.sqrt(4 * area / math.pi), MAX_SIDE / longest)
    down = across * candidate.pixel_aspect
    rows = range(
        max(top - round(MARGIN / down), 0),
        min(top + height + round(MARGIN_BELOW / down), len(candidate.mask)),
    )
    beside = round(MARGIN / across)
    columns = range(max(left - beside, 0), min(left + width + beside, candidate.mask.shape[1]))
    shape = max(round(len(rows) * down), 1), max(round(len(columns) * across), 1)
    return np.s_[rows.start : rows.stop, columns.start : columns.stop], shape


def _resized(mask: Mask, rows: int, columns: int, share: float) -> Mask:
    """True where more than `share` of a pixel was."""
    return cv2.resize(mask.view(np.uint8) * np.uint8(255), (columns, rows)) > int(255 * share)


def _core(mask: Mask, clear: Mask) -> Mask:
    eroded = cv2.erode(mask.view(np.uint8), _CORE, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    core = eroded.view(np.bool_) & clear
    return core if core.any() else np.ascontiguousarray(mask)
