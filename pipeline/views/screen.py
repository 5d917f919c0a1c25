"""A frame's background, and a coarse map of where it shows echoes."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from pipeline.arrays import Mask, Pixels
from pipeline.views.box import Box

CELLS_ACROSS = 150
NOISE = 2
"""Grey levels by which lossy compression disturbs a flat background."""
LIGHTEST_BACKGROUND = 80
DARKEST_GREY = 12
FAINTEST_PAINT = 20
FILLED = 0.8
"""Echoes fill a cell; text, even with its JPEG ringing, leaves more of the background showing."""
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Screen:
    grey: Pixels
    contrast: Pixels
    """How far each pixel is from the background; 0 in the banners at the top and bottom."""
    cell: int
    """A cell's side in pixels."""
    echoes: Pixels
    """One value a cell: 255 where it is part of a solid, textured area."""
    on_paper: bool
    """The frame has a light surround, as an export, a viewer's window and a page do."""

    @classmethod
    def of(cls, grey: Pixels) -> Self:
        cell = min(max(3, round(max(grey.shape) / CELLS_ACROSS)), *grey.shape)
        paper = _paper(grey, cell)
        dark = grey if paper is None else _without_paper(grey, paper)
        contrast = _without_banners(_contrast(dark, _background(dark, cell)), cell)
        return cls(grey, contrast, cell, _echoes(contrast, cell), paper is not None)

    @property
    def box(self) -> Box:
        return Box(0, 0, self.grey.shape[1], self.grey.shape[0])


def _paper(grey: Pixels, cell: int) -> int | None:
    """The light level that runs along most of the frame's edge, if there is one."""
    edge = np.concatenate([grey[[0, -1], ::cell].ravel(), grey[::cell, [0, -1]].ravel()])
    counts = np.bincount(edge, minlength=256)
    level = int(counts.argmax())
    is_paper = (
        level > LIGHTEST_BACKGROUND and counts[level - NOISE : level + NOISE + 1].sum() > 0.6 * edge.size
    )
    return level if is_paper else None


def _without_paper(grey: Pixels, level: int) -> Pixels:
    """Black for the surround, but not for the echoes that happen to be as bright."""
    alike = (np.abs(np.arange(256) - level) <= 2 * NOISE).astype(np.uint8)
    labels = cv2.connectedComponents(cv2.LUT(grey, alike), connectivity=4)[1]
    outer = np.union1d(labels[[0, -1]], labels[:, [0, -1]])
    dark = grey.copy()
    dark[np.isin(labels, outer[outer > 0], kind="table")] = 0
    return dark


def _background(grey: Pixels, cell: int) -> int:
    """The darkest level that lies flat over much of the upper half; deep tissue can be flat as well."""
    sample = np.ascontiguousarray(grey[: (len(grey) + 1) // 2 : cell, ::cell])
    flat = sample[cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, SQUARE) <= NOISE]
    counts = np.bincount(flat, minlength=256)[: LIGHTEST_BACKGROUND + NOISE + 1]
    common = np.flatnonzero(counts[: LIGHTEST_BACKGROUND + 1] >= 0.02 * sample.size)
    if not common.size:
        return 0
    return int(common[0] + counts[common[0] : common[0] + NOISE + 1].argmax())


def _contrast(grey: Pixels, background: int) -> Pixels:
    if not background:
        return grey
    levels = np.arange(256) - background
    # On a grey screen, fluid and shadow are darker than the background.
    table = np.abs(levels) if background > DARKEST_GREY else levels.clip(min=0)
    return cast(Pixels, cv2.LUT(grey, table.astype(np.uint8)))


def _without_banners(contrast: Pixels, cell: int) -> Pixels:
    """A banner may be shaded and may touch the scan, but it spans the screen, and the scan does not."""
    lit = contrast[:, :: 2 * cell] > NOISE
    top, bottom = _banner_rows(lit), _banner_rows(lit[::-1])
    if not top and not bottom:
        return contrast
    blanked = contrast.copy()
    blanked[:top] = blanked[len(blanked) - bottom :] = 0
    return blanked


def _banner_rows(lit: Mask) -> int:
    shares = lit[: len(lit) // 5].mean(axis=1)
    ends = np.flatnonzero((shares[:-3] > 0.92) & (shares[3:] < 0.8))
    if not ends.size or shares[: ends[0] + 1].mean() < 0.8:
        return 0
    rows = int(ends[0] + (shares[ends[0] :] < 0.8).argmax())
    # The top of a cropped scan spans the picture too, but nothing in it ends along one straight row.
    margins = lit[rows : len(lit) // 2, [0, -1]].mean() < 0.25
    return rows if margins and shares[ends[0]] - shares[ends[0] + 3] > 0.18 else 0


def _echoes(contrast: Pixels, cell: int) -> Pixels:
    rows, columns = contrast.shape[0] // cell, contrast.shape[1] // cell
    whole = contrast[: rows * cell, : columns * cell]
    lit = (whole > NOISE).view(np.uint8).reshape(rows, cell, -1).sum(axis=1, dtype=np.uint16)
    filled = sum(lit[:, column::cell] for column in range(cell)) >= FILLED * cell * cell
    solid = (filled & ~_painted(np.ascontiguousarray(whole[::cell, ::cell]))).astype(np.uint8) * 255
    opened = cv2.morphologyEx(solid, cv2.MORPH_OPEN, SQUARE, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return cast(Pixels, opened)


def _painted(sample: Pixels) -> Mask:
    """Banners, buttons and panels, with the text on them. Speckle is never flat, unless dark or saturated."""
    run = np.ones((1, 9), np.uint8)
    flat = cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, run) == 0
    paint = (np.arange(256) > FAINTEST_PAINT) & (np.arange(256) < 250)
    # A dark level is paint as well if it runs down the screen's sides.
    sides = sample[: len(sample) // 2, [0, -1]][flat[: len(sample) // 2, [0, -1]]]
    paint[NOISE + 1 :] |= np.bincount(sides, minlength=256)[NOISE + 1 :] > len(sample) // 4
    painted = (flat & paint.take(sample)).view(np.uint8)
    return cv2.morphologyEx(cv2.dilate(painted, run), cv2.MORPH_CLOSE, np.ones((7, 25), np.uint8)) > 0
