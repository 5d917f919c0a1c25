"""Resizing, denoising and CLAHE: what a network sees, in training and in service."""

from typing import cast

import cv2

from pipeline.bundle.manifest import Enhancement
from pipeline.core.arrays import Pixels
from pipeline.views.blocks import block_means

CLAHE_TILES = (4, 4)


def enhance(pixels: Pixels, settings: Enhancement) -> Pixels:
    """Resize, denoise and equalise a network's input.

    Filtering after the resize gives every scanner's resolution the same treatment, at a fixed cost.
    """
    pixels = resize(pixels, settings.rows, settings.columns)
    if settings.denoise:
        pixels = hybrid_median(pixels)
    if settings.clahe_clip:
        pixels = cast(Pixels, cv2.createCLAHE(settings.clahe_clip, CLAHE_TILES).apply(pixels))
    return pixels


def resize(pixels: Pixels, rows: int, columns: int) -> Pixels:
    """Resize by averaging over areas, so that speckle does not alias."""
    down = max(1, round(pixels.shape[0] / rows))
    across = max(1, round(pixels.shape[1] / columns))
    fine = cv2.resize(pixels, (columns * across, rows * down), interpolation=cv2.INTER_LINEAR)
    return block_means(cast(Pixels, fine), down, across)


def hybrid_median(pixels: Pixels) -> Pixels:
    """Denoise with a 3 x 3 hybrid median filter, which keeps corners and thin lines.

    Each result is the median of the pixel, its + neighbourhood's median and its x neighbourhood's median.
    """
    p = cast(Pixels, cv2.copyMakeBorder(pixels, 1, 1, 1, 1, cv2.BORDER_REPLICATE))
    plus = _median_of_five(pixels, p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:])
    cross = _median_of_five(pixels, p[:-2, :-2], p[:-2, 2:], p[2:, :-2], p[2:, 2:])
    return _median_of_three(pixels, plus, cross)


def _median_of_three(a: Pixels, b: Pixels, c: Pixels) -> Pixels:
    return cast(Pixels, cv2.max(cv2.min(a, b), cv2.min(cv2.max(a, b), c)))


def _median_of_five(a: Pixels, b: Pixels, c: Pixels, d: Pixels, e: Pixels) -> Pixels:
    # The least and the greatest of any four values cannot be the median of five.
    low = cast(Pixels, cv2.max(cv2.min(b, c), cv2.min(d, e)))
    high = cast(Pixels, cv2.min(cv2.max(b, c), cv2.max(d, e)))
    return _median_of_three(a, low, high)
