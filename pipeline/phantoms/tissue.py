"""The bare scan, with no screen around it. Needs NumPy and OpenCV only."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.phantoms.anatomy import Anatomy
from pipeline.phantoms.lesion import Lesion
from pipeline.phantoms.neck import Neck, Vector, random_neck
from pipeline.phantoms.probe import Probe, random_probe
from pipeline.phantoms.scanner import Scanner, insonate, random_scanner
from pipeline.phantoms.section import Section, resized


@dataclass(frozen=True)
class Scan:
    pixels: Pixels
    nodules: dict[int, Mask]
    """Those in view, by their index in the neck."""
    gland: Mask
    """With its nodules."""
    foci: tuple[tuple[int, int], ...]
    """x, y of the punctate foci."""
    mm_per_pixel: tuple[float, float]
    """Across and down."""

    @property
    def nodule_mask(self) -> Mask:
        return reduce(np.logical_or, self.nodules.values(), np.zeros_like(self.gland))


def scan(
    neck: Neck, probe: Probe, rows: int, columns: int, *, seed: int = 0, scanner: Scanner | None = None
) -> Scan:
    """The probe's field, stretched to fill the pixels. `seed` decides the speckle and nothing else."""
    shape = rows, columns
    section = Section(probe, neck.seed)
    gland = resized(Anatomy(neck, section).paint(), shape) < 0
    nodules: dict[int, Mask] = {}
    foci: list[Vector] = []
    for index, nodule in enumerate(neck.nodules):
        lesion = Lesion(nodule, neck.body(nodule), section)
        if lesion.is_cut() and (mask := resized(lesion.paint(), shape) < 0).any():
            nodules[index] = mask
            gland |= mask
            foci += [focus for focus in lesion.punctate_foci() if 0 <= focus.x < probe.width_mm]
    pixels = insonate(section, foci, scanner or random_scanner(neck.seed), shape, seed)
    across, down = probe.width_mm / columns, probe.depth_mm / rows
    spots = tuple((int(focus.x / across), int(focus.y / down)) for focus in foci if focus.y < probe.depth_mm)
    return Scan(pixels, nodules, gland, spots, (across, down))


def random_scan(seed: int, rows: int, columns: int, *, nodules: int = 1) -> Scan:
    """A new neck, scanner and probe position for every seed. Of several nodules, one at least is in view."""
    neck = random_neck(seed, nodules)
    return scan(neck, random_probe(neck, seed), rows, columns, seed=seed)
