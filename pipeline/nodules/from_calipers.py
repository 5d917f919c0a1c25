"""Matches calipers to the network's outlines, and outlines what they measure where it has none."""

from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np

from pipeline.annotations.calipers import CaliperPair
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.overlap import fill_outlines
from pipeline.nodules.segmentation import ViewMaps, at_view_size, boundary
from pipeline.views.view import View

Group: TypeAlias = Sequence[CaliperPair]

MAX_GAP = 0.25
"""The mean distance from the calipers to an outline that they measure, as a share of their length."""
MIN_GAP_PIXELS = 3
BREADTH = 0.75
"""A nodule's usual extent across a lone pair of calipers, as a share of the pair's length."""
POINTS_PER_ARC = 16


def apply_calipers(
    view: View,
    groups: Sequence[Group],
    candidates: Sequence[Candidate],
    maps: ViewMaps | None,
    pixel_aspect: float,
) -> list[tuple[Candidate, int | None]]:
    """Return a view's candidates from left to right, each with the index of the group that measures it.

    Every group gets one candidate, so the caller leaves out those that measure a lobe or the isthmus.
    """
    free = list(candidates)
    measured: dict[int, Candidate] = {}
    for index, group in enumerate(groups):
        match = measured_candidate(group, free)
        measured[index] = match or outline_from_calipers(view, group, maps, pixel_aspect)
        free = [candidate for candidate in free if candidate is not match]
    results: list[tuple[Candidate, int | None]] = [(found, index) for index, found in measured.items()]
    results += [(candidate, None) for candidate in free]
    return sorted(results, key=lambda result: int(boundary(result[0])[:, 0].min()))


def measured_candidate(group: Group, candidates: Sequence[Candidate]) -> Candidate | None:
    """Return the candidate whose boundary the calipers lie on, if there is one."""
    gaps = [_gap(group, candidate) for candidate in candidates]
    return candidates[gaps.index(min(gaps))] if gaps and min(gaps) <= MAX_GAP else None


def outline_from_calipers(view: View, group: Group, maps: ViewMaps | None, pixel_aspect: float) -> Candidate:
    """Draw a smooth outline through the calipers. Its confidence is the network's support for it."""
    mask = fill_outlines([np.rint(_curve(group, pixel_aspect)).tolist()], *view.pixels.shape)
    if maps is None:
        return Candidate(view, mask, pixel_aspect, 0.0, from_calipers=True)
    support = maps.presence * float(at_view_size(maps.nodule, view)[mask].mean())
    gland = at_view_size(maps.gland, view) > 0.5
    return Candidate(view, mask, pixel_aspect, support, gland, maps.upside_down, from_calipers=True)


def _gap(group: Group, candidate: Candidate) -> float:
    outline = boundary(candidate)
    gaps = [abs(cv2.pointPolygonTest(outline, end, True)) for pair in group for end in (pair.start, pair.end)]
    return (float(np.mean(gaps)) - MIN_GAP_PIXELS) / max(pair.length for pair in group)


def _curve(group: Group, pixel_aspect: float) -> np.ndarray:
    """Four quarters of ellipses that join the ends of the first two pairs, as x and y."""
    square = np.array([1, pixel_aspect])
    start, end = np.array([group[0].start, group[0].end]) * square
    along, middle = end - start, (start + end) / 2
    if len(group) == 1:
        across = BREADTH / 2 * np.array([-along[1], along[0]])
        side, other_side = middle + across, middle - across
    else:
        side, other_side = np.array([group[1].start, group[1].end]) * square
    # In these coordinates the pairs are the axes, and the outline touches each side of their box.
    axes = np.array([along, other_side - side])
    ends = np.array([start, side, end, other_side]) @ np.linalg.inv(axes)
    angles = np.linspace(0, np.pi / 2, POINTS_PER_ARC)[:, None]
    arcs = []
    for index, (first, second) in enumerate(zip(ends, np.roll(ends, -1, axis=0), strict=True)):
        centre = np.array([first[0], second[1]] if index % 2 else [second[0], first[1]])
        arcs.append(centre + (first - centre) * np.cos(angles) + (second - centre) * np.sin(angles))
    return np.asarray(np.concatenate(arcs) @ axes / square)
