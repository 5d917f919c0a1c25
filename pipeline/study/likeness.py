"""How alike the tracks of a study look. tests/benchmarks/grouping.py measures what follows from it."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pipeline.findings import Sighting
from pipeline.study.appearance import ECHOES, LENGTH

Indices: TypeAlias = Sequence[int] | NDArray[np.intp]

TRAITS = {
    "height": (0.0, 0.10),
    "width": (0.0, 0.25),
    "depth": (0.0, 0.11),
    "echo": (15.0, 0.11),
    "echo spread": (2.0, 0.13),
    "echo above": (15.0, 0.13),
    "echo below": (15.0, 0.15),
}
"""An offset that steadies the logarithm near black, and how far that logarithm usually differs between two
planes of one nodule: the root mean square over the two-pane images of DDTI's even cases."""

CONTRADICTION = 0.5
"""Views are kept apart if their chances of reaching some grade differ by more. Pooling would hide that."""


class Likeness:
    """Compares one sighting with many at once. Lengths in pixels never come near lengths in millimetres."""

    def __init__(self, sightings: Sequence[Sighting]) -> None:
        appearances = np.array([sighting.appearance for sighting in sightings]).reshape(-1, LENGTH)
        geometry = np.array([_geometry(sighting) for sighting in sightings]).reshape(-1, 3)
        offsets, spreads = np.array(list(TRAITS.values())).T
        traits = np.hstack([geometry, appearances[:, :ECHOES]]) + offsets
        self._traits = np.log(np.maximum(traits, 0.1)) / spreads / np.sqrt(len(TRAITS))
        scenes = appearances[:, ECHOES:] - appearances[:, ECHOES:].mean(axis=1, keepdims=True)
        self._scenes = scenes / np.maximum(np.linalg.norm(scenes, axis=1, keepdims=True), 1.0)
        self._grades = np.array([list(sighting.scores.values()) for sighting in sightings]).cumsum(axis=-1)

    def distance(self, one: int, others: Indices) -> NDArray[np.float64]:
        """About 1 between two planes of one nodule, and 4 between unrelated nodules."""
        distances: NDArray[np.float64] = np.linalg.norm(self._traits[others] - self._traits[one], axis=1)
        return distances

    def correlation(self, one: int, others: Indices) -> NDArray[np.float64]:
        """Of the surroundings: near 1 only where the probe has hardly moved."""
        correlations: NDArray[np.float64] = self._scenes[others] @ self._scenes[one]
        return correlations

    def contradict(self, one: int, other: int) -> bool:
        return bool(np.any(np.abs(self._grades[one] - self._grades[other]) > CONTRADICTION))


def is_comparable(sighting: Sighting) -> bool:
    return len(sighting.appearance) == LENGTH


def _geometry(sighting: Sighting) -> tuple[float, float, float]:
    if size := sighting.size:
        return size.height_mm, size.width_mm, size.depth_mm
    xs, ys = zip(*sighting.outline, strict=True)
    return max(ys) - min(ys), max(xs) - min(xs), (max(ys) + min(ys)) / 2 - sighting.view_box[1]
