"""Real scans, laid out on a scanner's screen of any size."""

from itertools import cycle, islice

import cv2
import numpy as np

from pipeline.dicom.header import Region, RegionKind

DEPTH_MM = 45
"""Nominal: neither set records its scale."""
SWEEP = 13
"""Distinct frames in a loop. The probe goes back and forth over them."""
WHITE, CYAN, NAVY = (230, 230, 230), (60, 200, 230), (20, 30, 70)


class Scans:
    """DDTI's nodules and TG3K's healthy sweeps, dealt in an order that the seed fixes."""

    def __init__(self, data, seed):
        self._random = np.random.default_rng(seed)
        self._sweeps = sorted(data.glob("tg3k/image/*.jpg"))
        self._nodules = cycle(self._random.permutation(sorted(data.glob("ddti/*.jpg"))))
        self._healthy = cycle(self._random.permutation(self._sweeps))

    def still(self, with_nodule):
        return _read(next(self._nodules)) if with_nodule else _unpadded([_read(next(self._healthy))])[0]

    def sweep(self, with_nodule):
        """DDTI has no loops, so a still drifts sideways."""
        if with_nodule:
            scan = self.still(with_nodule)
            return [np.roll(scan, shift - SWEEP // 2, axis=1) for shift in range(SWEEP)]
        start = self._random.integers(len(self._sweeps) - SWEEP)
        return _unpadded([_read(path) for path in self._sweeps[start : start + SWEEP]])


def back_and_forth(frames, length):
    return list(islice(cycle([*frames, *frames[-2:0:-1]]), length))


def screen(scan, columns, rows, colour):
    """The scan under a banner and beside its settings, and the region that it fills."""
    zoom = min(0.84 * columns / scan.shape[1], 0.8 * rows / scan.shape[0])
    scan = cv2.resize(scan, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    (height, width), top = scan.shape, round(0.13 * rows)
    left = (columns - width) // 2
    frame = np.zeros((rows, columns, 3), np.uint8)
    frame[top : top + height, left : left + width] = cv2.cvtColor(scan, cv2.COLOR_GRAY2RGB)
    frame[: rows // 14] = NAVY
    _write(frame, "GENERAL HOSPITAL    BENCHMARK    L12-5  Thyroid    MI 0.9  TIS 0.1", 0.01, 0.045, WHITE)
    for line, text in enumerate(("2D", "Gn 58", "DR 65", "32 Hz")):
        _write(frame, text, 0.005, 0.2 + 0.04 * line, CYAN)
    region = Region(RegionKind.TISSUE, left, top, left + width, top + height, (DEPTH_MM / height,) * 2)
    return frame if colour else cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), region


def _write(frame, text, across, down, ink):
    rows, columns = frame.shape[:2]
    place = round(across * columns), round(down * rows)
    cv2.putText(frame, text, place, cv2.FONT_HERSHEY_SIMPLEX, rows / 1400, ink, 1, cv2.LINE_AA)


def _read(path):
    return cv2.imread(path, cv2.IMREAD_GRAYSCALE)


def _unpadded(scans):
    """TG3K's frames come padded to a square."""
    lit = np.max(scans, axis=0) > 8
    rows, columns = (np.flatnonzero(lit.mean(axis=axis) > 0.3) for axis in (1, 0))
    return [scan[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] for scan in scans]
