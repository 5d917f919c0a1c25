"""A frame's background, and a coarse map of where it shows echoes."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.views.blocks import block_sums
from pipeline.views.box import Box

CELLS_ACROSS = 150
NOISE = 2
"""Grey levels by which lossy compression disturbs a flat background."""
MAX_CAMERA_NOISE = 16
MAX_BACKGROUND = 80
MAX_BLACK = 12
MIN_PANEL_LEVEL = 20
MIN_CELL_FILL = 0.8
"""Echoes fill a cell; text, even with its JPEG ringing, leaves more of the background showing."""
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Screen:
    """A frame, separated into background and echoes."""

    grey: Pixels
    contrast: Pixels
    """How far each pixel is from the background; 0 in the banners at the top and bottom."""
    cell: int
    """A cell's side in pixels."""
    echoes: Pixels
    """One value per cell: 255 where it is part of a solid, textured area."""
    on_paper: bool
    """The frame has a light surround, as an export, a viewer's window and a page do."""

    @classmethod
    def of(cls, grey: Pixels) -> Self:
        cell = min(max(3, round(max(grey.shape) / CELLS_ACROSS)), *grey.shape)
        paper = _paper(grey, cell)
        dark = grey if paper is None else _without_paper(grey, paper)
        floor = _noise_floor(dark, cell)
        if floor is None:
            lifted = _contrast(dark, _background(dark, cell))
        else:
            lifted = np.maximum(dark, floor) - floor
        contrast = _without_banners(lifted, cell)
        return cls(grey, contrast, cell, _echoes(contrast, cell), paper is not None)

    @property
    def box(self) -> Box:
        return Box(0, 0, self.grey.shape[1], self.grey.shape[0])


def _edge(grey: Pixels, cell: int) -> Pixels:
    return np.concatenate([grey[[0, -1], ::cell].ravel(), grey[::cell, [0, -1]].ravel()])


def _noise_floor(grey: Pixels, cell: int) -> np.uint8 | None:
    """The top of a dark background that is noisy all round the frame, as in a photo of a screen."""
    edge = np.sort(_edge(grey, cell))
    low, middle, high = (int(edge[int(share * len(edge))]) for share in (0.1, 0.5, 0.9))
    is_noisy = NOISE < high - low <= MAX_CAMERA_NOISE and NOISE < middle <= MAX_BACKGROUND
    return np.uint8(2 * high - middle) if is_noisy else None


def _paper(grey: Pixels, cell: int) -> int | None:
    """The light level that runs along most of the frame's edge, if there is one."""
    edge = _edge(grey, cell)
    counts = np.bincount(edge, minlength=256)
    level = int(counts.argmax())
    is_paper = level > MAX_BACKGROUND and counts[level - NOISE : level + NOISE + 1].sum() > 0.6 * edge.size
    return level if is_paper else None


def _without_paper(grey: Pixels, level: int) -> Pixels:
    """Black for the surround, but not for the echoes that happen to be as bright."""
    alike = cv2.inRange(grey, (level - 2 * NOISE,), (level + 2 * NOISE,))
    framed = cv2.copyMakeBorder(alike, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(255,))
    cv2.floodFill(framed, None, (0, 0), (1,))
    return cast(Pixels, grey * (framed[1:-1, 1:-1] != 1))


def _background(grey: Pixels, cell: int) -> int:
    """The darkest level that lies flat over much of the upper half; deep tissue can be flat as well."""
    sample = np.ascontiguousarray(grey[: (len(grey) + 1) // 2 : cell, ::cell])
    flat = sample[cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, SQUARE) <= NOISE]
    counts = np.bincount(flat, minlength=256)[: MAX_BACKGROUND + NOISE + 1]
    common = np.flatnonzero(counts[: MAX_BACKGROUND + 1] >= 0.02 * sample.size)
    if not common.size:
        return 0
    return int(common[0] + counts[common[0] : common[0] + NOISE + 1].argmax())


def _contrast(grey: Pixels, background: int) -> Pixels:
    if not background:
        return grey
    levels = np.arange(256) - background
    # On a grey screen, fluid and shadow are darker than the background.
    table = np.abs(levels) if background > MAX_BLACK else levels.clip(min=0)
    return cast(Pixels, cv2.LUT(grey, table.astype(np.uint8)))


def _without_banners(contrast: Pixels, cell: int) -> Pixels:
    """Blank the top and bottom banners.

    A banner may be shaded and may touch the scan, but it spans the screen, and the scan does not.
    """
    sample = contrast[:, :: 2 * cell]
    top, bottom = _banner_rows(sample), _banner_rows(sample[::-1])
    if not top and not bottom:
        return contrast
    blanked = contrast.copy()
    blanked[:top] = blanked[len(blanked) - bottom :] = 0
    return blanked


def _banner_rows(sample: Pixels) -> int:
    shares = (sample[: len(sample) // 5] > NOISE).sum(axis=1) / sample.shape[1]
    ends = np.flatnonzero((shares[:-3] > 0.92) & (shares[3:] < 0.8))
    if not ends.size or shares[: ends[0] + 1].mean() < 0.8:
        return 0
    rows = int(ends[0] + (shares[ends[0] :] < 0.8).argmax())
    # The top of a cropped scan spans the picture too, but nothing in it ends along one straight row.
    margins = (sample[rows : len(sample) // 2, [0, -1]] > NOISE).mean() < 0.25
    return rows if margins and shares[ends[0]] - shares[ends[0] + 3] > 0.18 else 0


def _echoes(contrast: Pixels, cell: int) -> Pixels:
    filled = block_sums((contrast > NOISE).view(np.uint8), cell, cell) >= MIN_CELL_FILL * cell * cell
    corners = contrast[::cell, ::cell][: filled.shape[0], : filled.shape[1]]
    solid = (filled & ~_flat_panels(np.ascontiguousarray(corners))).astype(np.uint8) * 255
    opened = cv2.morphologyEx(solid, cv2.MORPH_OPEN, SQUARE, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return cast(Pixels, opened)


def _flat_panels(sample: Pixels) -> Mask:
    """Find banners, buttons and panels, with their text. Speckle is never flat, unless dark or saturated."""
    run = np.ones((1, 9), np.uint8)
    flat = cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, run) == 0
    paint = (np.arange(256) > MIN_PANEL_LEVEL) & (np.arange(256) < 250)
    # A dark level is a panel as well if it runs down the screen's sides.
    sides = sample[: len(sample) // 2, [0, -1]][flat[: len(sample) // 2, [0, -1]]]
    paint[NOISE + 1 :] |= np.bincount(sides, minlength=256)[NOISE + 1 :] > len(sample) // 4
    painted = (flat & paint.take(sample)).view(np.uint8)
    return cv2.morphologyEx(cv2.dilate(painted, run), cv2.MORPH_CLOSE, np.ones((7, 25), np.uint8)) > 0
