"""Shape, and the course of the margin."""

import math

import cv2
import numpy as np

from pipeline.core.arrays import Floats
from pipeline.features.patch import DIAMETER, Patch
from pipeline.features.radiomics.shape import axis_lengths
from pipeline.features.rays import COUNT

NAMES = ("height_over_width", "roundness", "solidity", "lobulation", "spiculation", "deepest_notch")

_LOBES, _SPICULES = slice(3, 8), slice(8, 21)


def features(patch: Patch) -> dict[str, float]:
    outline = smooth_outline(patch)
    moments = cv2.moments(outline)
    if moments["m00"] < 1:  # A line.
        return dict.fromkeys(NAMES, 0.0) | {"height_over_width": height_over_width(patch), "solidity": 1.0}
    minor, major = axis_lengths(moments)
    hull = cv2.convexHull(outline)
    waves = _waves(outline, moments)
    return {
        "height_over_width": height_over_width(patch),
        "roundness": minor / max(major, 1),
        "solidity": moments["m00"] / cv2.contourArea(hull),
        "lobulation": math.hypot(*waves[_LOBES]),
        "spiculation": math.hypot(*waves[_SPICULES]),
        "deepest_notch": _deepest_notch(outline, hull.reshape(-1, 2).astype(np.float32)) / DIAMETER,
    }


def height_over_width(patch: Patch) -> float:
    rows, columns = patch.box
    return float((rows.stop - rows.start) / (columns.stop - columns.start))


def smooth_outline(patch: Patch) -> Floats:
    """Return the outline without the pixels' staircase, which would lengthen a circle by 5%."""
    points = patch.rays.points
    wrapped = np.concatenate([points[-1:], points, points[:1]])
    smooth = np.asarray((wrapped[:-2] + 2 * points + wrapped[2:]) / 4, np.complex64)
    return smooth.view(np.float32).reshape(-1, 2)


def _waves(outline: Floats, moments: dict[str, float]) -> list[float]:
    """The amplitude of each harmonic of the radius, with the outline stretched to make an oval round."""
    x = outline[:, 0] - moments["m10"] / moments["m00"]
    y = outline[:, 1] - moments["m01"] / moments["m00"]
    radii = np.sqrt(abs(moments["mu02"] * x**2 - 2 * moments["mu11"] * x * y + moments["mu20"] * y**2))
    spectrum = abs(np.fft.rfft(radii, COUNT))
    amplitudes: list[float] = (2 * spectrum[: _SPICULES.stop] / max(spectrum[0], 1e-6)).tolist()
    return amplitudes


def _deepest_notch(outline: Floats, hull: Floats) -> float:
    """How far the outline gets from its convex hull."""
    corners = hull.view(np.complex64).ravel()
    sides = np.concatenate([corners[1:], corners[:1]]) - corners
    normals = (1j * sides / np.maximum(abs(sides), 1e-6)).view(np.float32).reshape(-1, 2)
    return float(abs(outline @ normals.T - np.vecdot(hull, normals)).min(axis=1).max())
