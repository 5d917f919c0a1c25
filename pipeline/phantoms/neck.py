"""Where the organs of one synthetic neck lie.

All lengths are millimetres: x runs from the midline to the patient's left, y down from the skin, and z
from the middle of the gland towards the feet.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pipeline.core.descriptors import Margin
from pipeline.phantoms.nodule import LobeSide, PhantomNodule, random_nodule

MAX_NODULES = 6
_LEVELS_MM = {1: (0.0,), 2: (-10.0, 10.0), 3: (-15.0, 0.0, 15.0)}
_LARGEST_MM = {1: 30.0, 2: 17.0, 3: 12.0}


class Vector(NamedTuple):
    x: float
    y: float
    z: float


class Ellipsoid(NamedTuple):
    centre: Vector
    radii: Vector


@dataclass(frozen=True)
class Physique:
    """The tissue sizes and echoes that differ from one neck to the next."""

    skin_mm: float
    fat_mm: float
    muscle_mm: float
    isthmus_mm: float
    trachea_radius_mm: float
    carotid_radius_mm: float
    jugular_radius_mm: float
    muscle_db: float
    """Echoes are in decibels above the gland's."""
    fat_db: float
    fascia_db: float
    mottle_db: float

    @property
    def gland_depth_mm(self) -> float:
        return self.skin_mm + self.fat_mm + self.muscle_mm


@dataclass(frozen=True)
class Neck:
    """A healthy neck, unless it is given nodules; a nodule's identity is its index among them."""

    seed: int = 0
    nodules: tuple[PhantomNodule, ...] = ()
    lymph_node_side: LobeSide | None = None

    @cached_property
    def build(self) -> Physique:
        uniform = np.random.default_rng([self.seed, 2]).uniform
        return Physique(
            skin_mm=uniform(0.9, 1.7),
            fat_mm=uniform(1.0, 5.0),
            muscle_mm=uniform(2.0, 6.0),
            isthmus_mm=uniform(2.0, 5.0),
            trachea_radius_mm=uniform(7.0, 10.0),
            carotid_radius_mm=uniform(2.9, 4.3),
            jugular_radius_mm=uniform(1.2, 4.0),
            muscle_db=uniform(-13.0, -6.0),
            fat_db=uniform(-10.0, -2.0),
            fascia_db=uniform(4.0, 10.0),
            mottle_db=uniform(0.5, 1.4),
        )

    @property
    def nodules_reach_mm(self) -> float:
        """No nodule extends further than this from the middle of the gland, towards head or feet."""
        return max((abs(nodule.level_mm) + nodule.length_mm / 2 for nodule in self.nodules), default=0.0)

    def lobe(self, side: LobeSide) -> Ellipsoid:
        """Return a lobe's ellipsoid, enlarged to hold its nodules."""
        uniform = np.random.default_rng([self.seed, 3, side + 1]).uniform
        held = [nodule for nodule in self.nodules if nodule.side is side]
        radii = Vector(
            max([uniform(6.5, 10.5), *(nodule.width_mm / 2 + uniform(2, 4) for nodule in held)]),
            max([uniform(6.5, 10.5), *(nodule.height_mm / 2 + uniform(2, 4) for nodule in held)]),
            max(uniform(20, 28), self.nodules_reach_mm + 9),
        )
        across = side * (0.85 * self.build.trachea_radius_mm + radii.x)
        return Ellipsoid(Vector(across, self.build.gland_depth_mm + radii.y, 0.0), radii)

    def lymph_node(self, side: LobeSide) -> Ellipsoid:
        """Return the ellipsoid of a node beside the carotid and behind the jugular, below the gland."""
        lobe, build = self.lobe(side), self.build
        x = lobe.centre.x + side * (lobe.radii.x + 1.7 * build.carotid_radius_mm + 6)
        return Ellipsoid(Vector(x, lobe.centre.y + build.jugular_radius_mm + 2, 34.0), Vector(4.4, 3.1, 6.8))

    def body(self, nodule: PhantomNodule) -> Ellipsoid:
        """Return the ellipsoid of one of this neck's nodules."""
        lobe = self.lobe(nodule.side)
        radii = Vector(nodule.width_mm / 2, nodule.height_mm / 2, nodule.length_mm / 2)
        across, down = np.random.default_rng([nodule.seed, 4]).uniform(-0.45, 0.45, 2).tolist()
        x = lobe.centre.x + across * (lobe.radii.x - radii.x)
        y = lobe.centre.y + down * (lobe.radii.y - radii.y)
        if nodule.margin is Margin.EXTRATHYROIDAL:
            y = self.build.gland_depth_mm + radii.y - min(2.0, radii.y / 2)
        return Ellipsoid(Vector(x, y, nodule.level_mm), radii)


def random_neck(seed: int, nodules: int = 0) -> Neck:
    """Generate a neck with this many nodules, spread over both lobes so that none touch."""
    if not 0 <= nodules <= MAX_NODULES:
        raise ValueError(f"a neck holds 0 to {MAX_NODULES} nodules")
    rng = np.random.default_rng([seed, 5])
    first = LobeSide.RIGHT if rng.random() < 0.5 else LobeSide.LEFT
    placed = []
    for side, count in ((first, (nodules + 1) // 2), (LobeSide(-first), nodules // 2)):
        for level in _LEVELS_MM.get(count, ()):
            nodule = random_nodule(int(rng.integers(2**31)), largest_mm=_LARGEST_MM[count])
            placed.append(replace(nodule, side=side, level_mm=level))
    return Neck(seed, tuple(placed))
