"""Decides which tracks show one nodule.

A nodule listed twice costs a reader a moment, while two nodules listed as one hide one of them. So tracks
are joined only on one of three kinds of evidence, and stay apart whenever another fits nearly as well.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pipeline.core.findings import Plane
from pipeline.study.similarity import TrackSimilarity, is_comparable
from pipeline.study.tracks import Track

MAX_REPEAT_DISTANCE = 1.3
MIN_REPEAT_CORRELATION = 0.85
MAX_PANE_DISTANCE = 1.6
"""Lenient, since two panes are nearly always saved together to show one nodule."""
MAX_PLANE_DISTANCE = 1.0
AMBIGUITY_MARGIN = 0.25


def group_tracks(tracks: Sequence[Track]) -> list[list[Track]]:
    """Return the tracks of each nodule. An image without a track has no effect on the result."""
    comparable = [track for track in tracks if is_comparable(track.key)]
    grouping = _Grouping(comparable)
    grouping.join_repeats()
    grouping.join_panes()
    grouping.join_planes()
    joined = [[comparable[index] for index in sorted(group)] for group in grouping.groups()]
    return joined + [[track] for track in tracks if not is_comparable(track.key)]


class _Grouping:
    """Disjoint groups of tracks, each track known by its index."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._tracks = tracks
        self._similarity = TrackSimilarity([track.key for track in tracks])
        self._group_of = list(range(len(tracks)))
        self._members = {index: [index] for index in self._group_of}
        self._views = {index: track.views for index, track in enumerate(tracks)}

    def groups(self) -> list[list[int]]:
        return sorted(self._members.values(), key=min)

    def join_repeats(self) -> None:
        """Join saves of the same scene. Only a group's first track is matched, so that it cannot drift."""
        firsts = np.empty(len(self._tracks), np.intp)
        count = 0
        for index in range(len(self._tracks)):
            near = firsts[:count][self._similarity.distance(index, firsts[:count]) <= MAX_REPEAT_DISTANCE]
            correlations = self._similarity.correlation(index, near)
            best_first = np.argsort(-correlations, kind="stable")
            alike = near[best_first[correlations[best_first] >= MIN_REPEAT_CORRELATION]]
            if not any(self._join(first, index) for first in alike.tolist()):
                firsts[count] = index
                count += 1

    def join_panes(self) -> None:
        """Join the tracks that two panes of one image have of the same nodule."""
        images: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, track in enumerate(self._tracks):
            images[track.sop_uid][track.key.pane].append(index)
        for panes in images.values():
            for left, right in combinations(panes.values(), 2):
                for pair in self._clear_matches(left, right, MAX_PANE_DISTANCE):
                    self._join(*pair)

    def join_planes(self) -> None:
        """Join transverse and longitudinal views. Both must be measured whole: nothing else links them."""
        seen_only_in: dict[Plane, list[int]] = defaultdict(list)
        for group in self.groups():
            planes = {self._tracks[index].key.plane for index in group} - {Plane.UNKNOWN}
            largest = max(group, key=lambda index: self._tracks[index].prominence)
            key = self._tracks[largest].key
            if len(planes) == 1 and key.size and not key.clipped:
                seen_only_in[planes.pop()].append(largest)
        transverse, longitudinal = seen_only_in[Plane.TRANSVERSE], seen_only_in[Plane.LONGITUDINAL]
        for pair in self._clear_matches(transverse, longitudinal, MAX_PLANE_DISTANCE):
            self._join(*pair)

    def _clear_matches(self, left: list[int], right: list[int], limit: float) -> Iterator[tuple[int, int]]:
        """Pairs in which each is the other's clear best."""
        lefts, rights = np.array(left, np.intp), np.array(right, np.intp)
        for one in left:
            other = self._clear_best(one, rights, limit)
            if other is not None and self._clear_best(other, lefts, limit) == one:
                yield one, other

    def _clear_best(self, one: int, others: NDArray[np.intp], limit: float) -> int | None:
        distances = self._similarity.distance(one, others)
        best = distances.min(initial=np.inf)
        contenders = others[distances < best + AMBIGUITY_MARGIN]
        return int(contenders[0]) if best <= limit and len(contenders) == 1 else None

    def _join(self, one: int, other: int) -> bool:
        """Merge two groups, unless a view shows them side by side or their grades contradict."""
        kept, absorbed = self._group_of[one], self._group_of[other]
        if kept == absorbed:
            return True
        if not self._views[kept].isdisjoint(self._views[absorbed]) or self._similarity.contradict(one, other):
            return False
        if len(self._members[kept]) < len(self._members[absorbed]):
            kept, absorbed = absorbed, kept
        for index in self._members[absorbed]:
            self._group_of[index] = kept
        self._members[kept] += self._members.pop(absorbed)
        self._views[kept] |= self._views.pop(absorbed)
        return True
