from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worker.jobs.batching import MIN_BATCH_FRAMES, batch_lengths, frames_per_batch, select_batch


class Queued(NamedTuple):
    name: str
    frames: int = 1
    crashes: int = 0


@pytest.mark.parametrize(
    ("queue", "expected"),
    [
        ([Queued("a"), Queued("b"), Queued("c"), Queued("d")], "abc"),
        ([Queued("a", crashes=1), Queued("b")], "a"),
        ([Queued("a"), Queued("b", crashes=1), Queued("c")], "ac"),
        ([Queued("a"), Queued("b", frames=3), Queued("c")], "a"),
        ([Queued("a", frames=100), Queued("b")], "a"),
    ],
    ids=["full", "crashed goes alone", "crashed is passed over", "loop does not fit", "long loop"],
)
def test_a_batch_is_the_head_of_the_queue(queue, expected):
    assert "".join(job.name for job in select_batch(queue, 3)) == expected


@given(st.lists(st.integers(1, 40), max_size=30), st.integers(1, 32))
def test_batches_hold_every_image_and_only_a_single_loop_exceeds_the_size(frames, size):
    for length in batch_lengths(frames, size):
        batch, frames = frames[:length], frames[length:]
        assert len(batch) == length
        assert length == 1 or sum(batch) <= size
        assert not frames or sum(batch) + frames[0] > size
    assert not frames


@pytest.mark.parametrize(
    ("frames", "size"), [([1] * 200, 16), ([1] * 24, 6), ([1] * 5, MIN_BATCH_FRAMES), ([500, 1, 1], 5)]
)
def test_a_short_queue_is_shared_between_the_processes(frames, size):
    assert frames_per_batch(frames, processes=4, batch_size=16) == size
