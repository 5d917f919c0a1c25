"""The slice of neck under the probe, as a coarse grid that organs are painted on."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.anatomy import Plane
from pipeline.phantoms.neck import Ellipsoid, Vector
from pipeline.phantoms.probe import Probe

Field: TypeAlias = NDArray[np.floating[Any]]

STEP_MM = 0.3
_NOISE_SLAB_MM = 7.0


class CrossSection:
    """The tissue in the probe's plane, as two grids.

    `echo` is in decibels above the gland's, and `loss` in decibels per millimetre beyond soft tissue's.
    """

    def __init__(self, probe: Probe, seed: int) -> None:
        self.probe = probe
        self.seed = seed
        self.shape = round(probe.depth_mm / STEP_MM), round(probe.width_mm / STEP_MM)
        self.transverse = probe.plane is Plane.TRANSVERSE
        along = centres(self.shape[1], probe.width_mm)[np.newaxis] - probe.width_mm / 2
        self.x: Field = probe.x_mm + (along if self.transverse else 0 * along)
        self.z: Field = probe.z_mm + (0 * along if self.transverse else along)
        self.y: Field = centres(self.shape[0], probe.depth_mm)[:, np.newaxis]
        self.echo: Field = np.zeros(self.shape, np.float32)
        self.loss: Field = np.zeros(self.shape, np.float32)

    def noise(self, key: int, along_mm: float, down_mm: float) -> Field:
        """A smooth field of about unit variance that changes gradually as the probe sweeps."""
        through = self.probe.z_mm if self.transverse else self.probe.x_mm
        slab, part = divmod(through / _NOISE_SLAB_MM + 1000, 1)
        knots = int(self.probe.depth_mm / down_mm) + 2, int(self.probe.width_mm / along_mm) + 2
        near, far = (
            np.random.default_rng([self.seed, key, self.transverse, int(index)]).standard_normal(knots, "f")
            for index in (slab, slab + 1)
        )
        blend = np.cos(part * np.pi / 2) * near + np.sin(part * np.pi / 2) * far
        return resized(blend.astype(np.float32), self.shape, cv2.INTER_CUBIC)

    def locate(self, point: Vector) -> Vector:
        """Return a point's millimetres from the scan's left edge, from its top, and out of its plane."""
        dx, dz = point.x - self.probe.x_mm, point.z - self.probe.z_mm
        along, through = (dx, dz) if self.transverse else (dz, dx)
        return Vector(along + self.probe.width_mm / 2, point.y, through)

    def fill(self, distance: Field, echo: Field | float, loss: float = 0.0, soft_mm: float = 0.4) -> None:
        """Paints over whatever lies where `distance` is negative."""
        cover = inside(distance, soft_mm)
        self.echo += cover * (echo - self.echo)
        self.loss += cover * (loss - self.loss)

    def interface(self, distance: Field, echo: Field | float, thick_mm: float = 0.45) -> None:
        """Paint a boundary. Like a mirror, it is bright only where it faces the probe."""
        self.echo += band(distance, thick_mm) * facing(distance) * (echo - self.echo)


def centres(count: int, extent_mm: float) -> Field:
    """Return the positions of the centres of `count` equal cells."""
    return (np.arange(count, dtype=np.float32) + 0.5) * np.float32(extent_mm / count)


def resized(field: Field, shape: tuple[int, int], interpolation: int = cv2.INTER_LINEAR) -> Field:
    return np.asarray(cv2.resize(field, shape[::-1], interpolation=interpolation), np.float32)


def blurred(field: Field, across: float, down: float) -> Field:
    return np.asarray(cv2.GaussianBlur(field, (0, 0), sigmaX=across, sigmaY=down), np.float32)


def distance_to(body: Ellipsoid, x: Field, y: Field, z: Field) -> Field:
    """Roughly the signed distance to the surface, negative inside."""
    (cx, cy, cz), (rx, ry, rz) = body
    reach: Field = np.sqrt(((x - cx) / rx) ** 2 + ((z - cz) / rz) ** 2 + ((y - cy) / ry) ** 2)
    return (reach - 1) * min(body.radii)


def inside(distance: Field, soft_mm: float) -> Field:
    """Return 1 inside a surface and 0 outside it, with a soft edge."""
    return np.clip(0.5 - distance / soft_mm, 0, 1)


def band(distance: Field, thick_mm: float) -> Field:
    """Return 1 on a surface, falling to 0 away from it."""
    nearness: Field = 1 / (1 + np.square(np.square(distance / thick_mm)))
    return nearness


def facing(distance: Field) -> Field:
    """The squared cosine between a surface's normal and the beam."""
    down, across = (np.square(cv2.Sobel(distance, -1, dx, 1 - dx, ksize=1)) for dx in (0, 1))
    return np.asarray(down / (down + across + 1e-6), np.float32)
