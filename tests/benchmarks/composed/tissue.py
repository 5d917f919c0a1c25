"""Real tissue, cut from its screen and given a scale."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipeline.annotations.crosses import find_crosses
from pipeline.views.marks import find_marks
from training.data.folds import TEST_FOLD, assign_folds
from training.data.sets import read_samples
from training.data.tn5000 import read_tn5000

HEALTHY_WIDTH_MM = 46.0
SPLIT_PANE_MM = 28.0


@dataclass(frozen=True)
class Tissue:
    """A scan, with the two chords that a sonographer would measure. Lengths are in millimetres."""

    source: str
    pixels: np.ndarray
    size: np.ndarray
    """Width and depth."""
    chords: np.ndarray | None = None
    """The ends of the chord across and of the chord down, as x, y."""

    @property
    def extents(self):
        return np.linalg.norm(self.chords[:, 1] - self.chords[:, 0], axis=1)

    def scaled(self, across, down):
        return replace(self, size=self.size * (across, down), chords=self.chords * (across, down))

    def mirrored(self):
        """Return a mirror image, a little darker and with its first millimetre cut off."""
        rows = round(len(self.pixels) / self.size[1])
        cut = rows * self.size[1] / len(self.pixels)
        across, down = self.chords * (-1, 1) + (self.size[0], -cut)
        pixels = cv2.convertScaleAbs(self.pixels[rows:, ::-1], alpha=0.9)
        return Tissue(self.source, pixels, self.size - (0, cut), np.array([across[::-1], down]))

    def to_depth(self, depth_mm):
        """Crop the bottom, or extend it with black."""
        rows = round(depth_mm * len(self.pixels) / self.size[1])
        pixels = np.pad(self.pixels[:rows], ((0, max(rows - len(self.pixels), 0)), (0, 0)))
        return replace(self, pixels=pixels, size=self.size * (1, rows / len(self.pixels)))

    def narrowed(self, width_mm):
        """Crop to a width around the chords, or as little more as they need."""
        per_mm = self.pixels.shape[1] / self.size[0]
        width = min(max(width_mm, self.extents[0] + 6), self.size[0])
        left = round(np.clip(self.chords[0, :, 0].mean() - width / 2, 0, self.size[0] - width) * per_mm)
        pixels = self.pixels[:, left : left + round(width * per_mm)]
        size = np.array([pixels.shape[1] / per_mm, self.size[1]])
        return replace(self, pixels=pixels, size=size, chords=self.chords - (left / per_mm, 0))


class TissueBank:
    """The images that the starter was trained on, or with `held_out` only those that it never saw."""

    def __init__(self, data, *, held_out):
        healthy = read_samples([data / "tg3k", data / "carotid"])
        folds = assign_folds(healthy)
        healthy = [sample for sample in healthy if (folds[sample.group] == TEST_FOLD) == held_out]
        self.necks = [_healthy(sample)[0] for sample in healthy if not sample.gland]
        glands = [_healthy(sample) for sample in healthy if sample.gland]
        self.glands = [tissue for tissue, _ in glands]
        lobes = [_with_lobe_chords(*gland) for gland in glands if gland[1].any()]
        self.lobes = [lobe for lobe in lobes if 10 < lobe.extents[0] < 26 and lobe.extents[1] > 8]
        self.isthmuses = [tissue for gland in glands if (tissue := _with_isthmus_chord(*gland))]
        self._biopsied = [sample for sample in read_tn5000(data / "tn5000") if sample.test_only == held_out]

    def lobe(self, rng):
        """Return a lobe in both planes. TG3K is all transverse, so the long view is a stretched frame."""
        transverse = rng.choice(self.lobes)
        some = rng.choice(self.lobes, 12)
        other = max(some, key=lambda lobe: lobe.extents[0] - 2 * abs(lobe.extents[1] - transverse.extents[1]))
        stretch = rng.uniform(38, 52) / other.extents[0]
        return transverse, other.scaled(stretch, transverse.extents[1] / other.extents[1]).narrowed(0)

    def nodule(self, rng, used):
        """Return a nodule in both planes, from an image that is not in `used`, and add the image to it.

        The long view is the next image, if that could be the same nodule, and else a mirrored copy.
        """
        while True:
            index = rng.integers(len(self._biopsied) - 1)
            sample, following = self._biopsied[index : index + 2]
            if not {sample.id, following.id} & used and (first := _boxed(sample, rng)):
                break
        used |= {sample.id, following.id}
        second = _boxed(following, rng) if following.labels == sample.labels else None
        if not second or not 0.75 < first.extents[1] / second.extents[1] < 1.33:
            second = first.mirrored()
        scale = first.extents[1] / second.extents[1]
        return first, second.scaled(scale * rng.uniform(1.05, 1.35), scale)


def side_by_side(tissues):
    """Crop tissues to the panes of a split screen, which have one size."""
    width = max(SPLIT_PANE_MM, *(tissue.extents[0] + 6 for tissue in tissues))
    depth = max(
        min(tissue.size[1] for tissue in tissues), *(tissue.chords[1, 1, 1] + 4 for tissue in tissues)
    )
    return [tissue.narrowed(width).to_depth(depth) for tissue in tissues]


def _scan_window(grey, trim):
    """Return the slices of the scan, without the black around it and a further share at each side."""
    lit = grey > 8
    rows = np.flatnonzero(lit.mean(axis=1) > 0.85 * lit.mean(axis=1).max())
    columns = np.flatnonzero(lit[rows[0] : rows[0] + len(grey) // 3].mean(axis=0) > 0.6)
    if len(columns) < grey.shape[1] // 2:
        columns = np.arange(grey.shape[1])
    margin = round(trim * len(columns))
    bottom = np.flatnonzero(grey.mean(axis=1) > 2)[-1]
    return np.s_[rows[0] : bottom + 1, columns[0] + margin : columns[-1] + 1 - margin]


def _healthy(sample):
    """Return a healthy frame's tissue, and its gland's mask if it has one."""
    grey = cv2.imread(sample.image, cv2.IMREAD_GRAYSCALE)
    mask, mm_per_pixel = None, HEALTHY_WIDTH_MM / grey.shape[1]
    if sample.gland:
        window = _scan_window(grey, 0.01)
        grey, mask = grey[window], sample.gland.mask(*grey.shape)[window]
    return Tissue(sample.id, grey, np.multiply(grey.shape[::-1], mm_per_pixel)), mask


def _run_through(line, index):
    """Return the ends of the run of True that holds `index`."""
    gaps = np.flatnonzero(~np.pad(line, 1)) - 1
    return gaps[gaps < index].max() + 1, gaps[gaps > index].min() - 1


def _with_lobe_chords(tissue, mask):
    x, y = cv2.minMaxLoc(cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1])[
        3
    ]
    (left, right), (top, bottom) = _run_through(mask[y], x), _run_through(mask[:, x], y)
    left, right = max(left, 6), min(right, mask.shape[1] - 7)
    chords = np.array([[(left, y), (right, y)], [(x, top), (x, bottom)]])
    return replace(tissue, chords=chords * tissue.size[0] / mask.shape[1])


def _with_isthmus_chord(tissue, mask):
    """Return the tissue with a chord through the thin part of its gland, or None if it has no such part."""
    mm_per_pixel = tissue.size[0] / mask.shape[1]
    thickness = mask.sum(axis=0) * mm_per_pixel
    thin = np.flatnonzero((thickness > 2.5) & (thickness < 6))
    if len(thin) * mm_per_pixel < 5:
        return None
    x = thin[len(thin) // 2]
    top, bottom = _run_through(mask[:, x], mask[:, x].argmax())
    if not 10 < x < mask.shape[1] - 10 or (bottom - top) * mm_per_pixel < 2:
        return None
    return replace(tissue, chords=np.array([[(x, top), (x, bottom)]] * 2) * mm_per_pixel)


def _boxed(sample, rng):
    """Return a TN5000 nodule with chords just inside its loose box, or None if the scan has marks."""
    grey = cv2.imread(sample.image, cv2.IMREAD_GRAYSCALE)
    rows, columns = _scan_window(grey, 0.08)
    pixels = grey[rows.start : min(rows.stop, round(0.9 * len(grey))), columns]
    (box,) = sample.boxes
    centre = np.array([(box.left + box.right) / 2 - columns.start, (box.top + box.bottom) / 2 - rows.start])
    radii = 0.46 * np.array([box.right - box.left, box.bottom - box.top])
    inside = (centre - radii > 14).all() and (
        centre + radii < np.multiply(pixels.shape[::-1], (0.97, 0.85))
    ).all()
    marks = find_marks(pixels)
    if not inside or marks.any() or find_crosses(np.ascontiguousarray(pixels), marks):
        return None
    tilt = rng.normal(0, 0.12)
    across, down = radii * (np.cos(tilt), np.sin(tilt)), radii * (-np.sin(tilt), np.cos(tilt))
    chords = centre + np.array([[-across, across], [-down, down]])
    mm_per_pixel = rng.uniform(28, 38) / len(pixels)
    tissue = Tissue(sample.id, pixels, np.multiply(pixels.shape[::-1], mm_per_pixel), chords * mm_per_pixel)
    return tissue if tissue.extents.min() > 3 else None
