"""Size and shape, from the marching-squares mesh round the outline."""

import math

import cv2
import numpy as np

from pipeline.features.radiomics.region import RegionOfInterest

NAMES = (
    "Elongation", "MajorAxisLength", "MaximumDiameter", "MeshSurface", "MinorAxisLength", "Perimeter",
    "PerimeterSurfaceRatio", "PixelSurface", "Sphericity",
)  # fmt: skip

# A square of four pixels has a code: 1 and 2 for its upper pixels, 4 and 8 for the lower. Each row is what
# the mesh has in such a square: eighths of area, cut corners, level edges and upright edges.
_MESH = np.array([
    (0, 0, 0, 0), (1, 1, 0, 0), (1, 1, 0, 0), (4, 0, 1, 0),
    (1, 1, 0, 0), (4, 0, 0, 1), (2, 2, 0, 0), (7, 1, 0, 0),
    (1, 1, 0, 0), (2, 2, 0, 0), (4, 0, 0, 1), (7, 1, 0, 0),
    (4, 0, 1, 0), (7, 1, 0, 0), (7, 1, 0, 0), (8, 0, 0, 0),
], np.float64)  # fmt: skip


def features(region: RegionOfInterest) -> dict[str, float]:
    surface, perimeter = _mesh(region)
    moments = cv2.moments(region.outline.view(np.uint8))
    minor, major = axis_lengths(moments, region.across, region.down)
    return {
        "Elongation": minor / major if major else 1.0,
        "MajorAxisLength": major,
        "MaximumDiameter": _diameter(region),
        "MeshSurface": surface,
        "MinorAxisLength": minor,
        "Perimeter": perimeter,
        "PerimeterSurfaceRatio": perimeter / surface,
        "PixelSurface": moments["m00"] * region.across * region.down,
        "Sphericity": 2 * math.sqrt(math.pi * surface) / perimeter,
    }


def axis_lengths(moments: dict[str, float], across: float = 1, down: float = 1) -> tuple[float, float]:
    """The minor and major axis of the ellipse with these moments."""
    xx, yy, xy = moments["mu20"] * across**2, moments["mu02"] * down**2, moments["mu11"] * across * down
    mean, half_gap = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    minor, major = (4 * math.sqrt(max(mean + gap, 0) / moments["m00"]) for gap in (-half_gap, half_gap))
    return minor, major


def _mesh(region: RegionOfInterest) -> tuple[float, float]:
    padded = cv2.copyMakeBorder(region.outline.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    pairs = padded[:, :-1] + 2 * padded[:, 1:]
    squares = cv2.calcHist([pairs[:-1] + 4 * pairs[1:]], [0], None, [16], [0, 16]).ravel()
    eighths, corners, level, upright = (squares @ _MESH).tolist()
    corner = math.hypot(region.across, region.down) / 2
    return (
        eighths / 8 * region.across * region.down,
        corners * corner + level * region.across + upright * region.down,
    )


def _diameter(region: RegionOfInterest) -> float:
    """Mesh vertices lie half a pixel from the pixels' centres, along a row or a column."""
    contours, _ = cv2.findContours(region.outline.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    x, y = cv2.convexHull(np.concatenate(contours)).reshape(-1, 2).T
    wide, high = abs(x[:, None] - x) * region.across, abs(y[:, None] - y) * region.down
    return math.sqrt(
        max(((wide + region.across) ** 2 + high**2).max(), (wide**2 + (high + region.down) ** 2).max())
    )
