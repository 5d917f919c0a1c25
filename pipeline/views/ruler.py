"""The depth ruler beside a pane: where its ticks are, and which of them are the larger ones."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays import Mask

MIN_TICKS = 3
MIN_TICK_STEP = 6
MAX_JITTER = 1.3
"""Pixels by which rounding may move a tick."""
MAJOR_TICK_RATIO = 1.4


@dataclass(frozen=True)
class Ruler:
    """The evenly spaced ticks of a depth ruler."""

    step: float
    """Pixels from one tick to the next."""
    major: tuple[bool, ...]
    """For each tick from the skin down, whether it is of the larger kind."""


def find_ruler(ink: Mask, top: int, bottom: int, thickest: int) -> Ruler | None:
    """Find a ruler in a strip whose lines run along the pane's side, the nearest first.

    A ruler starts at the pane's top and runs to its bottom, so a zoomed picture, whose depth tells nothing
    about the unit, has none.
    """
    best: tuple[int, np.ndarray] | None = None
    starts = ink[:, max(0, top - thickest // 2) : top + thickest // 2 + 1].any(axis=1)
    ends = ink[:, bottom - 2 * (bottom - top) // 5 : bottom + thickest // 2].any(axis=1)
    seen: dict[bytes, np.ndarray | None] = {}  # Most lines through the ticks are alike.
    for line in np.flatnonzero(starts & ends).tolist():
        if (pattern := ink[line].tobytes()) not in seen:
            seen[pattern] = _evenly_spaced(_centres(ink[line], thickest), top, bottom, thickest)
        ticks = seen[pattern]
        finer = ticks is not None and (best is None or len(ticks) > len(best[1]))
        if ticks is not None and finer and not _are_letters(ink, line, ticks, thickest):
            best = line, ticks
    if best is None:
        return None
    line, ticks = best
    sizes = np.array([_tick_length(ink, line, int(tick)) for tick in ticks])
    # A tick under the pane may be clipped, or run into a caption.
    beside = ticks[: max(2, int(np.searchsorted(ticks, bottom)))]
    step = float(np.polyfit(np.arange(len(beside)), beside, 1)[0])
    return Ruler(step, tuple((sizes >= MAJOR_TICK_RATIO * sizes.min()).tolist()))


def _runs(line: Mask) -> tuple[np.ndarray, np.ndarray]:
    padded = np.concatenate(([False], line, [False]))
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return edges[::2], edges[1::2]


def _centres(line: Mask, thickest: int) -> np.ndarray:
    starts, ends = _runs(line)
    return np.asarray(((starts + ends - 1) / 2)[ends - starts <= thickest])


def _evenly_spaced(centres: np.ndarray, top: int, bottom: int, thickest: int) -> np.ndarray | None:
    """Pick the centres that form a whole ruler. Other things may share the line, such as the focus marker."""
    centres = centres[(centres >= top - thickest / 2) & (centres <= bottom + thickest / 2)]
    if len(centres) < MIN_TICKS or centres[0] > top + thickest / 2:
        return None
    for second in centres[1:4]:
        ticks, step = [centres[0], second], second - centres[0]
        while step >= MIN_TICK_STEP:
            nearest = centres[np.abs(centres - ticks[-1] - step).argmin()]
            if abs(nearest - ticks[-1] - step) > MAX_JITTER + 0.3:
                break
            ticks.append(nearest)
            step = (nearest - ticks[0]) / (len(ticks) - 1)
        reaches = ticks[-1] + step > bottom - thickest
        even = np.abs(ticks[0] + step * np.arange(len(ticks)) - ticks).max() <= MAX_JITTER
        if reaches and even and len(ticks) >= max(MIN_TICKS, 0.7 * len(centres)):
            return np.array(ticks)
    return None


def _are_letters(ink: Mask, line: int, ticks: np.ndarray, thickest: int) -> bool:
    """Detect lines of text, which are evenly spaced too but taller than ticks. Some ticks carry a label."""
    near = ink[max(0, line - thickest // 2) : line + thickest // 2 + 1]
    inked = near[near.mean(axis=1) < 0.5].any(axis=0)
    reach = min(thickest, int(ticks[1] - ticks[0]) // 2)
    heights = sorted(
        np.count_nonzero(inked[max(0, tick - reach) : tick + reach + 1]) for tick in ticks.astype(int)
    )
    return bool(heights[len(heights) // 3] > 0.6 * thickest)


def _tick_length(ink: Mask, line: int, position: int) -> int:
    """Measure a tick's length. Its thickness is no guide: rounding alone makes that one pixel or two."""
    starts, ends = _runs(ink[:, position])
    run = np.searchsorted(ends, line, side="right")
    return int(ends[run] - starts[run])
