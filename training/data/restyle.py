"""Appearance augmentation that imitates other scanners and settings.

Healthy frames and nodules seldom come from the same machine. Every example, with or without a nodule, gets a
random appearance, so that the network cannot use the scanner as a shortcut.
"""

from typing import cast

import cv2
import numpy as np

from pipeline.core.arrays import Floats, Pixels
from pipeline.views.marks import paint_over
from pipeline.views.strokes import dilated

LEVELS = np.arange(256, dtype=np.float32) / 255


def restyle(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Randomly change speckle, sharpness, gain and the grey map."""
    if rng.random() < 0.25:
        return pixels
    if rng.random() < 0.4:
        pixels = _reduce_speckle(pixels, rng)
    image = pixels.astype(np.float32)
    if rng.random() < 0.45:
        image *= _speckle(image, rng)
    if rng.random() < 0.2:
        image += rng.uniform(0.2, 1.0) * (image - cv2.GaussianBlur(image, (0, 0), rng.uniform(1, 2.5)))
    if rng.random() < 0.7:
        image *= _gain(image.shape, rng)
    return cast(Pixels, cv2.LUT(np.clip(image, 0, 255).astype(np.uint8), _grey_map(pixels, rng)))


def _reduce_speckle(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    if rng.random() < 0.35:
        pixels = cast(Pixels, cv2.medianBlur(pixels, int(rng.choice((3, 5)))))
    across = rng.uniform(0.5, 2.2)
    return cast(Pixels, cv2.GaussianBlur(pixels, (0, 0), across, sigmaY=across * rng.uniform(0.4, 1)))


def _speckle(image: Floats, rng: np.random.Generator) -> Floats:
    """Return noise that raises the speckle to a random strength. Grains are wider than they are deep."""
    present = np.abs(image - cv2.blur(image, (9, 9))).mean() / (image.mean() + 1)
    strength = np.sqrt(max(rng.uniform(0.05, 0.25) ** 2 - present**2, 0.001))
    depth = rng.uniform(1.3, 3)
    cells = round(image.shape[0] / depth), round(image.shape[1] / (depth * rng.uniform(1.2, 3)))
    return cast(Floats, 1 + np.float32(strength) * smooth_noise(rng, cells, image.shape))


def _gain(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Return a random time gain compensation, sometimes with an acoustic shadow."""
    by_depth = np.exp(0.17 * smooth_noise(rng, (4, 1), (shape[0], 1)))
    by_side = np.exp(0.08 * smooth_noise(rng, (1, 5), (1, shape[1])))
    gain = by_depth * by_side
    if rng.random() < 0.2:
        beam = np.exp(-(((np.linspace(0, 1, shape[1]) - rng.random()) / rng.uniform(0.02, 0.09)) ** 2))
        below = np.clip((np.linspace(0, 1, shape[0]) - rng.uniform(-0.2, 0.6)) * 8, 0, 1)
        gain *= 1 - np.outer(below, rng.uniform(0.3, 0.7) * beam).astype(np.float32)
    return cast(Floats, gain)


def _grey_map(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Return a rising lookup table that replaces the source's black level and brightness with random ones."""
    curve = LEVELS
    if rng.random() < 0.7:
        dark, bright = np.percentile(pixels[::8, ::8], (3, 99)) / 255
        curve = np.clip((LEVELS - dark) / max(bright - dark, 0.2) * 0.85, 0, 1)
    curve = curve ** np.exp(rng.uniform(-0.4, 0.45))
    curve = curve + rng.uniform(-0.3, 0.6) * (curve * curve * (3 - 2 * curve) - curve)
    black = rng.uniform(-0.06, 0.14)
    curve = black + curve * (rng.uniform(0.7, 1.15) - black)
    return cast(Pixels, (np.clip(curve, 0, 1) * 255).astype(np.uint8))


def with_calipers(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Add calipers at a random place, so that the network does not take them as a sign of a nodule.

    Most are then inpainted, as real calipers are.
    """
    rows, columns = pixels.shape
    centre = rng.uniform((0.15, 0.15), (0.85, 0.55)) * (columns, rows)
    radius, size = rng.uniform(0.03, 0.16) * columns, int(rng.integers(5, 10))
    ink = np.zeros_like(pixels)
    kind = (cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS)[rng.integers(2)]
    for turn, angle in enumerate(
        rng.normal(0, 0.3) + np.pi * np.array([0, 1, 0.5, 1.5])[: rng.choice((2, 4))]
    ):
        x, y = (centre + radius * np.array([np.cos(angle), 0.8 * np.sin(angle)])).astype(int).tolist()
        cv2.drawMarker(ink, (x, y), (255,), kind, size)
        if turn % 2:
            cv2.putText(ink, str(turn // 2 + 1), (x - 2 * size, y - 2), cv2.FONT_HERSHEY_PLAIN, 0.6, (255,))
    if rng.random() < 0.3:
        return np.maximum(pixels, (ink * rng.uniform(0.65, 1)).astype(np.uint8))
    return paint_over(pixels, dilated(ink > 0, 3, 3))


def smooth_noise(rng: np.random.Generator, cells: tuple[int, int], shape: tuple[int, ...]) -> np.ndarray:
    """Return smooth unit noise that varies over a grid of `cells` (rows, columns)."""
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
