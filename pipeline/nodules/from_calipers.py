"""Matches calipers to the network's outlines, and outlines what they measure where it has none."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeAlias

import cv2
import numpy as np

from pipeline.annotations.calipers import CaliperPair
from pipeline.core.arrays import Mask
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.overlap import fill_outlines
from pipeline.nodules.segmentation import ViewMaps, at_view_size, boundary
from pipeline.views.view import View

Group: TypeAlias = Sequence[CaliperPair]

MAX_GAP = 0.12
"""The mean distance from the calipers to an outline that they measure, as a share of their length.

On TN5000, an outline through the calipers fits the reader's box better than one that is further away.
"""
SLACK_PIXELS = 3
MIN_EXTENT, MAX_EXTENT = 0.65, 1.6
"""An outline's extent along the calipers that measure it, as a share of their length."""
BREADTH = 0.75
"""A nodule's usual extent across a lone pair of calipers, as a share of the pair's length."""
MIN_LOBE_MM = 12
"""Shorter calipers round one of the network's outlines measure that nodule, and not its lobe."""
USUAL_VIEW_WIDTH_MM = 40
MIN_SHARE_INSIDE = 0.5
MAX_AREA_RATIO = 3
"""An outline that exceeds the calipers' by more may be a larger nodule, of which they measure a part."""
POINTS_PER_ARC = 16


def apply_calipers(
    view: View,
    groups: Sequence[Group],
    candidates: Sequence[Candidate],
    maps: ViewMaps,
    pixel_aspect: float,
    named: Collection[int] = (),
) -> list[tuple[Candidate, int | None]]:
    """Return a view's candidates from left to right, each with the index of the group that measures it.

    Every group gets one candidate, so the caller leaves out those that measure a lobe or the isthmus.
    `named` holds the groups that the screen calls nodules.

    Where the network outlined somewhat too much, or only the core of a small nodule, the calipers' outline
    replaces it and takes its confidence. One that may be another nodule is kept, so that none is lost.
    """
    free = list(candidates)
    results: list[tuple[Candidate, int | None]] = []
    unmatched = []
    for index, group in enumerate(groups):
        if match := measured_candidate(group, free):
            results.append((match, index))
            free = [candidate for candidate in free if candidate is not match]
        else:
            unmatched.append(index)
    for index in unmatched:
        drawn = outline_from_calipers(view, groups[index], _without(candidates, maps), pixel_aspect)
        around = [candidate for candidate in free if _lies_closely_round(candidate, drawn)]
        cores = [candidate for candidate in free if _lies_inside(candidate, drawn)]
        if around and len(groups[index]) == 1:
            # One pair does not show whether the nodule is taller than wide. The network's outline does.
            drawn = replace(drawn, mask=around[0].mask & _between(groups[index][0], drawn.mask.shape))
        if around or _is_smaller_than_a_lobe(groups[index], view):
            taken = around + cores
            chosen = replace(drawn, confidence=max(one.confidence for one in (drawn, *taken)))
        elif index in named and len(cores) == 1:
            # The core is what gets graded, since the name may be left over while a lobe is measured.
            chosen, taken = cores[0], cores
        else:
            chosen, taken = drawn, []
        free = [candidate for candidate in free if not any(candidate is one for one in taken)]
        results.append((chosen, index))
    results += [(candidate, None) for candidate in free]
    return sorted(results, key=lambda result: result[0].box.left)


def measured_candidate(group: Group, candidates: Sequence[Candidate]) -> Candidate | None:
    """Return the candidate whose boundary the calipers lie on, if there is one."""
    gaps = [_gap(group, candidate) for candidate in candidates]
    return candidates[gaps.index(min(gaps))] if gaps and min(gaps) <= MAX_GAP else None


def outline_from_calipers(view: View, group: Group, maps: ViewMaps, pixel_aspect: float) -> Candidate:
    """Draw a smooth outline through the calipers.

    Its confidence is the view's `presence` times the mean probability inside it.
    """
    mask = fill_outlines([np.rint(_curve(group, pixel_aspect)).tolist()], *view.pixels.shape)
    support = maps.presence * float(at_view_size(maps.nodule, view)[mask].mean())
    gland = at_view_size(maps.gland, view) > 0.5
    return Candidate(view, mask, pixel_aspect, support, gland, maps.upside_down, from_calipers=True)


def _gap(group: Group, candidate: Candidate) -> float:
    """The calipers' mean distance from the boundary over their length. Infinite if it has another size."""
    outline, longest = boundary(candidate), max(group, key=lambda pair: pair.length)
    extent = np.ptp(outline @ np.subtract(longest.end, longest.start)) / longest.length
    if not MIN_EXTENT * longest.length - SLACK_PIXELS <= extent <= MAX_EXTENT * longest.length + SLACK_PIXELS:
        return math.inf
    gaps = [abs(cv2.pointPolygonTest(outline, end, True)) for pair in group for end in (pair.start, pair.end)]
    return (float(np.mean(gaps)) - SLACK_PIXELS) / longest.length


def _without(candidates: Sequence[Candidate], maps: ViewMaps) -> ViewMaps:
    """Erase the network's own outlines from its map, or a nodule would lend support to its lobe."""
    if not candidates:
        return maps
    outlined = np.logical_or.reduce([candidate.mask for candidate in candidates]).astype(np.float32)
    coarse = cv2.resize(outlined, maps.nodule.shape[::-1], interpolation=cv2.INTER_AREA)
    return replace(maps, nodule=maps.nodule * (coarse == 0))


def _is_smaller_than_a_lobe(group: Group, view: View) -> bool:
    mm_per_pixel = view.scale.mm_across if view.scale else USUAL_VIEW_WIDTH_MM / view.pixels.shape[1]
    return max(pair.length for pair in group) * mm_per_pixel < MIN_LOBE_MM


def _lies_inside(candidate: Candidate, drawn: Candidate) -> bool:
    return bool(drawn.mask[candidate.mask].mean() >= MIN_SHARE_INSIDE)


def _lies_closely_round(candidate: Candidate, drawn: Candidate) -> bool:
    ratio = np.count_nonzero(candidate.mask) / np.count_nonzero(drawn.mask)
    return bool(1 <= ratio <= MAX_AREA_RATIO) and _lies_inside(drawn, candidate)


def _between(pair: CaliperPair, shape: tuple[int, ...]) -> Mask:
    """The band of pixels that is square to a pair, from one of its ends to the other."""
    (x, y), (across, down) = pair.start, np.subtract(pair.end, pair.start) / pair.length
    along = np.add.outer((np.arange(shape[0]) - y) * down, (np.arange(shape[1]) - x) * across)
    return np.asarray((along >= 0) & (along <= pair.length))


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
