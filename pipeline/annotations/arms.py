"""The compiled loops that fit a cross's four arms to the pixels."""

import numpy as np

from pipeline.core.arrays import Pixels
from pipeline.core.compiled import compiled

ARMS = np.array(
    [
        [(0, 1, 1, 0), (0, -1, 1, 0), (1, 0, 0, 1), (-1, 0, 0, 1)],
        [(1, 1, 1, 0), (-1, -1, 1, 0), (1, -1, 1, 0), (-1, 1, 1, 0)],
    ]
)
"""For a + and an x, and for each arm: a step along it and a step across it, as x and y."""
SCALES = np.array([(2, 3), (3, 5), (4, 8), (6, 11)])
"""The first and last step at which an arm is sampled. Its background is sampled `first` pixels aside."""
MAX_ARM = 18
MIN_LEVEL = 100
MIN_CONTRAST = 10
"""Grey levels by which a cross's faintest arm exceeds its background."""
LEVEL_ARM_ALLOWANCE = 25
"""Interfaces run from side to side, so the level arms of a + may be this much fainter."""


@compiled
def fit_arms(
    grey: Pixels, rows: np.ndarray, columns: np.ndarray, arms: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """For each point: the contrast of the faintest arm of the best cross there, its shape and its scale."""
    height, width = grey.shape
    fits = np.zeros((len(rows), 3), np.int32)

    def mirrored(index: int, size: int) -> int:
        return index if 0 <= index < size else abs(size - 1 - abs(size - 1 - index)) % size

    def level(x: int, y: int) -> int:
        return int(np.int64(grey[mirrored(y, height), mirrored(x, width)]))

    for point in range(len(rows)):
        for shape in range(len(arms)):
            for scale in range(len(scales)):
                first, last = scales[scale, 0], scales[scale, 1]
                faintest, seen = 255, 0
                for arm in range(4):
                    dx, dy = arms[shape, arm, 0], arms[shape, arm, 1]
                    across, down = first * arms[shape, arm, 2], first * arms[shape, arm, 3]
                    x, y = columns[point], rows[point]
                    if not (0 <= x + last * dx < width and 0 <= y + last * dy < height):
                        continue  # The pane's edge cuts this arm off.
                    if level(x + first * dx, y + first * dy) < MIN_LEVEL:
                        faintest = 0
                        break
                    sides, dimmest = 0, 255
                    for step in range(first, last + 1):
                        x, y = columns[point] + step * dx, rows[point] + step * dy
                        dimmest = min(dimmest, level(x, y))
                        sides += level(x - across, y - down) + level(x + across, y + down)
                    contrast = dimmest - sides // (2 * (last - first + 1))
                    faintest = min(faintest, contrast if dy else contrast + LEVEL_ARM_ALLOWANCE)
                    seen += 1
                    if faintest < MIN_CONTRAST:
                        break
                if seen >= 3 - shape and faintest >= MIN_CONTRAST and faintest > fits[point, 0]:
                    fits[point, 0], fits[point, 1], fits[point, 2] = faintest, shape, scale
    return fits


@compiled
def trace_arms(grey: Pixels, peaks: np.ndarray, shapes: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """For each peak: arm length, grey level, least contrast, and how far aside each stroke's middle is.

    A peak is x, y and a row of `fit_arms`. The length is 0 where the arms differ, or beside an earlier peak.
    """
    height, width = grey.shape
    traced = np.zeros((len(peaks), 5))
    taken = np.zeros(grey.shape, np.bool_)
    for peak in range(len(peaks)):
        x, y, _, shape, scale = peaks[peak]
        if taken[y, x]:
            continue
        first, last = scales[scale]
        lengths, levels, faintest = np.full(4, np.inf), np.full(4, np.nan), 255.0
        weights, moments = np.full(2, 1e-9), np.zeros(2)
        for arm in range(4):
            dx, dy, across, down = shapes[shape, arm]
            if not (0 <= x + last * dx < width and 0 <= y + last * dy < height):
                continue
            profile = np.zeros(2 * first + 1)
            for offset in range(-first, first + 1):
                for step in range(first, last + 1):
                    row, column = y + step * dy + offset * down, x + step * dx + offset * across
                    if not (0 <= row < height and 0 <= column < width):
                        row, column = y + step * dy - offset * down, x + step * dx - offset * across
                    profile[offset + first] += grey[row % height, column % width] / (last - first + 1)
            dark, bright = min(profile[0], profile[-1]), max(profile[0], profile[-1])
            levels[arm], faintest = profile[first], min(faintest, profile[first] - bright)
            for offset in range(-first, first + 1):
                ink = max(profile[offset + first] - bright, 0)
                weights[arm // 2] += ink
                moments[arm // 2] += ink * offset
            for step in range(last + 1, MAX_ARM + 2 if levels[arm] - dark >= MIN_CONTRAST else 0):
                if not (0 <= x + step * dx < width and 0 <= y + step * dy < height):
                    break
                if grey[y + step * dy, x + step * dx] < (levels[arm] + (dark + bright) / 2) / 2:
                    lengths[arm] = step - 1
                    break
        # A digit, a dotted line or bright tissue may lengthen an arm. A ruler is long upwards and downwards.
        shortest, second = np.sort(lengths)[:2]
        even = second <= MAX_ARM and max(second, lengths[:2].min()) - shortest <= 1 + 0.35 * shortest
        # A small 4 is long upwards and to the left.
        letter = (
            shortest < 5 and min(lengths[1], lengths[3]) >= shortest + 2 and lengths[1] < np.inf and not shape
        )
        if even and not letter and np.nanmin(levels) >= 0.65 * np.nanmax(levels):
            one, other = moments / weights
            traced[peak] = (shortest + second) / 2, np.nanmedian(levels), faintest, one, other
            taken[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3] = True
    return traced


@compiled
def correlation(relief: Pixels, x: float, y: float, arm: float, upright: bool, diagonal: bool) -> float:
    """The best correlation with a cross of any stroke width, leaving out one corner for a digit."""
    best = 0.0
    for half_width in (0.25, 0.7, 1.2, 1.8, 2.6):
        if half_width > 0.4 * arm:
            break
        sums = np.zeros((5, 6))
        for row in range(relief.shape[0]):
            for column in range(relief.shape[1]):
                right, down = abs(column - x), abs(row - y)
                if max(right, down) < 0.3 * arm + 0.3:
                    continue  # The middle may be hollow, or hold a dot.
                aside = min(
                    min(right, down) if upright else arm, abs(right - down) / 1.414 if diagonal else arm
                )
                ideal = min(max(half_width + 0.5 - aside, 0), 1) * min(max(arm + 1 - max(right, down), 0), 1)
                part, seen = 4 if ideal else 2 * (row > y) + (column > x), float(relief[row, column])
                for index, term in enumerate((1.0, ideal, seen, ideal * ideal, seen * seen, ideal * seen)):
                    sums[part, index] += term
        for corner in range(4):
            count, a, b, aa, bb, ab = sums.sum(axis=0) - sums[corner]
            best = max(best, (count * ab - a * b) / np.sqrt((count * aa - a * a) * (count * bb - b * b) + 1))
    return best
