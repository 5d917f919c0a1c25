"""The loops that fill the texture matrices.

`levels` is an image of grey levels laid out flat, with 0 outside the region and all round the edge. `steps`
are the distances in it to four of a pixel's eight neighbours; the others lie opposite. The callers allocate
every array, which keeps compilation short.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Pixels
from pipeline.core.compiled import compiled

Counts: TypeAlias = NDArray[np.int32]


@compiled
def count_pairs(levels: Pixels, width: int, pairs: Counts) -> None:
    """`pairs` is by direction, level and the neighbour's level."""
    for at in range(width + 1, len(levels) - width - 1):
        level = levels[at]
        if level != 0:
            for direction, step in enumerate((1, width - 1, width, width + 1)):
                pairs[direction, level, levels[np.uint32(at + step)]] += 1


@compiled
def count_neighbours(levels: Pixels, width: int, dependences: Counts, differences: Counts) -> None:
    """`differences` is by level and number of neighbours; the caller divides it by that number."""
    for at in range(width + 1, len(levels) - width - 1):
        level = np.int32(levels[at])
        if level == 0:
            continue
        alike = present = total = 0
        for step in (1, width - 1, width, width + 1):
            ahead, behind = levels[np.uint32(at + step)], levels[np.uint32(at - step)]
            alike += (ahead == level) + (behind == level)
            present += (ahead != 0) + (behind != 0)
            total += ahead + behind
        dependences[level, alike] += 1
        differences[level, present] += abs(level * present - total)


@compiled
def count_runs(levels: Pixels, step: int, lengths: Counts, runs: Counts) -> None:
    """Without branches, which speckle makes unpredictable. `lengths` is room to work in."""
    for at in range(step, len(levels) - step):
        here, behind = np.uint32(at), np.uint32(at - step)
        level = levels[here]
        length = lengths[behind] * ((levels[behind] == level) & (level != 0)) + 1
        lengths[here] = length
        runs[level, np.uint32(length - 1)] += levels[np.uint32(at + step)] != level


@compiled
def list_zones(levels: Pixels, width: int, stack: Counts, zones: Counts) -> int:
    """Writes each zone's level and size, and returns how many there are. Erases `levels`."""
    found = 0
    for start in range(len(levels)):
        level = levels[start]
        if level == 0:
            continue
        levels[start], stack[0] = 0, start
        size, done = 1, 0
        while done < size:
            at = stack[done]
            done += 1
            for step in (-width - 1, -width, 1 - width, -1, 1, width - 1, width, width + 1):
                beside = np.uint32(at + step)
                joins = levels[beside] == level
                stack[np.uint32(size)] = beside
                size += joins
                levels[beside] *= not joins
        zones[0, found], zones[1, found] = level, size
        found += 1
    return found
