"""Suggests a worker's number of processes from the timings."""

import os
from collections.abc import Sequence
from pathlib import Path

from worker.cli.benchmark.runner import Timing

SHARE_OF_MEMORY = 0.8
"""The rest is for the worker's parent, the system and larger images than were tried."""
MIN_SHARE_OF_BEST_RATE = 0.95


def usable_megabytes() -> int:
    """Return the node's memory, within its container's limit."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text())) >> 20
    except (OSError, ValueError):  # No control group, or its limit reads "max".
        return total >> 20


def counts_to_try(max_processes: int, megabytes: int, one: Timing) -> list[int]:
    """Return the process counts to time: as many as fit in memory, and half as many.

    Half may be as fast on shared or hyper-threaded cores.
    """
    fitting = min(max_processes, int(SHARE_OF_MEMORY * megabytes / one.peak_megabytes))
    return [count for count in (fitting // 2, fitting) if count > 1]


def suggested(timings: Sequence[Timing]) -> Timing:
    """Return the timing with the fewest processes among those that are about as fast as the best."""
    best = max(timing.frames_per_second for timing in timings)
    good = (timing for timing in timings if timing.frames_per_second >= MIN_SHARE_OF_BEST_RATE * best)
    return min(good, key=lambda timing: timing.processes)
