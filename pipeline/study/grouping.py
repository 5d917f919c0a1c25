"""Decides which tracks show one nodule.

A nodule listed twice costs a reader a moment, while two nodules listed as one hide one of them. So tracks
are joined only on evidence, and stay apart whenever another fits nearly as well. The sonographer's labels
and measurements come first. Tracks with different sides or numbers are never joined.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pipeline.core.anatomy import Plane, Side
from pipeline.core.annotations import Label
from pipeline.study.similarity import MIN_REPEAT_CORRELATION, TrackSimilarity, is_comparable
from pipeline.study.structures import Extents, add_extents, differ
from pipeline.study.tracks import Track

MAX_REPEAT_DISTANCE = 1.3
MAX_PANE_DISTANCE = 1.6
"""Lenient, since two panes are nearly always saved together to show one nodule."""
MAX_PLANE_DISTANCE = 1.0
MAX_SAME_SIDE_DISTANCE = 2.2
"""To a nodule that the sonographer recorded on the same side."""
MAX_SAME_NUMBER_DISTANCE = 3.0
"""Beyond this, an unmeasured detection under a numbered caption is some other nodule."""
AMBIGUITY_MARGIN = 0.25
COST_PER_NODULE_BETWEEN = 0.5


def group_tracks(tracks: Sequence[Track]) -> list[list[Track]]:
    """Return the tracks of each nodule. An image without a track has no effect on the result."""
    comparable = [track for track in tracks if is_comparable(track.key)]
    grouping = _Grouping(comparable)
    grouping.join_numbers()
    grouping.join_repeats()
    grouping.join_measured()
    grouping.join_panes()
    grouping.join_planes()
    grouping.join_survey_views()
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
        self._labels = {index: track.key.label for index, track in enumerate(tracks)}

    def groups(self) -> list[list[int]]:
        return sorted(self._members.values(), key=min)

    def join_numbers(self) -> None:
        """Join the tracks that have the same number. One without a side needs the number to be unique."""
        numbered: dict[tuple[Side | None, int], list[int]] = defaultdict(list)
        for index in sorted(self._labels, key=lambda index: not self._tracks[index].key.is_measured):
            if number := self._labels[index].number:
                numbered[self._labels[index].side, number].append(index)
        for side, number in list(numbered):
            sides = [other for other in Side if (other, number) in numbered]
            if side is None and len(sides) == 1:
                numbered[sides[0], number] += numbered.pop((side, number))
        for indices in numbered.values():
            firsts: list[int] = []
            for index in indices:
                is_measured = self._tracks[index].key.is_measured
                near = [
                    first
                    for first in firsts
                    if is_measured or self._distance([index], self._group(first)) <= MAX_SAME_NUMBER_DISTANCE
                ]
                if not any(self._join(first, index, recorded=True) for first in near):
                    firsts.append(index)

    def join_measured(self) -> None:
        """Join nodules that were each measured in one plane, by side, level, order and size."""
        measured = [group for group in self.groups() if self._measured(group)]
        measured.sort(
            key=lambda group: min(_position(self._tracks[index]) for index in self._measured(group))
        )
        options = []
        for (first, one), (second, other) in combinations(enumerate(measured), 2):
            between = [self._label(group) for group in measured[first + 1 : second]]
            if (cost := self._cost_of_joining(one, other, between)) is not None:
                options.append((cost, one[0], other[0]))
        for _, one_index, other_index in sorted(options):
            if self._complete_each_other(self._group(one_index), self._group(other_index)):
                self._join(one_index, other_index, recorded=True)

    def _cost_of_joining(self, one: list[int], other: list[int], between: list[Label]) -> float | None:
        """Return None if two measured groups cannot be joined. Otherwise a lower cost is a better match."""
        ours, theirs = self._label(one), self._label(other)
        distance = self._distance(one, other)
        same_level = bool(ours.level) and ours.level is theirs.level
        if ours.side and theirs.side:
            between = [label for label in between if not label.contradicts(Label(side=ours.side))]
            # Consecutive measurements at one place are of one nodule, however unlike its planes look.
            limit = np.inf if same_level and not between else MAX_SAME_NUMBER_DISTANCE + 1
        else:
            limit = -1 if between else MAX_PANE_DISTANCE
        if distance > limit:
            return None
        return distance + COST_PER_NODULE_BETWEEN * len(between) - same_level

    def _complete_each_other(self, one: list[int], other: list[int]) -> bool:
        """Return whether two measured groups may be the two planes of one nodule."""
        ours, theirs = (
            [self._tracks[index].key for index in self._measured(group)] for group in (one, other)
        )
        planes = [{key.plane for key in keys} - {Plane.UNKNOWN} for keys in (ours, theirs)]
        if planes[0] and planes[1]:
            return planes[0].isdisjoint(planes[1])
        return all(
            sum(max(len(key.calipers), len(key.distances)) for key in keys) < 3 for keys in (ours, theirs)
        )

    def join_survey_views(self) -> None:
        """Join what nobody measured to the recorded nodule on its side that it clearly resembles most."""
        recorded = [group for group in self.groups() if self._measured(group) or self._label(group).number]
        for group in [group for group in self.groups() if group not in recorded]:
            label = self._label(group)
            distances = sorted(
                (self._distance(group, [index]), index)
                for other in recorded
                if label.side
                and self._label(other).side is label.side
                and not label.contradicts(self._label(other))
                for index in other
            )
            if distances and distances[0][0] <= MAX_SAME_SIDE_DISTANCE:
                # Either way it is a view of a listed nodule, so a close second does not stop it.
                any(
                    self._join(other, group[0])
                    for distance, other in distances
                    if distance <= MAX_SAME_SIDE_DISTANCE
                )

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

    def _group(self, index: int) -> list[int]:
        return self._members[self._group_of[index]]

    def _label(self, group: list[int]) -> Label:
        return self._labels[self._group_of[group[0]]]

    def _measured(self, group: list[int]) -> list[int]:
        return [index for index in group if self._tracks[index].key.is_measured]

    def _extents(self, group: list[int]) -> Extents:
        extents: Extents = {}
        for index in self._measured(group):
            add_extents(extents, self._tracks[index].key.distances, self._tracks[index].key.plane)
        return extents

    def _distance(self, one: list[int], other: list[int]) -> float:
        return float(min(self._similarity.distance(index, other).min() for index in one))

    def _join(self, one: int, other: int, *, recorded: bool = False) -> bool:
        """Merge two groups, unless a view shows them side by side, or their labels or sizes contradict.

        Grades that contradict keep them apart too, unless the sonographer `recorded` them as one nodule.
        """
        kept, absorbed = self._group_of[one], self._group_of[other]
        if kept == absorbed:
            return True
        if not self._views[kept].isdisjoint(self._views[absorbed]):
            return False
        if self._labels[kept].contradicts(self._labels[absorbed]):
            return False
        if differ(self._extents(self._members[kept]), self._extents(self._members[absorbed])):
            return False
        if not recorded and self._similarity.contradict(one, other):
            return False
        if len(self._members[kept]) < len(self._members[absorbed]):
            kept, absorbed = absorbed, kept
        for index in self._members[absorbed]:
            self._group_of[index] = kept
        self._members[kept] += self._members.pop(absorbed)
        self._views[kept] |= self._views.pop(absorbed)
        self._labels[kept] = self._labels[kept].over(self._labels.pop(absorbed))
        return True


def _position(track: Track) -> tuple[tuple[int, ...], str, int]:
    return track.key.order, track.sop_uid, track.key.pane
