"""Measures how alike the tracks of a study look. tests/benchmarks/grouping.py measures the effect."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pipeline.core.findings import Detection
from pipeline.features.appearance import ECHOES, LENGTH

Indices: TypeAlias = Sequence[int] | NDArray[np.intp]
Dimensions: TypeAlias = tuple[float, float, float]

TRAITS = {
    "height": (0.0, 0.10),
    "width": (0.0, 0.35),
    "depth": (0.0, 0.11),
    "echo": (15.0, 0.11),
    "echo spread": (2.0, 0.13),
    "echo above": (15.0, 0.13),
    "echo below": (15.0, 0.15),
}
"""An offset that steadies the logarithm near black, and how far that logarithm usually differs between two
planes of one nodule: the root mean square over the two-pane images of DDTI's even cases. Width gets more
room, or the nodules that are taller than wide would be the ones split."""

MIN_REPEAT_CORRELATION = 0.85
"""Between two saves of the same scene."""
MAX_GRADE_DIFFERENCE = 0.5
"""Views are kept apart if their chances of reaching some grade differ by more. Pooling would hide that."""


class TrackSimilarity:
    """Compares one detection with many at once: in millimetres where both have them, else in pixels."""

    def __init__(self, detections: Sequence[Detection]) -> None:
        appearances = np.array([detection.appearance for detection in detections]).reshape(-1, LENGTH)
        echoes = appearances[:, :ECHOES]
        self._in_pixels = _traits([_in_pixels(detection) for detection in detections], echoes)
        self._in_mm = _traits([_in_mm(detection) for detection in detections], echoes)
        scenes = appearances[:, ECHOES:] - appearances[:, ECHOES:].mean(axis=1, keepdims=True)
        self._scenes = scenes / np.maximum(np.linalg.norm(scenes, axis=1, keepdims=True), 1.0)
        self._grades = np.array([list(detection.scores.values()) for detection in detections]).cumsum(axis=-1)

    def distance(self, one: int, others: Indices) -> NDArray[np.float64]:
        """Compare size and echo: about 1 between planes of one nodule, 4 between unrelated ones."""
        in_mm, in_pixels = (
            np.linalg.norm(traits[others] - traits[one], axis=1) for traits in (self._in_mm, self._in_pixels)
        )
        distances: NDArray[np.float64] = np.where(np.isnan(in_mm), in_pixels, in_mm)
        return distances

    def correlation(self, one: int, others: Indices) -> NDArray[np.float64]:
        """Correlate the surroundings. The result is near 1 only where the probe has hardly moved."""
        correlations: NDArray[np.float64] = self._scenes[others] @ self._scenes[one]
        return correlations

    def contradict(self, one: int, other: int) -> bool:
        return bool(np.any(np.abs(self._grades[one] - self._grades[other]) > MAX_GRADE_DIFFERENCE))


def is_comparable(detection: Detection) -> bool:
    return len(detection.appearance) == LENGTH


def _traits(geometry: Sequence[Dimensions], echoes: NDArray[np.float64]) -> NDArray[np.float64]:
    offsets, spreads = np.array(list(TRAITS.values())).T
    traits = np.hstack([np.reshape(geometry, (-1, 3)), echoes]) + offsets
    scaled: NDArray[np.float64] = np.log(np.maximum(traits, 0.1)) / spreads / np.sqrt(len(TRAITS))
    return scaled


def _in_mm(detection: Detection) -> Dimensions:
    size = detection.size
    return (size.height_mm, size.width_mm, size.depth_mm) if size else (np.nan, np.nan, np.nan)


def _in_pixels(detection: Detection) -> Dimensions:
    xs, ys = zip(*detection.outline, strict=True)
    return max(ys) - min(ys), max(xs) - min(xs), (max(ys) + min(ys)) / 2 - detection.view_box[1]
