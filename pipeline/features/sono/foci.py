"""Echogenic foci: spots that stand out from the nodule's own speckle."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike

from pipeline.core.arrays import Floats, Mask
from pipeline.features.patch import Patch, blur

NAMES = ("small_foci", "small_foci_contrast", "large_foci", "large_foci_contrast", "bright_fraction")

MIN_DEVIATIONS = 4.0
"""A focus rises this many deviations of the speckle above the tissue round it."""
MIN_RISE = 0.33
"""A focus also rises by this share of the tissue's echo, however smooth the nodule."""
LARGE_AREA = 36
BRIGHT = 1.5
"""Calcium is this many times as bright as the brighter of the nodule and its surroundings."""

_BAR = np.ones((1, 11), np.uint8)


@dataclass(frozen=True)
class Foci:
    """The small and large echogenic foci of a nodule."""

    small_areas: list[float]
    large: int
    small_contrast: float
    large_contrast: float
    bright_fraction: float


def features(foci: Foci) -> dict[str, float]:
    return {
        "small_foci": len(foci.small_areas),
        "small_foci_contrast": foci.small_contrast,
        "large_foci": foci.large,
        "large_foci_contrast": foci.large_contrast,
        "bright_fraction": foci.bright_fraction,
    }


def find_foci(patch: Patch) -> Foci:
    pixels, core = patch.pixels[patch.box], patch.core
    tissue = max(patch.echo, patch.surroundings)
    # An opening takes away what its bar does not fit into: dots go, and streaks and the walls of cysts stay.
    ground = cv2.max(*(cv2.morphologyEx(pixels, cv2.MORPH_OPEN, bar) for bar in (_BAR, _BAR.T)))
    rise = cv2.subtract(pixels, ground)
    mean, deviation = (float(value.item()) for value in cv2.meanStdDev(rise, mask=core.view(np.uint8)))
    threshold = mean + max(MIN_DEVIATIONS * deviation, MIN_RISE * tissue)
    spots = (rise > int(threshold)) & (pixels > int((1 + MIN_RISE) * tissue)) & core
    broad = blur(pixels.astype(np.float32), 1.5)
    bright = (broad > min(BRIGHT * tissue, (tissue + 255) / 2)) & core
    large = [contour for contour in _contours(bright) if _area(contour) >= LARGE_AREA]
    cv2.drawContours(spots.view(np.uint8), large, -1, 0, cv2.FILLED)
    return Foci(
        small_areas=[area for area in map(_area, _contours(spots)) if area < LARGE_AREA],
        large=len(large),
        small_contrast=(_highest(rise.astype(np.float32), core) - mean) / tissue,
        large_contrast=(_highest(broad, core) - patch.echo) / tissue,
        bright_fraction=np.count_nonzero(bright) / np.count_nonzero(core),
    )


def _highest(values: Floats, where: Mask) -> float:
    return cv2.minMaxLoc(values, where.view(np.uint8))[1]


def _contours(spots: Mask) -> Sequence[MatLike]:
    return cv2.findContours(spots.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]


def _area(contour: MatLike) -> float:
    """In pixels, by Pick's theorem: a contour runs through the centres of the outermost ones."""
    return cv2.contourArea(contour) + len(contour) // 2 + 1
