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
FILLED = 0.8
"""Echoes fill a cell; text, even with its JPEG ringing, leaves more of the background showing."""
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Screen:
    grey: Pixels
    """With the banners at the top and bottom blanked."""
    background: int
    cell: int
    """A cell's side in pixels."""
    echoes: Pixels
    """One value a cell: 255 where it is part of a solid, textured area."""

    @classmethod
    def of(cls, grey: Pixels) -> Self:
        cell = min(max(3, round(max(grey.shape) / CELLS_ACROSS)), *grey.shape)
        background = _background(grey, cell)
        grey = _without_banners(grey, background, cell)
        return cls(grey, background, cell, _echoes(grey, background, cell))

    @property
    def box(self) -> Box:
        return Box(0, 0, self.grey.shape[1], self.grey.shape[0])


def _background(grey: Pixels, cell: int) -> int:
    """The darkest level that lies flat over much of the upper half; deep tissue can be flat as well."""
    sample = np.ascontiguousarray(grey[: (len(grey) + 1) // 2 : cell, ::cell])
    flat = sample[cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, SQUARE) <= NOISE]
    counts = np.bincount(flat, minlength=256)[: LIGHTEST_BACKGROUND + NOISE + 1]
    common = np.flatnonzero(counts[: LIGHTEST_BACKGROUND + 1] >= 0.02 * sample.size)
    if not common.size:
        return 0
    return int(common[0] + counts[common[0] : common[0] + NOISE + 1].argmax())


def _without_banners(grey: Pixels, background: int, cell: int) -> Pixels:
    """A banner may be shaded and may touch the scan, but it spans the screen, and the scan does not."""
    lit = grey[:, :: 2 * cell] > background + NOISE
    top, bottom = _banner_rows(lit), _banner_rows(lit[::-1])
    if not top and not bottom:
        return grey
    blanked = np.full_like(grey, background)
    blanked[top : len(grey) - bottom] = grey[top : len(grey) - bottom]
    return blanked


def _banner_rows(lit: Mask) -> int:
    shares = lit[: len(lit) // 5].mean(axis=1)
    ends = np.flatnonzero((shares[:-3] > 0.95) & (shares[3:] < 0.8))
    if not ends.size or shares[: ends[0] + 1].mean() < 0.8:
        return 0
    rows = int(ends[0] + (shares[ends[0] :] < 0.8).argmax())
    return rows if lit[rows : len(lit) // 2, [0, -1]].mean() < 0.25 else 0


def _echoes(grey: Pixels, background: int, cell: int) -> Pixels:
    rows, columns = grey.shape[0] // cell, grey.shape[1] // cell
    whole = grey[: rows * cell, : columns * cell]
    lit = (whole > background + NOISE).view(np.uint8).reshape(rows, cell, -1).sum(axis=1, dtype=np.uint16)
    filled = sum(lit[:, column::cell] for column in range(cell)) >= FILLED * cell * cell
    solid = (filled & ~_painted(whole, background, cell)).astype(np.uint8) * 255
    opened = cv2.morphologyEx(solid, cv2.MORPH_OPEN, SQUARE, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return cast(Pixels, opened)


def _painted(grey: Pixels, background: int, cell: int) -> Mask:
    """Banners, buttons and panels, with the text on them. Speckle is never flat, unless black or white."""
    sample = np.ascontiguousarray(grey[::cell, ::cell])
    run = np.ones((1, 9), np.uint8)
    spread = cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, run)
    flat = ((spread == 0) & (sample > background + 20) & (sample < 250)).astype(np.uint8)
    return cv2.morphologyEx(cv2.dilate(flat, run), cv2.MORPH_CLOSE, np.ones((7, 25), np.uint8)) > 0
