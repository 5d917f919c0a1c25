"""The margin unrolled: lines across the outline, side by side."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Floats, Mask, Pixels
from pipeline.features.histogram import Doubles, histogram

COUNT = 128
INWARD, OUTWARD = 16, 26

_OFFSETS = np.arange(-INWARD, OUTWARD + 1, dtype=np.float32)
_HARMONICS = np.fft.fftfreq(COUNT, 1 / COUNT)
# The derivative of the outline's broad course: normals must not swing with every pixel.
_TANGENT = 1j * _HARMONICS * np.exp(-((_HARMONICS / 8) ** 2))


@dataclass(frozen=True)
class Rays:
    """Grey profiles along the normals of an outline."""

    points: NDArray[np.complex128]
    """Where each ray crosses the outline, as x + iy, evenly spaced along it."""
    pixels: Pixels
    """A row for each ray, from `INWARD` pixels inside the outline to `OUTWARD` outside."""
    seen: Mask
    """False on marks and beyond the view."""

    def surroundings(self, black: int) -> Doubles:
        """The histogram of the tissue outside, leaving room for a halo and for too tight an outline."""
        ring = span(8, OUTWARD)
        return histogram(self.pixels[:, ring], self.seen[:, ring] & (self.pixels[:, ring] > black))


def span(first: int, last: int) -> slice:
    """The columns of the rays between two distances from the outline; inside is negative."""
    return slice(INWARD + first, INWARD + last + 1)


def cast_rays(pixels: Pixels, clear: Mask, contour: Floats) -> Rays:
    """Sample the pixels along evenly spaced normals of the contour."""
    points = _evenly_spaced(contour)
    # OpenCV runs anticlockwise on the screen, so a quarter turn of the tangent points outwards.
    normals = np.exp(1j * np.angle(1j * np.fft.ifft(np.fft.fft(points) * _TANGENT))).astype(np.complex64)
    places = points.astype(np.complex64)[:, None] + normals[:, None] * _OFFSETS
    x, y = places.real.copy(), places.imag.copy()
    return Rays(
        points,
        cast(Pixels, cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)),
        cv2.remap(clear.view(np.uint8), x, y, cv2.INTER_NEAREST).view(np.bool_),
    )


def _evenly_spaced(contour: Floats) -> NDArray[np.complex128]:
    corners = contour.view(np.complex64).ravel()
    closed = np.concatenate([corners[-1:], corners])
    along = np.concatenate([[0], abs(closed[1:] - closed[:-1]).cumsum()])
    return np.asarray(np.interp(np.arange(COUNT) * (along[-1] / COUNT), along, closed), np.complex128)
