"""Which frames of a cine loop to look at, and how to follow a nodule through them."""

import math
from dataclasses import dataclass, field

import numpy as np

from pipeline.nodules.candidate import Candidate
from pipeline.views.box import Box

MIN_SAMPLES, MAX_SAMPLES = 16, 250
USUAL_STEP = 4
MAX_STEP_MS = 170
"""About 1 mm of a sweep. Four frames take no longer, unless the loop has under 24 a second."""
MAX_GAP = 2
"""Sampled frames in which a nodule may go unseen, and still be the same nodule."""
MIN_OVERLAP = 0.3
MAX_VIEWS_PER_TRACK = 3


def sampled_frames(frames: int, frame_ms: float = 0.0) -> range:
    """Return the indices of the frames to analyse, evenly spaced and centred in the loop."""
    usual = min(USUAL_STEP, int(MAX_STEP_MS / max(frame_ms, 1)))
    step = max(1, min(usual, frames // MIN_SAMPLES), math.ceil(frames / MAX_SAMPLES))
    return range((frames - 1) % step // 2, frames, step)


@dataclass(frozen=True)
class FrameDetection:
    """A candidate in one frame, with its area in pixels."""

    frame: int
    """From 0."""
    candidate: Candidate
    area: int


@dataclass
class CineTrack:
    """One nodule, followed through the sampled frames of an image."""

    pane: int
    box: Box
    last_sample: int
    length: int = 0
    confidence: float = 0.0
    best: list[FrameDetection] = field(default_factory=list)
    """Only the largest sections are kept: they give the size, and memory stays flat."""

    def extend(self, sample: int, frame: int, candidate: Candidate, box: Box) -> None:
        self.box, self.last_sample = box, sample
        self.length += 1
        self.confidence = max(self.confidence, candidate.confidence)
        area = int(np.count_nonzero(candidate.mask[candidate.box.slices]))
        self.best.append(FrameDetection(frame, candidate, area))
        self.best.sort(key=lambda detection: -detection.area * detection.candidate.confidence)
        del self.best[MAX_VIEWS_PER_TRACK:]


class Tracker:
    """Joins the candidates of one image, given in the order of their frames, into tracks."""

    def __init__(self, frames: range, detection_threshold: float) -> None:
        self._frames = frames
        self._high_confidence = (1 + detection_threshold) / 2
        self._open: list[CineTrack] = []
        self._closed: list[CineTrack] = []

    def add(self, frame: int, candidates: list[Candidate]) -> None:
        """Give each candidate to the open track that it overlaps most, or start a new track."""
        sample = self._frames.index(frame)
        self._close_tracks_before(sample - MAX_GAP - 1)
        for candidate in candidates:
            box = _box_in_frame(candidate)
            in_pane = [track for track in self._open if track.pane == candidate.view.pane]
            waiting = [track for track in in_pane if track.last_sample < sample]
            track = max(waiting, key=lambda track: _overlap(track.box, box), default=None)
            if track is None or _overlap(track.box, box) < MIN_OVERLAP:
                self._open.append(track := CineTrack(candidate.view.pane, box, sample))
            track.extend(sample, frame, candidate, box)

    def finish(self) -> list[CineTrack]:
        """Close all tracks, and return those that are not noise."""
        self._close_tracks_before(len(self._frames))
        return self._closed

    def _close_tracks_before(self, sample: int) -> None:
        ended = [track for track in self._open if track.last_sample < sample]
        self._closed += filter(self._is_supported, ended)
        self._open = [track for track in self._open if track.last_sample >= sample]

    def _is_supported(self, track: CineTrack) -> bool:
        """Whether to keep a track. In a loop, a weak detection that no nearby frame repeats is noise."""
        return len(self._frames) <= 2 or track.length > 1 or track.confidence >= self._high_confidence


def _box_in_frame(candidate: Candidate) -> Box:
    return candidate.box.shifted(candidate.view.left, candidate.view.top)


def _overlap(first: Box, second: Box) -> float:
    """Return the shared area over the smaller box's. Not IoU: a nodule changes size as the probe passes."""
    return (first & second).area / min(first.area, second.area)
