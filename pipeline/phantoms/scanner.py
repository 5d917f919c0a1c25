"""Turns a painted section into B-mode pixels: attenuation, speckle and log compression."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.core.arrays import Pixels
from pipeline.phantoms.neck import Vector
from pipeline.phantoms.section import STEP_MM, CrossSection, Field, blurred, centres, resized

FOCUS_MM = 1.0
"""How wide a punctate focus looks."""
_FOCUS_DB = 16.0
_NEPER = float(np.log(10) / 20)


@dataclass(frozen=True)
class Scanner:
    """The settings of a simulated scanner."""

    gland_grey: float = 100.0
    """The gain, as the grey level that it gives the gland."""
    range_db: float = 40.0
    fade_db_per_mm: float = 0.15
    """The attenuation that time-gain compensation leaves."""
    axial_mm: float = 0.08
    """Standard deviations of the point-spread function."""
    lateral_mm: float = 0.22
    smoothing: float = 0.55
    """From 0, raw speckle, to 1, none: what compounding and speckle filters do."""
    noise_db: float = -27.0


def random_scanner(seed: int) -> Scanner:
    uniform = np.random.default_rng([seed, 8]).uniform
    sharpness = uniform(0.85, 1.5)
    return Scanner(
        gland_grey=uniform(70, 125),
        range_db=uniform(32, 48),
        fade_db_per_mm=uniform(0.05, 0.3),
        axial_mm=0.08 * sharpness,
        lateral_mm=uniform(0.17, 0.3) * sharpness,
        smoothing=uniform(0.38, 0.78),
        noise_db=uniform(-30, -19),
    )


def render_b_mode(
    section: CrossSection, foci: Sequence[Vector], scanner: Scanner, shape: tuple[int, int], seed: int
) -> Pixels:
    """Render a section as B-mode pixels. `seed` decides the speckle."""
    probe = section.probe
    across, down = probe.width_mm / shape[1], probe.depth_mm / shape[0]
    reaching = _transmission(section, scanner)
    echo = np.exp(_NEPER * (section.echo + reaching)) + np.float32(np.exp(_NEPER * scanner.noise_db))
    # Side lobes smear a faint haze into dark places.
    echo = blurred(echo, scanner.lateral_mm / STEP_MM, 0.3) + 0.07 * blurred(echo, 7, 1.5)
    amplitude = resized(echo, shape)
    rng = np.random.default_rng([seed, 9, section.seed])
    envelope = _envelope(amplitude, scanner.lateral_mm / across, scanner.axial_mm / down, rng)
    envelope += scanner.smoothing * (amplitude - envelope)
    x, y = centres(shape[1], probe.width_mm), centres(shape[0], probe.depth_mm)
    for focus in foci:
        envelope += np.outer(np.exp(_NEPER * _FOCUS_DB) * _spot(y - focus.y), _spot(x - focus.x))
    above_gland = np.log(envelope + 1e-4) * (255 / scanner.range_db / _NEPER)
    # Grey maps have a toe: weak echoes fade into black instead of being cut off.
    grey = scanner.gland_grey + above_gland
    grey = (grey + np.sqrt(grey * grey + 1800)) / 2
    return np.asarray(np.minimum(grey, 255), np.uint8)


def _transmission(section: CrossSection, scanner: Scanner) -> Field:
    """Decibels gained or lost on the way to each point: shadows, and enhancement behind fluid."""
    lost = np.minimum(np.cumsum(section.loss, axis=0) * STEP_MM, 24)
    fade = scanner.fade_db_per_mm * (section.y - 15) + 0.016 * np.square(np.maximum(section.y - 22, 0))
    contact = 0.8 * section.noise(13, 5, 200)
    gain: Field = contact - blurred(np.maximum(lost, -6), 1.6, 0.5) - fade
    return gain


def _envelope(amplitude: Field, across: float, down: float, rng: np.random.Generator) -> Field:
    """A scatterer of random phase in every pixel, summed under the point-spread function."""
    scatterers = rng.standard_normal((2, *amplitude.shape), np.float32) * amplitude
    kernels = [cv2.getGaussianKernel(2 * int(3 * sigma + 1) + 1, sigma) for sigma in (across, down)]
    lateral, axial = (kernel / np.linalg.norm(kernel) for kernel in kernels)
    real, imaginary = (cv2.sepFilter2D(part, -1, lateral, axial) for part in scatterers)
    rayleigh_mean = float(np.sqrt(np.pi / 2))
    return np.asarray(np.sqrt(real * real + imaginary * imaginary) / rayleigh_mean, np.float32)


def _spot(offset_mm: Field) -> Field:
    """Narrow in amplitude, because log compression widens it to about `FOCUS_MM` on the screen."""
    spot: Field = np.exp(-np.minimum(np.square(offset_mm / (0.36 * FOCUS_MM)), 30))
    return spot
