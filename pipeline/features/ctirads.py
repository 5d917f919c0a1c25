"""The prior-knowledge features of the `prior-fusion` paper. Numbers are those of its formulas."""

import math

import cv2
import numpy as np

from pipeline.core.arrays import Mask
from pipeline.features.patch import Patch
from pipeline.features.radiomics.cooccurrence import basic_statistics, symmetric_shares
from pipeline.features.radiomics.kernels import count_pairs
from pipeline.features.radiomics.sizes import mean_over_directions
from pipeline.features.sono.foci import Foci
from pipeline.features.sono.form import height_over_width, smooth_outline

NAMES = (
    "circularity", "ellipticity", "edge_sharpness", "edge_intensity", "aspect_ratio", "contrast", "entropy",
    "energy", "inverse_variance", "correlation", "variance",
)  # fmt: skip
FOCI_NAMES = ("microcalcification",)

LEVELS = 16
CALCIFICATION_WEIGHT = 1.2
EDGE_BAND = 4

_ALL, _HEAD, _TAIL = slice(None), slice(None, -1), slice(1, None)
# Each pixel, its neighbour at 0, 45, 90 or 135 degrees, and the distance between them.
_NEIGHBOURS = (
    ((_ALL, _HEAD), (_ALL, _TAIL), 1.0),
    ((_TAIL, _HEAD), (_HEAD, _TAIL), math.sqrt(2)),
    ((_TAIL, _ALL), (_HEAD, _ALL), 1.0),
    ((_TAIL, _TAIL), (_HEAD, _HEAD), math.sqrt(2)),
)


def features(patch: Patch) -> dict[str, float]:
    return {
        **_shape(patch),
        **_edge(patch),
        **_echogenicity(patch),
        "aspect_ratio": height_over_width(patch),  # (5)
    }


def foci_features(foci: Foci) -> dict[str, float]:
    areas = foci.small_areas
    return {"microcalcification": len(areas) * CALCIFICATION_WEIGHT * sum(a**-0.5 for a in areas)}  # (12)


def _shape(patch: Patch) -> dict[str, float]:
    outline = smooth_outline(patch)
    moments = cv2.moments(outline)
    if moments["m00"] < 1:
        return {"circularity": 0.0, "ellipticity": 0.0}
    # The fitted ellipse has the outline's second moments: a point is in it within two standard deviations.
    xx, yy, xy = (moments[name] / moments["m00"] for name in ("mu20", "mu02", "mu11"))
    determinant = max(xx * yy - xy**2, 1e-6)
    rows, columns = patch.box
    x = np.arange(columns.start, columns.stop, dtype=np.float32) - moments["m10"] / moments["m00"]
    y = np.arange(rows.start, rows.stop, dtype=np.float32)[:, None] - moments["m01"] / moments["m00"]
    inside = (yy * x - 2 * xy * y) * x <= 4 * determinant - xx * y**2
    overlap = np.count_nonzero(inside & patch.mask[patch.box])
    return {
        "circularity": 4 * math.pi * moments["m00"] / cv2.arcLength(outline, closed=True) ** 2,  # (1)
        "ellipticity": min(overlap / (4 * math.pi * math.sqrt(determinant)), 1.0),  # (2)
    }


def _edge(patch: Patch) -> dict[str, float]:
    rows, columns = (slice(max(side.start - EDGE_BAND, 0), side.stop + EDGE_BAND) for side in patch.box)
    pixels, square = patch.pixels[rows, columns], np.ones((2 * EDGE_BAND + 1,) * 2, np.uint8)
    band = cv2.morphologyEx(patch.mask[rows, columns].view(np.uint8), cv2.MORPH_GRADIENT, square)
    band = band * patch.clear[rows, columns]
    if min(pixels.shape) < 2:
        return {"edge_sharpness": 0.0, "edge_intensity": 0.0}
    steps = (
        cv2.norm(pixels[here], pixels[there], cv2.NORM_L1, band[here]) / distance
        for here, there, distance in _NEIGHBOURS
    )
    # Not cv2.magnitude, whose last bit depends on where the arrays lie in memory.
    slopes = np.sqrt(cv2.Sobel(pixels, cv2.CV_32F, 1, 0) ** 2 + cv2.Sobel(pixels, cv2.CV_32F, 0, 1) ** 2)
    return {
        "edge_sharpness": 2 * sum(steps) / max(cv2.countNonZero(band), 1),  # (3)
        "edge_intensity": cv2.mean(slopes, band)[0],  # (4)
    }


def _echogenicity(patch: Patch) -> dict[str, float]:
    tissue: Mask = patch.mask[patch.box] & patch.clear[patch.box]
    # Level 0 stands for what is not the nodule's tissue, and is dropped once the pairs are counted.
    levels = cv2.copyMakeBorder((patch.pixels[patch.box] // (256 // LEVELS) + 1) * tissue, 1, 1, 1, 1, 0)
    pairs = np.zeros((len(_NEIGHBOURS), LEVELS + 1, LEVELS + 1), np.int32)
    count_pairs(np.asarray(levels, np.uint8).ravel(), levels.shape[1], pairs)
    joint = symmetric_shares(pairs[:, 1:, 1:].astype(np.float64))
    statistics = mean_over_directions(basic_statistics(joint, np.arange(1.0, LEVELS + 1)))
    return {
        "contrast": statistics["Contrast"],  # (6)
        "entropy": statistics["JointEntropy"],  # (7)
        "energy": statistics["JointEnergy"],  # (8)
        "inverse_variance": statistics["Idm"],  # (9)
        "correlation": statistics["Correlation"],  # (10)
        "variance": statistics["SumSquares"],  # (11)
    }
