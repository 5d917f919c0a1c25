"""Echogenicity against the tissues that radiologists compare it with, and composition."""

import math

import cv2
import numpy as np

from pipeline.features.histogram import GREYS, Doubles, histogram, median, quantiles
from pipeline.features.patch import BLACK, DIAMETER, MIN_ECHO, Patch

NAMES = (
    "echo_ratio", "echo_rank", "gland_ratio", "muscle_ratio", "solid_ratio", "cystic_fraction",
    "hypoechoic_fraction", "heterogeneity", "coarseness", "echo_skew",
)  # fmt: skip

FLUID, HYPOECHOIC = 0.25, 0.75
"""Shares of the gland's echo. Each threshold is soft, so that a little more gain changes little."""
FULL_WEIGHT_GLAND_AREA = 0.1 * DIAMETER**2
SKIN = 0.25
"""The share of the depth above the gland that is taken to be skin and fat."""
MUSCLE_SHARE = 0.6
"""Muscle's echo as a share of the gland's, where no muscle is in view."""

_GAP = np.ones((13, 13), np.uint8)


def features(patch: Patch) -> dict[str, float]:
    pixels = patch.pixels[patch.box]
    fine = histogram(pixels, patch.core)
    smooth = histogram(np.asarray(cv2.blur(pixels, (7, 7)), np.uint8), patch.core)
    gland = _gland_echo(patch)
    fluid = smooth * _darker_than(FLUID * gland, gland)
    solid = smooth - fluid
    dark, middle, bright = quantiles(smooth, (0.1, 0.5, 0.9))
    spread, total = _deviation(smooth), smooth.sum()
    return {
        "echo_ratio": patch.echo / patch.surroundings,
        "echo_rank": _rank(fine, patch.rays.surroundings(BLACK)),
        "gland_ratio": patch.echo / gland,
        "muscle_ratio": patch.echo / max(_muscle_echo(patch) or MUSCLE_SHARE * gland, MIN_ECHO),
        "solid_ratio": solid @ GREYS / max(solid.sum(), 1) / gland,
        "cystic_fraction": fluid.sum() / total,
        "hypoechoic_fraction": smooth @ _darker_than(HYPOECHOIC * gland, gland) / total,
        "heterogeneity": spread / gland,
        "coarseness": spread / max(_deviation(fine), 1),
        "echo_skew": (bright + dark - 2 * middle) / max(bright - dark, 1),
    }


def _darker_than(threshold: float, gland: float) -> Doubles:
    """For each grey, 1 well below the threshold and 0 well above it."""
    return np.minimum(np.maximum(0.5 + (threshold - GREYS) / (0.2 * gland), 0), 1)


def _deviation(counts: Doubles) -> float:
    shares = counts / counts.sum()
    return math.sqrt(shares @ (GREYS - shares @ GREYS) ** 2)


def _rank(nodule: Doubles, others: Doubles) -> float:
    """The chance that a pixel of the nodule is the brighter. No gain or grey map changes it."""
    pairs = nodule.sum() * others.sum()
    return float(nodule @ (others.cumsum() - others / 2) / pairs) if pairs else 0.5


def _gland_echo(patch: Patch) -> float:
    """The gland's median near the nodule. The less gland there is, the more the surroundings count."""
    near = cv2.dilate(patch.mask.view(np.uint8), _GAP).view(np.bool_)
    counts = histogram(patch.pixels, patch.gland & patch.clear & ~near)
    counts[: BLACK + 1] = 0
    weight = min(counts.sum() / FULL_WEIGHT_GLAND_AREA, 1.0)
    if not weight:
        return patch.surroundings
    return max(weight * median(counts) + (1 - weight) * patch.surroundings, MIN_ECHO)


def _muscle_echo(patch: Patch) -> float | None:
    """The strap muscles are the dark third of what lies between the skin and the gland, over the nodule."""
    view = patch.candidate.view
    left, top, width, _ = patch.candidate.box.rectangle
    columns = slice(left, left + width, math.ceil(width / DIAMETER))
    lit = (view.pixels[:top, columns] > BLACK) & ~view.marks[:top, columns]
    if not lit.any():
        return None
    if patch.view_gland is not None:
        outside = lit & ~patch.view_gland[:top, columns]
        # A mask that leaves so little above the gland is wrong.
        lit = outside if 3 * np.count_nonzero(outside) > np.count_nonzero(lit) else lit
    depths = np.flatnonzero(lit.any(axis=1))
    start = depths[0] + int(SKIN * (depths[-1] - depths[0]))
    return quantiles(histogram(view.pixels[start:top, columns], lit[start:]), [1 / 3])[0]
