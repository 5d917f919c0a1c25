"""Finds the + and x symbols that mark the ends of a measurement."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.core.compiled import compiled
from pipeline.views.box import Box
from pipeline.views.shapes import points
from pipeline.views.strokes import ridges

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
MAX_PEAKS = 48
MIN_CONTRAST, MIN_FAINT_CONTRAST = 25, 6
"""Grey levels by which a cross's faintest arm exceeds its background."""
MIN_FIT, MIN_FAINT_FIT = 0.78, 0.62
"""The correlation with an ideal cross. A faint one counts only if it resembles a clear one."""
LEVEL_TOLERANCE = 25


@dataclass(frozen=True)
class Cross:
    """One caliper."""

    x: float
    y: float
    diagonal: bool
    arm: float
    """The length of an arm, in steps."""
    level: float
    """The grey level of its ink."""
    fit: float

    def resembles(self, other: "Cross") -> bool:
        """Check that both are the same symbol, at the same size."""
        return self.diagonal == other.diagonal and abs(self.arm - other.arm) <= max(1.5, 0.3 * self.arm)


def find_crosses(grey: Pixels, marks: Mask, ignore: Sequence[Box] = ()) -> list[Cross]:
    """Return the crosses in a pane, the clearest first, apart from those centred in an `ignore` box."""
    if not marks.any():
        return []
    found = _crosses_in(grey, marks, ignore, MIN_CONTRAST)
    clear = sorted((cross for cross in found if cross.fit >= MIN_FIT), key=lambda cross: -cross.fit)
    if not clear:
        return []
    # On bright tissue a caliper may be missing from the marks, but it has the same ink as the others.
    ink = cv2.inRange(grey, clear[0].level - LEVEL_TOLERANCE, clear[0].level + LEVEL_TOLERANCE) > 0
    taken = [
        Box(round(c.x), round(c.y), round(c.x) + 1, round(c.y) + 1).grown(int(c.arm) // 2 + 1) for c in clear
    ]
    faint = _crosses_in(grey, ink | marks, [*ignore, *taken], MIN_FAINT_CONTRAST)
    return clear + [
        cross
        for cross in faint
        if cross.fit >= MIN_FAINT_FIT
        and any(
            cross.resembles(other) and abs(cross.level - other.level) <= LEVEL_TOLERANCE for other in clear
        )
    ]


def _crosses_in(grey: Pixels, where: Mask, ignore: Sequence[Box], min_contrast: int) -> list[Cross]:
    rows, columns = points(where)
    fits = _fit_arms(grey, rows, columns, ARMS, SCALES, min_contrast)
    found = np.flatnonzero(fits[:, 0])
    peaks = np.column_stack([fits[found], columns[found], rows[found]]).tolist()
    crosses: list[Cross] = []
    tried: list[tuple[int, int, float]] = []
    for _, shape, scale, x, y in sorted(peaks, reverse=True):
        if any(abs(x - at_x) <= reach and abs(y - at_y) <= reach for at_x, at_y, reach in tried):
            continue
        if any(box.left <= x < box.right and box.top <= y < box.bottom for box in ignore):
            continue
        cross = _measure(grey, x, y, shape, scale)
        if cross and cross.fit >= MIN_FAINT_FIT:
            crosses.append(cross)
            tried.append((x, y, cross.arm / 2 + 1))
        else:
            tried.append((x, y, 1))
        if len(tried) == MAX_PEAKS:
            break
    return crosses


@compiled
def _fit_arms(
    grey: Pixels, rows: np.ndarray, columns: np.ndarray, arms: np.ndarray, scales: np.ndarray, least: int
) -> np.ndarray:
    """For each point: the contrast of the faintest arm of the best cross there, its shape and its scale."""
    height, width = grey.shape
    fits = np.zeros((len(rows), 3), np.int32)

    def level(x: int, y: int) -> int:
        return int(grey[min(max(y, 0), height - 1), min(max(x, 0), width - 1)])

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
                    total, dimmest = 0, 255
                    for step in range(first, last + 1):
                        x, y = columns[point] + step * dx, rows[point] + step * dy
                        dimmest = min(dimmest, level(x, y))
                        total += level(x - across, y - down) + level(x + across, y + down)
                    faintest, seen = min(faintest, dimmest - total // (2 * (last - first + 1))), seen + 1
                    if faintest < least:
                        break
                if seen >= 3 - shape and faintest >= least and faintest > fits[point, 0]:
                    fits[point, 0], fits[point, 1], fits[point, 2] = faintest, shape, scale
    return fits


def _measure(grey: Pixels, x: int, y: int, shape: int, scale: int) -> Cross | None:
    """Return the cross at its exact centre, or None if its arms are not those of a caliper."""
    first, last = SCALES[scale].tolist()
    arm, level, one, other = _trace_arms(grey, x, y, ARMS[shape], first, last)
    if not arm:
        return None
    right, down = ((one + other) / 2, (other - one) / 2) if shape else (one, other)
    window = Box(x, y, x + 1, y + 1).grown(int(arm) + 2) & Box(0, 0, *grey.shape[::-1])
    relief = ridges(grey[window.slices], 2 * first + 3, 2 * first + 3)
    fit = _correlation(relief, x + right - window.left, y + down - window.top, bool(shape), arm)
    return Cross(x + right, y + down, bool(shape), arm, level, fit)


@compiled
def _trace_arms(
    grey: Pixels, x: int, y: int, arms: np.ndarray, first: int, last: int
) -> tuple[float, float, float, float]:
    """The arms' length (0 if they differ), their grey level, and how far aside each stroke's middle is."""
    height, width = grey.shape
    lengths, levels = np.full(4, np.inf), np.full(4, np.nan)
    weights, moments = np.full(2, 1e-9), np.zeros(2)
    for arm in range(4):
        dx, dy, across, down = arms[arm]
        if not (0 <= x + last * dx < width and 0 <= y + last * dy < height):
            continue
        profile = np.zeros(2 * first + 1)
        for offset in range(-first, first + 1):
            for step in range(first, last + 1):
                row = min(max(y + step * dy + offset * down, 0), height - 1)
                column = min(max(x + step * dx + offset * across, 0), width - 1)
                profile[offset + first] += grey[row, column] / (last - first + 1)
        for offset in range(-first, first + 1):
            ink = max(profile[offset + first] - max(profile[0], profile[-1]), 0)
            weights[arm // 2] += ink
            moments[arm // 2] += ink * offset
        levels[arm] = profile[first]
        half = (profile[first] + min(profile[0], profile[-1])) / 2
        for step in range(last + 1, MAX_ARM + 2):
            if not (0 <= x + step * dx < width and 0 <= y + step * dy < height):
                lengths[arm] = MAX_ARM + 1
                break
            if grey[y + step * dy, x + step * dx] < half:
                lengths[arm] = step - 1
                break
    # A digit, a dotted line or bright tissue may lengthen an arm.
    shortest, second = np.sort(lengths)[:2]
    # A ruler that crosses a bright interface is long both upwards and downwards.
    even = second <= MAX_ARM and max(second, lengths[2:].min()) - shortest <= 1 + 0.35 * shortest
    one_ink = np.nanmin(levels) >= 0.65 * np.nanmax(levels)
    length = (shortest + second) / 2 if even and one_ink else 0.0
    return length, float(np.nanmean(levels)), moments[0] / weights[0], moments[1] / weights[1]


@compiled
def _correlation(relief: Pixels, x: float, y: float, diagonal: bool, arm: float) -> float:
    """The best correlation with a cross of any stroke width, leaving out one corner for a digit."""
    best = 0.0
    for half_width in (0.6, 1.1, 1.8, 2.6):
        if half_width > 0.4 * arm:
            break
        sums = np.zeros((5, 6))
        for row in range(relief.shape[0]):
            for column in range(relief.shape[1]):
                right, down = abs(column - x), abs(row - y)
                aside = abs(right - down) / 1.414 if diagonal else min(right, down)
                ideal = min(max(half_width + 0.5 - aside, 0), 1) * min(max(arm + 1 - max(right, down), 0), 1)
                part, seen = 4 if ideal else 2 * (row > y) + (column > x), float(relief[row, column])
                for index, term in enumerate((1.0, ideal, seen, ideal * ideal, seen * seen, ideal * seen)):
                    sums[part, index] += term
        for corner in range(4):
            count, a, b, aa, bb, ab = sums.sum(axis=0) - sums[corner]
            best = max(best, (count * ab - a * b) / np.sqrt((count * aa - a * a) * (count * bb - b * b) + 1))
    return best
