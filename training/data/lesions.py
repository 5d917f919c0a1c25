"""Simulates fluid and calcifications in real images, because public sets label too few of them."""

from typing import cast

import cv2
import numpy as np

from pipeline.core.arrays import Floats, Mask, Pixels
from training.data.restyle import smooth_noise


def with_fluid(pixels: Pixels, fluid: Mask, rng: np.random.Generator) -> Pixels:
    """Make the inside of a mask anechoic, usually with posterior acoustic enhancement."""
    _, _, width, height = cv2.boundingRect(fluid.view(np.uint8))
    image = pixels.astype(np.float32)
    if rng.random() < 0.8:
        image *= 1 + rng.uniform(0.1, 0.6) * _behind(fluid, fade=rng.uniform(0.8, 3) * height)
    black = min(float(np.percentile(pixels[::4, ::4], 1)), 14) * rng.uniform(0.3, 1) + rng.uniform(0, 9)
    clutter = rng.uniform(0, 0.08) * pixels + rng.uniform(0, 3) * _grain(pixels.shape, rng)
    alpha = _soft(fluid, rng.uniform(0.5, 1.2 + 0.012 * width))
    return _clipped(image * (1 - alpha) + (black + clutter) * alpha)


def with_punctate_foci(
    pixels: Pixels, nodule: Mask, pixels_per_mm: float, rng: np.random.Generator
) -> Pixels:
    """Add punctate echogenic foci: bright specks of at most 1 mm, with no shadow."""
    places = np.argwhere(_depth_inside(nodule) > 0.2)
    specks = np.zeros(pixels.shape, np.float32)
    for row, column in rng.choice(places, rng.integers(2, 14)):
        specks[row, column] = rng.uniform(0.55, 1)
    down = rng.uniform(0.05, 0.12) * pixels_per_mm + 0.25
    across = down * rng.uniform(1.1, 1.8)
    specks = cast(Floats, cv2.GaussianBlur(specks, (0, 0), across, sigmaY=down))
    return _clipped(pixels + specks * (2 * np.pi * down * across * rng.uniform(60, 170)))


def with_macrocalcification(
    pixels: Pixels, nodule: Mask, pixels_per_mm: float, rng: np.random.Generator
) -> Pixels:
    """Add a macrocalcification: a coarse, bright arc with an acoustic shadow."""
    _, _, width, _ = cv2.boundingRect(nodule.view(np.uint8))
    row, column = rng.choice(np.argwhere(_depth_inside(nodule) > 0.5)).tolist()
    radius = max(width * rng.uniform(0.09, 0.27), 0.7 * pixels_per_mm)
    cap = np.zeros(pixels.shape, np.uint8)
    axes = round(radius), round(radius * rng.uniform(0.2, 0.7))
    thickness = max(2, round(rng.uniform(0.25, 0.6) * pixels_per_mm))
    cv2.ellipse(cap, (column, row), axes, rng.uniform(-25, 25), 195, 345, (1,), thickness)
    return _calcified(pixels, cap.view(np.bool_), rng.uniform(0.35, 0.85), rng)


def with_rim(pixels: Pixels, nodule: Mask, pixels_per_mm: float, rng: np.random.Generator) -> Pixels:
    """Add a rim calcification along the margin that faces the probe, with an acoustic shadow."""
    _, top, _, height = cv2.boundingRect(nodule.view(np.uint8))
    distance = cv2.distanceTransform(nodule.view(np.uint8), cv2.DIST_L2, 3)
    shell = nodule & (distance <= max(2, rng.uniform(0.2, 0.45) * pixels_per_mm))
    shell[top + round(height * rng.uniform(0.4, 1.1)) :] = False
    shell &= smooth_noise(rng, (8, 8), pixels.shape) > rng.uniform(-2.5, -0.6)
    return _calcified(pixels, shell, rng.uniform(0.2, 0.8), rng)


def _calcified(pixels: Pixels, calcium: Mask, shadow: float, rng: np.random.Generator) -> Pixels:
    image = pixels * (1 - shadow * _behind(calcium, fade=len(pixels)))
    alpha = _soft(calcium, rng.uniform(0.7, 1.4))
    echo = rng.uniform(125, 240) * (1 + 0.25 * _grain(pixels.shape, rng))
    return _clipped(image * (1 - alpha) + echo * alpha)


def _behind(mask: Mask, fade: float) -> Floats:
    """Return a map that is 1 just below the mask along the beam, and decays with depth."""
    rows = np.cumsum(np.maximum.accumulate(mask, axis=0) & ~mask, axis=0, dtype=np.float32)
    return cast(Floats, cv2.blur(np.exp(-rows / np.float32(fade)) * (rows > 0), (7, 5)))


def _depth_inside(mask: Mask) -> Floats:
    """Return the distance from the margin, scaled so that the innermost point is 1."""
    distance = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return cast(Floats, distance / distance.max())


def _soft(mask: Mask, sigma: float) -> Floats:
    return cast(Floats, cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma))


def _grain(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    return smooth_noise(rng, (shape[0] // 2 + 1, shape[1] // 4 + 1), shape)


def _clipped(image: np.ndarray) -> Pixels:
    return cast(Pixels, np.clip(image, 0, 255).astype(np.uint8))
