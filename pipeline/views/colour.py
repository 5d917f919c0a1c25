"""Colour in a pane: a tint, coloured marks, or a Doppler or elastography overlay."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.core.compiled import compiled
from pipeline.views.shapes import points

NEUTRAL = 128
MIN_COLOUR_DISTANCE = 24
"""Distance in Cb and Cr from the pane's own tint at which a pixel counts as coloured."""
MAX_GREY_SPREAD = 3
LEVEL_STEP = 16
OVERLAY_SHARE = 0.01
FLOW_SHARE = 0.0005
MIN_CROSS_SIDE = 9
MIN_VESSELS = 3
"""Scattered red or blue patches that suggest flow.

Much less colour makes an overlay if it is scattered or has both colours, unlike an arrow or a logo.
"""


def luminance(frame: Pixels) -> Pixels:
    """Return a grey or RGB frame as grey."""
    return frame if frame.ndim == 2 else cast(Pixels, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY))


@dataclass(frozen=True)
class Colours:
    """A pane, separated into its grey picture and its coloured pixels."""

    grey: Pixels
    coloured: Mask | None
    """None for a pane with nothing but its tint."""
    overlaid: bool
    """The colour is a Doppler or elastography overlay, and not only annotations."""

    @classmethod
    def of(cls, pane: Pixels, luma: Pixels) -> Self:
        if pane.ndim == 2 or _is_grey(pane.reshape(len(pane), -1)):
            return cls(luma, None, overlaid=False)
        red, blue = _channels(cast(Pixels, cv2.cvtColor(pane, cv2.COLOR_RGB2YCrCb)), 1, 2)
        tints = _tint(luma, red), _tint(luma, blue)
        coloured = (
            cv2.add(_distance_from_tint(luma, red, tints[0]), _distance_from_tint(luma, blue, tints[1]))
            > MIN_COLOUR_DISTANCE
        )
        tinted = any(tint is not None for tint in tints)
        # A tint dims two channels and leaves the echo's level in the third.
        grey = cast(Pixels, np.maximum.reduce(_channels(pane, 0, 1, 2))) if tinted else luma
        if not coloured.any():
            return cls(grey, None, overlaid=False)
        return cls(grey, coloured, _is_overlay(pane, coloured))

    @property
    def coloured_share(self) -> float:
        return 0.0 if self.coloured is None else float(self.coloured.mean())


@compiled
def _is_grey(lines: Pixels) -> bool:
    """Check that no pixel has colour. Each line holds red, green and blue in turn."""
    for y in range(len(lines)):
        line, widest = np.ascontiguousarray(lines[y]), np.uint8(0)
        for x in range(len(line) // 3):
            red, green, blue = line[3 * x], line[3 * x + 1], line[3 * x + 2]
            widest = max(widest, np.uint8(max(red, green) - min(red, green)))
            widest = max(widest, np.uint8(max(blue, green) - min(blue, green)))
        if widest > MAX_GREY_SPREAD:
            return False
    return True


def _channels(pixels: Pixels, *numbers: int) -> list[Pixels]:
    """Extract channels, several times faster than `cv2.split`."""
    return [cast(Pixels, cv2.extractChannel(pixels, number)) for number in numbers]


def _tint(luma: Pixels, chroma: Pixels) -> Pixels | None:
    """Return the lowest and highest chroma at each brightness, or None if the pane has no tint.

    A tint follows brightness; an overlay does not.
    """
    step = max(1, max(luma.shape) // 64)
    levels, values = luma[::step, ::step].ravel(), chroma[::step, ::step].ravel().astype(np.int16) - NEUTRAL
    visible = values[levels >= 2 * LEVEL_STEP]
    # Nearly all of a tinted picture leans the same way; round an overlay there is plain grey.
    if not visible.size or max((visible >= 2).mean(), (visible <= -2).mean()) < 0.85:
        return None
    bins = levels // LEVEL_STEP
    common = np.flatnonzero(np.bincount(bins) >= 0.02 * bins.size)
    centres = [0, *(levels[bins == index].mean() + 0.5 for index in common)]
    medians = [0, *(np.median(values[bins == index]) for index in common)]
    # The brightest echoes are too few to measure: their tint may keep growing, or fade to white.
    growing = np.interp(np.arange(256), [*centres, 256], [*medians, medians[-1] * 256 / centres[-1]])
    fading = np.interp(np.arange(256), [*centres, 256], [*medians, 0])
    return cast(Pixels, (np.sort([growing, fading], axis=0).round() + NEUTRAL).clip(0, 255).astype(np.uint8))


def _distance_from_tint(luma: Pixels, chroma: Pixels, tint: Pixels | None) -> Pixels:
    if tint is None:
        return cast(Pixels, cv2.absdiff(chroma, np.full_like(chroma, NEUTRAL)))
    least, greatest = (cv2.LUT(luma, bound) for bound in tint)
    return cast(Pixels, cv2.add(cv2.subtract(least, chroma), cv2.subtract(chroma, greatest)))


def _is_overlay(pane: Pixels, coloured: Mask) -> bool:
    """Tell an overlay from annotations. Calipers and text are strokes, which an opening removes."""
    side = max(5, max(coloured.shape) // 110) | 1
    patches = (
        cv2.morphologyEx(_without_crosses(coloured), cv2.MORPH_OPEN, np.ones((side, side), np.uint8)) > 0
    )
    red, green, blue = pane[points(patches)].T.astype(np.int16)
    towards, away = red > 1.6 * green, blue > 1.6 * green
    flow = towards | away
    if flow.size > OVERLAY_SHARE * coloured.size:
        return True
    if flow.sum() <= FLOW_SHARE * coloured.size:
        return False
    vessels = cv2.connectedComponents(patches.view(np.uint8))[0] - 1
    both_ways = (towards & ~away).any() and (away & ~towards).any()
    return bool(vessels >= MIN_VESSELS or both_ways)


def _without_crosses(coloured: Mask) -> Pixels:
    """Erase calipers: where a bold caliper's arms meet, it is as thick as a small vessel."""
    rest = coloured.astype(np.uint8)
    outlines = cv2.findContours(rest, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    for outline in filter(_is_cross, outlines):
        cv2.drawContours(rest, [outline], 0, (0,), cv2.FILLED)
    return rest


def _is_cross(outline: np.ndarray) -> bool:
    """Detect a cross: as wide as it is tall, balanced on its centre, and notched."""
    left, top, width, height = cv2.boundingRect(outline)
    if width < MIN_CROSS_SIDE or abs(width - height) > 0.15 * width:
        return False
    moments = cv2.moments(outline)
    if not 0 < moments["m00"] < 0.85 * cv2.contourArea(cv2.convexHull(outline)):
        return False
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return bool(np.abs(centre - (left + (width - 1) / 2, top + (height - 1) / 2)).max() < 0.08 * width)
