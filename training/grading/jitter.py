"""Outline augmentation that imitates another reader or the segmentation network."""

import math

import cv2
import numpy as np

from pipeline.core.arrays import Mask

POINTS = 96
HARMONICS = np.arange(6)
# Shares of the nodule's radius: how far the lowest harmonic moves the outline, and how far it is smoothed.
WOBBLE = 0.07
SMOOTHING = 0.2


def jitter(mask: Mask, generator: np.random.Generator) -> Mask:
    """Smooths the outline by a random amount, then moves it in and out in long waves."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=len).reshape(-1, 2) @ np.array([1, 1j])
    points = contour[np.arange(POINTS) * len(contour) // POINTS]
    frequencies = np.fft.fftfreq(POINTS, 1 / POINTS)
    # The first harmonics hold the best ellipse, which smoothing must not shrink.
    detail = np.maximum(abs(frequencies) - 1, 0) * generator.uniform(0, SMOOTHING)
    points = np.fft.ifft(np.fft.fft(points) * np.exp(-(detail**2) / 2))

    tangents = np.roll(points, -2) - np.roll(points, 2)
    normals = 1j * tangents / np.maximum(abs(tangents), 1e-6)
    angles = np.outer(np.arange(POINTS) * 2 * math.pi / POINTS, HARMONICS)
    amplitudes = generator.normal(0, WOBBLE / np.maximum(HARMONICS / 2, 1))
    waves = np.cos(angles + generator.uniform(0, 2 * math.pi, len(HARMONICS))) @ amplitudes
    points = points + normals * waves * math.sqrt(np.count_nonzero(mask) / math.pi)

    canvas = np.zeros(mask.shape, np.uint8)
    cv2.fillPoly(canvas, [np.stack([points.real, points.imag], 1).round().astype(np.int32)], 1)
    return canvas.astype(bool) if canvas.any() else mask
