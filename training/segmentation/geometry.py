"""Geometric augmentation: other probe positions, zoom levels and scan shapes."""

from typing import cast

import cv2
import numpy as np

from pipeline.core.arrays import Pixels
from training.data.restyle import smooth_noise
from training.segmentation.scenes import Scene

GRID = 12


def reframe(scene: Scene, shape: tuple[int, int], rng: np.random.Generator) -> Scene:
    """Zoom, shift, tilt, flip and bend the scene into `shape`, keeping most of a nodule in sight."""
    rows, columns = scene.pixels.shape
    left, top, width, height = cv2.boundingRect(scene.nodule)
    zoom = rng.uniform(0.86, 1.08) if rng.random() < 0.5 else rng.uniform(0.42, 1.2)
    across = _window(columns, zoom * rng.uniform(0.85, 1.15), left, width, rng)
    down = _window(rows, zoom * rng.uniform(0.85, 1.15), top, height, rng)
    if rng.random() < 0.6 and top + height < down[1]:
        down = (0.0, down[1])  # Most screens show the skin.

    y, x = np.meshgrid(*[(np.arange(GRID, dtype=np.float32) + 0.5) / GRID - 0.5] * 2, indexing="ij")
    bend = rng.uniform(0, 0.025)
    x = x * rng.choice((-1, 1)) + bend * smooth_noise(rng, (4, 4), x.shape)
    y = y + bend * smooth_noise(rng, (4, 4), y.shape) + rng.normal(0, 0.09) * x
    x = x + rng.normal(0, 0.04) * y
    maps = [
        _stretch(start + (unit + 0.5) * length - 0.5, shape)
        for unit, (start, length) in ((x, across), (y, down))
    ]
    fixed, _ = cv2.convertMaps(maps[0], maps[1], cv2.CV_16SC2, nninterpolation=True)
    border = cv2.BORDER_CONSTANT if rng.random() < 0.4 else cv2.BORDER_REFLECT
    return scene.with_layers(
        [
            cast(Pixels, cv2.remap(scene.pixels, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=border)),
            *(
                cast(Pixels, cv2.remap(mask, fixed, np.empty(0), cv2.INTER_NEAREST, borderMode=border))
                for mask in list(scene.layers)[1:]
            ),
        ]
    )


def _stretch(grid: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Interpolate between the cells' centres. Beyond them `resize` would repeat values, so extend first."""
    rows, columns = shape
    extended = np.pad(grid.astype(np.float32), 1, mode="reflect", reflect_type="odd")
    down, across = round(rows / GRID), round(columns / GRID)
    return cv2.resize(extended, (columns + 2 * across, rows + 2 * down))[down:-down, across:-across]


def _window(
    length: int, share: float, start: int, extent: int, rng: np.random.Generator
) -> tuple[float, float]:
    """Choose the start and length of a window on one axis that covers nearly all of start..start+extent."""
    size = max(length * share, extent * 0.95)
    low, high = sorted((0.0, length - size))
    if extent:
        low, high = max(low, start + 0.9 * extent - size), min(high, start + 0.1 * extent)
    return rng.uniform(min(low, high), max(low, high)), size


def as_trapezoid(scene: Scene, rng: np.random.Generator) -> Scene:
    """Mask a scene to the trapezoid of a linear probe whose outer beams are steered apart."""
    rows, columns = scene.pixels.shape
    inset = rng.uniform(0.06, 0.25) * columns
    corners = np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]], np.float32)
    narrowed = corners + np.array([[inset, 0], [-inset, 0], [0, 0], [0, 0]], np.float32)
    sector = cv2.fillConvexPoly(np.zeros_like(scene.pixels), narrowed.astype(np.int32), (1,))
    return scene.with_layers([np.multiply(layer, sector) for layer in scene.layers])


def as_fan(scene: Scene, rng: np.random.Generator) -> Scene:
    """Warp a scene to the fan of a sector or convex probe. No thyroid scan has this shape."""
    rows, columns = scene.pixels.shape
    half_angle, inner = rng.uniform(0.55, 0.85), rng.uniform(0, 0.3)
    apex = inner * np.cos(half_angle)
    y, x = np.meshgrid(
        np.linspace(apex, 1, rows, dtype=np.float32),
        np.linspace(-1, 1, columns, dtype=np.float32) * np.float32(np.sin(half_angle)),
        indexing="ij",
    )
    across = (np.arctan2(x, y) / half_angle + 1) * columns / 2
    down = (np.hypot(x, y) - inner) / (1 - inner) * rows
    pixels = cv2.remap(scene.pixels, across.astype(np.float32), down.astype(np.float32), cv2.INTER_LINEAR)
    return Scene(cast(Pixels, pixels), np.zeros_like(scene.nodule), is_neck=False)
