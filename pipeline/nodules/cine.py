"""Which frames of a cine loop to look at, and how to follow a nodule through them."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from pipeline.nodules.candidate import Candidate

MIN_SAMPLES, MAX_SAMPLES = 16, 250
USUAL_STEP = 4
LONGEST_STEP_MS = 170
"""About 1 mm of a sweep. Four frames take no longer, unless the loop has under 24 a second."""
LONGEST_GAP = 2
"""Sampled frames in which a nodule may go unseen, and still be the same nodule."""
MIN_OVERLAP = 0.3
KEPT_VIEWS = 3

Box = tuple[int, int, int, int]


def sampled_frames(frames: int, frame_ms: float = 0.0) -> range:
    usual = min(USUAL_STEP, int(LONGEST_STEP_MS / max(frame_ms, 1)))
    step = max(1, min(usual, frames // MIN_SAMPLES), math.ceil(frames / MAX_SAMPLES))
    return range((frames - 1) % step // 2, frames, step)


@dataclass(frozen=True)
class FrameDetection:
    frame: int
    """From 0."""
    candidate: Candidate
    area: int


@dataclass
class Track:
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
        self.best.append(FrameDetection(frame, candidate, int(np.count_nonzero(candidate.mask))))
        self.best.sort(key=lambda glimpse: -glimpse.area * glimpse.candidate.confidence)
        del self.best[KEPT_VIEWS:]


class Tracker:
    """Joins the candidates of one image, given in the order of their frames, into tracks."""

    def __init__(self, frames: range, detection_threshold: float) -> None:
        self._frames = frames
        self._beyond_doubt = (1 + detection_threshold) / 2
        self._open: list[Track] = []
        self._closed: list[Track] = []

    def add(self, frame: int, candidates: list[Candidate]) -> None:
        sample = self._frames.index(frame)
        self._close_tracks_before(sample - LONGEST_GAP - 1)
        for candidate in candidates:
            box = _box(candidate)
            waiting = [t for t in self._open if t.pane == candidate.view.pane and t.last_sample < sample]
            track = max(waiting, key=lambda track: _overlap(track.box, box), default=None)
            if track is None or _overlap(track.box, box) < MIN_OVERLAP:
                self._open.append(track := Track(candidate.view.pane, box, sample))
            track.extend(sample, frame, candidate, box)

    def finish(self) -> list[Track]:
        self._close_tracks_before(len(self._frames))
        return self._closed

    def _close_tracks_before(self, sample: int) -> None:
        self._closed += [t for t in self._open if t.last_sample < sample and self._is_supported(t)]
        self._open = [track for track in self._open if track.last_sample >= sample]

    def _is_supported(self, track: Track) -> bool:
        """A still stands alone. In a loop, a doubtful flicker that no neighbour repeats is noise."""
        return len(self._frames) <= 2 or track.length > 1 or track.confidence >= self._beyond_doubt


def _box(candidate: Candidate) -> Box:
    left, top, width, height = cv2.boundingRect(candidate.mask.view(np.uint8))
    left, top = left + candidate.view.left, top + candidate.view.top
    return left, top, left + width, top + height


def _overlap(first: Box, second: Box) -> float:
    """As a share of the smaller box, since a nodule grows and shrinks as the probe passes."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    smaller = min((right - left) * (bottom - top) for left, top, right, bottom in (first, second))
    return max(width, 0) * max(height, 0) / smaller
