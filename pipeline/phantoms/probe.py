"""Where the probe is held."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.anatomy import Plane
from pipeline.phantoms.neck import Neck
from pipeline.phantoms.nodule import LobeSide


@dataclass(frozen=True)
class Probe:
    """A linear probe whose middle touches the skin at x, z of the neck."""

    plane: Plane
    x_mm: float
    z_mm: float
    width_mm: float = 40.0
    depth_mm: float = 40.0

    def __post_init__(self) -> None:
        if self.plane is Plane.UNKNOWN:
            raise ValueError("a probe is held transverse or longitudinal")

    @property
    def side(self) -> LobeSide:
        return LobeSide.RIGHT if self.x_mm < 0 else LobeSide.LEFT

    def slid(self, along_mm: float = 0.0, *, through_mm: float = 0.0) -> "Probe":
        """Return the probe moved within its plane, or out of it."""
        dx, dz = (along_mm, through_mm) if self.plane is Plane.TRANSVERSE else (through_mm, along_mm)
        return replace(self, x_mm=self.x_mm + dx, z_mm=self.z_mm + dz)


def over_nodule(neck: Neck, index: int = 0, plane: Plane = Plane.TRANSVERSE) -> Probe:
    """Place the probe through a nodule's centre, where the nodule shows its full size."""
    nodule = neck.nodules[index]
    centre = neck.body(nodule).centre
    extent = nodule.width_mm if plane is Plane.TRANSVERSE else nodule.length_mm
    return Probe(plane, centre.x, centre.z, max(40.0, extent + 10), _depth_mm(neck, nodule.side))


def over_lobe(neck: Neck, side: LobeSide = LobeSide.RIGHT, plane: Plane = Plane.TRANSVERSE) -> Probe:
    """Place the probe over the middle of a lobe."""
    return Probe(plane, neck.lobe(side).centre.x, 0.0, depth_mm=_depth_mm(neck, side))


def clear_of_nodules(neck: Neck, rng: np.random.Generator) -> Probe:
    """Place a probe over a lobe where it sees no nodule: at the lobe's pole, if it has any."""
    side = LobeSide.RIGHT if rng.random() < 0.5 else LobeSide.LEFT
    if all(nodule.side is not side for nodule in neck.nodules) and rng.random() < 0.4:
        return over_lobe(neck, side, Plane.LONGITUDINAL).slid(
            rng.uniform(-6, 6), through_mm=rng.uniform(-3, 3)
        )
    reach = neck.nodules_reach_mm
    level = (reach + rng.uniform(0.5, 4.0 if reach else 12.0)) * (1 if rng.random() < 0.5 else -1)
    return over_lobe(neck, side).slid(rng.uniform(-4, 4), through_mm=level)


def sweep(probe: Probe, frames: int, travel_mm: float) -> list[Probe]:
    """Return probe positions in even steps out of the plane, with `probe` at their middle."""
    offsets = (np.arange(frames) - (frames - 1) / 2) * travel_mm / max(frames - 1, 1)
    return [probe.slid(through_mm=offset) for offset in offsets.tolist()]


def random_probe(neck: Neck, seed: int) -> Probe:
    """Place a probe of random size roughly over a nodule, or anywhere over a healthy gland."""
    rng = np.random.default_rng([seed, 6])
    plane = Plane.TRANSVERSE if rng.random() < 0.6 else Plane.LONGITUDINAL
    if neck.nodules:
        index = int(rng.integers(len(neck.nodules)))
        probe = over_nodule(neck, index, plane)
        reach = 0.15 * neck.nodules[index].width_mm
    else:
        probe = over_lobe(neck, LobeSide.RIGHT if rng.random() < 0.5 else LobeSide.LEFT, plane)
        reach = 16.0 if plane is Plane.TRANSVERSE else 4.0
    probe = probe.slid(rng.uniform(-9, 9), through_mm=rng.uniform(-reach, reach))
    return replace(probe, width_mm=rng.uniform(34, 52), depth_mm=probe.depth_mm + rng.uniform(-7, 8))


def _depth_mm(neck: Neck, side: LobeSide) -> float:
    """Return a scan depth that shows the whole lobe. Scanners offer depths in steps of 5 mm."""
    lobe = neck.lobe(side)
    return max(35.0, 5.0 * np.ceil((lobe.centre.y + lobe.radii.y + 7) / 5).item())
