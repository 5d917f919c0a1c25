"""One captured screen, and its ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipeline.core.anatomy import Plane
from pipeline.core.arrays import Mask, Pixels
from pipeline.dicom.header import Region, RegionKind
from pipeline.phantoms.graphics import ScreenGraphics
from pipeline.phantoms.neck import Neck
from pipeline.phantoms.probe import Probe
from pipeline.phantoms.scanner import Scanner
from pipeline.phantoms.screen import WHITE, ScreenStyle
from pipeline.phantoms.tissue import PhantomScan, scan


@dataclass(frozen=True)
class NoduleTruth:
    """One nodule as one pane cuts it."""

    nodule: int
    """Its index in the neck."""
    pane: int
    plane: Plane
    mask: Mask
    width_mm: float
    height_mm: float
    largest_mm: float


@dataclass(frozen=True)
class PhantomFrame:
    """A rendered frame and its ground truth. Masks and coordinates are those of the whole screen."""

    pixels: Pixels
    tissue: Pixels
    """The grey scan before anything was drawn on it."""
    panes: tuple[Region, ...]
    planes: tuple[Plane, ...]
    flow_boxes: tuple[Region, ...]
    nodules: tuple[NoduleTruth, ...]
    gland: Mask
    marks: Mask
    foci: tuple[tuple[int, int], ...]
    """x, y of the punctate foci."""


def capture(
    neck: Neck,
    probes: Probe | Sequence[Probe],
    screen: ScreenStyle | None = None,
    *,
    seed: int = 0,
    scanner: Scanner | None = None,
) -> PhantomFrame:
    """Render a screen with a pane for each probe.

    `seed` decides the speckle. The scanner follows from the neck's seed unless it is given.
    """
    screen = screen or ScreenStyle()
    probes = [probes] if isinstance(probes, Probe) else probes
    panes = screen.panes(probes)
    bare = scan_screen(neck, probes, panes, (screen.rows, screen.columns), seed=seed, scanner=scanner)
    flow_boxes = tuple(_flow_box(pane) for pane in panes if screen.doppler)
    pixels, marks = _display(bare.tissue, screen, panes, flow_boxes, bare.nodules, seed)
    return replace(bare, pixels=pixels, flow_boxes=flow_boxes, marks=marks)


def scan_screen(
    neck: Neck,
    probes: Sequence[Probe],
    panes: Sequence[Region],
    shape: tuple[int, int],
    *,
    seed: int,
    scanner: Scanner | None = None,
) -> PhantomFrame:
    """Return a frame with a scan in each pane, and nothing drawn on it."""
    tissue = np.zeros(shape, np.uint8)
    gland = np.zeros(tissue.shape, bool)
    nodules: list[NoduleTruth] = []
    foci: list[tuple[int, int]] = []
    for index, (probe, pane) in enumerate(zip(probes, panes, strict=True)):
        view = _scan_pane(neck, probe, pane, seed * len(panes) + index, scanner)
        window = np.s_[pane.top : pane.bottom, pane.left : pane.right]
        tissue[window], gland[window] = view.pixels, view.gland
        foci += [(pane.left + x, pane.top + y) for x, y in view.foci]
        for nodule, cut in view.nodules.items():
            mask = np.zeros_like(gland)
            mask[window] = cut
            nodules.append(NoduleTruth(nodule, index, probe.plane, mask, *_extents(cut, view.mm_per_pixel)))
    planes, marks = tuple(probe.plane for probe in probes), np.zeros_like(gland)
    return PhantomFrame(tissue, tissue, tuple(panes), planes, (), tuple(nodules), gland, marks, tuple(foci))


def _scan_pane(neck: Neck, probe: Probe, pane: Region, seed: int, scanner: Scanner | None) -> PhantomScan:
    """Scan a field that is trimmed to whole pixels, so that the pane's scale is exact."""
    rows, columns = pane.bottom - pane.top, pane.right - pane.left
    if pane.mm_per_pixel:
        probe = replace(probe, width_mm=columns * pane.mm_per_pixel[0], depth_mm=rows * pane.mm_per_pixel[1])
    return scan(neck, probe, rows, columns, seed=seed, scanner=scanner)


def _extents(mask: Mask, mm_per_pixel: tuple[float, float]) -> tuple[float, float, float]:
    points = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))).reshape(-1, 2) * mm_per_pixel
    width, height = (np.ptp(points, axis=0) + mm_per_pixel).tolist()
    longest_chord = float(np.linalg.norm(points[:, np.newaxis] - points, axis=2).max())
    return width, height, max(width, height, longest_chord)


def _flow_box(pane: Region) -> Region:
    across, down = (pane.right - pane.left) // 6, (pane.bottom - pane.top) // 6
    box = pane.left + across, pane.top + down, pane.right - across, pane.bottom - down
    return Region(RegionKind.COLOUR_FLOW, *box, pane.mm_per_pixel)


def _display(
    tissue: Pixels,
    screen: ScreenStyle,
    panes: Sequence[Region],
    flow_boxes: Sequence[Region],
    nodules: Sequence[NoduleTruth],
    seed: int,
) -> tuple[Pixels, Mask]:
    palette = np.rint(np.outer(np.arange(256), screen.tint or WHITE) / 255).astype(np.uint8)
    pixels = palette.take(tissue, axis=0)
    graphics = ScreenGraphics(pixels, screen)
    for box in flow_boxes:
        graphics.doppler(box, seed)
    if screen.calipers:
        for nodule in nodules:
            graphics.calipers(nodule.mask, screen.calipers)
    graphics.surround(panes)
    is_grey = not screen.tint and not screen.doppler and screen.calipers in {None, WHITE}
    return pixels[..., 0].copy() if is_grey else pixels, graphics.marks
