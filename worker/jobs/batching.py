"""Cuts the queue into batches. `frames` is always the frame count of each waiting image, in order."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

MIN_BATCH_FRAMES = 4
"""In a smaller batch, the SQL would cost a tenth as much as the analysis."""


class _Queued(Protocol):
    @property
    def frames(self) -> int: ...
    @property
    def crashes(self) -> int: ...


Queued = TypeVar("Queued", bound=_Queued)


def select_batch(queue: Sequence[Queued], max_frames: int) -> list[Queued]:
    """Take jobs from the head of the queue, up to `max_frames` frames."""
    if queue[0].crashes:
        return [queue[0]]  # Run it alone, so that another crash affects no other image.
    jobs = [job for job in queue if not job.crashes]
    count = batch_lengths([job.frames for job in jobs], max_frames)[0]
    return jobs[:count]


def frames_per_batch(frames: Iterable[int], processes: int, batch_size: int) -> int:
    """Return the size of one batch: smaller when the queue is short, so that every process gets work."""
    waiting = sum(min(count, batch_size) for count in frames)
    return min(batch_size, max(MIN_BATCH_FRAMES, math.ceil(waiting / processes)))


def batch_lengths(frames: Iterable[int], size: int) -> list[int]:
    """Return the number of images in each batch of `size` frames.

    A cine loop that does not fit starts the next batch, so that it delays no still image.
    """
    lengths: list[int] = []
    room = 0
    for count in frames:
        if count > room:
            lengths.append(0)
            room = size
        lengths[-1] += 1
        room -= count
    return lengths
