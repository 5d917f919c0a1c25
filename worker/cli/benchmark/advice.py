"""From timings to how a worker on this node should be set up."""

import os
from collections.abc import Sequence
from pathlib import Path

from worker.cli.benchmark.runner import Timing

SHARE_OF_MEMORY = 0.8
"""The rest is for the worker's parent, the system and larger images than were tried."""
AS_GOOD = 0.95


def usable_megabytes() -> int:
    """The node's memory, within its container's limit."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text())) >> 20
    except (OSError, ValueError):  # No control group, or its limit reads "max".
        return total >> 20


def counts_to_try(most: int, megabytes: int, one: Timing) -> list[int]:
    """As many processes as fit, and half as many, which may do as well on shared or twinned cores."""
    fitting = min(most, int(SHARE_OF_MEMORY * megabytes / one.peak_megabytes))
    return [count for count in (fitting // 2, fitting) if count > 1]


def suggested(timings: Sequence[Timing]) -> Timing:
    """The fewest processes that are about as fast as any."""
    best = max(timing.frames_per_second for timing in timings)
    good = (timing for timing in timings if timing.frames_per_second >= AS_GOOD * best)
    return min(good, key=lambda timing: timing.processes)
