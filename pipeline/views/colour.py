"""Colour in a pane: a tint, coloured marks, or a Doppler or elastography overlay."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from pipeline.arrays import Mask, Pixels

VIVID = 24
"""Distance in Cb and Cr from the pane's own tint at which a pixel counts as coloured."""
FAINTEST_TINT = 3
LEVEL_STEP = 16
OVERLAY_SHARE = 0.004
FLOW_SHARE = 0.0005
"""Red and blue are seldom used for marks, so much less of them is enough."""


@dataclass(frozen=True)
class Colours:
    grey: Pixels
    coloured: Mask | None
    """None for a pane with nothing but its tint."""
    overlaid: bool

    @classmethod
    def of(cls, pane: Pixels, luma: Pixels) -> Self:
        if pane.ndim == 2 or _is_grey(pane):
            return cls(luma, None, overlaid=False)
        _, red, blue = cv2.split(cv2.cvtColor(pane, cv2.COLOR_RGB2YCrCb))
        tints = _tint(luma, red), _tint(luma, blue)
        departure = cv2.add(
            cv2.absdiff(red, cv2.LUT(luma, tints[0])), cv2.absdiff(blue, cv2.LUT(luma, tints[1]))
        )
        coloured = departure > VIVID
        tinted = any(np.ptp(tint) for tint in tints)
        # A tint dims two channels and leaves the echo's level in the third.
        grey = cast(Pixels, np.maximum.reduce(cv2.split(pane))) if tinted else luma
        if not coloured.any():
            return cls(grey, None, overlaid=False)
        return cls(grey, coloured, _is_overlay(pane, coloured))

    @property
    def coloured_share(self) -> float:
        return 0.0 if self.coloured is None else float(self.coloured.mean())


def _is_grey(pane: Pixels) -> bool:
    red, green, blue = cv2.split(pane)
    return max(cv2.norm(red, green, cv2.NORM_INF), cv2.norm(blue, green, cv2.NORM_INF)) <= FAINTEST_TINT


def _tint(luma: Pixels, chroma: Pixels) -> Pixels:
    """A look-up table from brightness to chroma. A tint is a function of brightness; an overlay is not."""
    step = max(1, max(luma.shape) // 64)
    levels, values = luma[::step, ::step].ravel(), chroma[::step, ::step].ravel().astype(np.int16) - 128
    visible = values[levels >= 2 * LEVEL_STEP]
    # Nearly all of a tinted picture leans the same way; round an overlay there is plain grey.
    if not visible.size or max((visible >= 2).mean(), (visible <= -2).mean()) < 0.85:
        return np.full(256, 128, np.uint8)
    bins = levels // LEVEL_STEP
    filled = np.flatnonzero(np.bincount(bins) >= min(8, np.bincount(bins).max()))
    centres = [levels[bins == index].mean() for index in filled]
    medians = [np.median(values[bins == index]) for index in filled]
    return cast(Pixels, (np.interp(np.arange(256), centres, medians).round() + 128).astype(np.uint8))


def _is_overlay(pane: Pixels, coloured: Mask) -> bool:
    """Overlays are patches; calipers and text are strokes, which an opening removes."""
    side = max(5, max(coloured.shape) // 110) | 1
    patches = cv2.morphologyEx(coloured.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8)) > 0
    red, green, blue = pane[patches].T.astype(np.int16)
    flow = (red > 1.6 * green) | (blue > 1.6 * green)
    return bool(flow.size > OVERLAY_SHARE * coloured.size or flow.sum() > FLOW_SHARE * coloured.size)
