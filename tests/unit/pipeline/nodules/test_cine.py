import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.nodules.candidate import Candidate
from pipeline.nodules.cine import MAX_SAMPLES, MAX_VIEWS_PER_TRACK, Tracker, sampled_frames
from pipeline.views.view import View


def square(left, side=20, confidence=0.6, pane=0):
    mask = np.zeros((100, 200), bool)
    mask[10 : 10 + side, left : left + side] = True
    return Candidate(View(mask.view(np.uint8), mask, 0, 0, pane, None), mask, confidence=confidence)


def tracks(*frames):
    tracker = Tracker(range(len(frames)), detection_threshold=0.5)
    for number, candidates in enumerate(frames):
        tracker.add(number, candidates)
    return tracker.finish()


@given(st.integers(1, 100_000))
def test_samples_span_the_loop_and_are_bounded(frames):
    sampled = sampled_frames(frames)
    assert min(frames, 16) <= len(sampled) <= MAX_SAMPLES
    assert sampled[0] < sampled.step
    assert frames - sampled.step <= sampled[-1] < frames


@pytest.mark.parametrize(("frame_ms", "step"), [(0, 4), (16, 4), (40, 4), (66, 2), (100, 1), (1000, 1)])
def test_a_slow_loop_is_sampled_more_closely(frame_ms, step):
    assert sampled_frames(200, frame_ms).step == step


def test_one_still_is_enough():
    assert len(tracks([square(10)])) == 1


@pytest.mark.parametrize(("confidence", "kept"), [(0.6, 0), (0.9, 1)])
def test_a_lone_detection_in_a_loop_must_be_beyond_doubt(confidence, kept):
    assert len(tracks([], [square(10, confidence=confidence)], [], [])) == kept


def test_a_drifting_nodule_is_followed_over_a_short_gap():
    (track,) = tracks([square(10)], [square(16)], [], [square(22)], [square(28)])
    assert track.length == 4


def test_a_nodule_that_comes_into_the_same_place_much_later_is_another():
    assert len(tracks(*[[square(10)]] * 2, *[[]] * 3, *[[square(10)]] * 2)) == 2


def test_neighbours_and_panes_keep_their_own_tracks():
    frame = [square(10), square(22), square(10, pane=1)]
    assert [track.length for track in tracks(frame, frame, frame)] == [3, 3, 3]


def test_only_the_largest_sections_are_kept():
    (track,) = tracks(*([square(10, side)] for side in (10, 14, 20, 30, 26, 12)))
    assert [detection.frame for detection in track.best] == [3, 4, 2][:MAX_VIEWS_PER_TRACK]
