"""The bare scan, with no screen around it. Needs NumPy and OpenCV only."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.phantoms.anatomy import Anatomy
from pipeline.phantoms.lesion import Lesion
from pipeline.phantoms.neck import Neck, Vector, random_neck
from pipeline.phantoms.probe import Probe, random_probe
from pipeline.phantoms.scanner import Scanner, random_scanner, render_b_mode
from pipeline.phantoms.section import CrossSection, resized


@dataclass(frozen=True)
class PhantomScan:
    """The pixels of one pane, and their ground truth."""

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
) -> PhantomScan:
    """Simulate a scan whose field fills the pixels. `seed` decides the speckle and nothing else."""
    shape = rows, columns
    section = CrossSection(probe, neck.seed)
    gland = resized(Anatomy(neck, section).paint(), shape) < 0
    nodules: dict[int, Mask] = {}
    foci: list[Vector] = []
    for index, nodule in enumerate(neck.nodules):
        lesion = Lesion(nodule, neck.body(nodule), section)
        if lesion.is_cut() and (mask := resized(lesion.paint(), shape) < 0).any():
            nodules[index] = mask
            gland |= mask
            foci += [focus for focus in lesion.punctate_foci() if 0 <= focus.x < probe.width_mm]
    pixels = render_b_mode(section, foci, scanner or random_scanner(neck.seed), shape, seed)
    across, down = probe.width_mm / columns, probe.depth_mm / rows
    spots = tuple((int(focus.x / across), int(focus.y / down)) for focus in foci if focus.y < probe.depth_mm)
    return PhantomScan(pixels, nodules, gland, spots, (across, down))


def random_scan(seed: int, rows: int, columns: int, *, nodules: int = 1) -> PhantomScan:
    """Simulate a scan of a random neck, scanner and probe. Of several nodules, at least one is in view."""
    neck = random_neck(seed, nodules)
    return scan(neck, random_probe(neck, seed), rows, columns, seed=seed)
