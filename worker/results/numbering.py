"""Gives each nodule the number that it had in the study's earlier revisions."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from pipeline.study.result import Nodule, NoduleView
from pipeline.views.box import Box
from worker.results.names import name_nodules, report_order

MIN_OVERLAP = 0.3
SAME_MEASUREMENT, SAME_LABEL = 0.2, 0.05
"""What these count for in a match. Together they are less than any overlap of outlines."""

Places = dict[tuple[str, int], list[Box]]


def number_nodules(nodules: Sequence[Nodule], earlier: Mapping[int, Nodule]) -> list[int]:
    """Return a number for each nodule. `earlier` has the last nodule that held each number.

    Nodules are matched by position, which works across bundles too, or else by what the sonographer
    recorded. When two merge, the better match keeps its number. A number never passes to another nodule.
    """
    before = {number: _places(nodule.views) for number, nodule in earlier.items()}
    overlaps: list[tuple[float, int, int]] = []
    for index, nodule in enumerate(nodules):
        places = _places(nodule.views)
        for number, old in before.items():
            overlaps.append((_shared(places, old) + _same_records(nodule, earlier[number]), number, index))
    numbers = best_pairs(overlaps)
    fresh = count(max(earlier, default=0) + 1)
    # In the sonographer's order, so that most nodules' names equal their numbers.
    for index in _in_recorded_order(nodules):
        numbers[index] = numbers.get(index) or next(fresh)
    return [numbers[index] for index in range(len(nodules))]


def _same_records(one: Nodule, other: Nodule) -> float:
    score = SAME_MEASUREMENT * any(record in other.measurements for record in one.measurements)
    ours, theirs = one.location, other.location
    if ours.number and not (one.views and other.views):
        score += SAME_LABEL * ((ours.side, ours.number) == (theirs.side, theirs.number))
    return score


def _in_recorded_order(nodules: Sequence[Nodule]) -> list[int]:
    """Return the indices of the nodules that the sonographer numbered, as in a report, and then the rest."""
    locations = {index: nodule.location for index, nodule in enumerate(nodules)}
    names = name_nodules(locations, locations)
    return sorted(locations, key=lambda index: report_order(names[index]))


def best_pairs(overlaps: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """Match greedily, given (overlap, old, new) triples, and return the old item for each new one.

    The largest overlap goes first, and each item is used once.
    """
    pairs: dict[int, int] = {}
    for _, old, new in sorted((-overlap, old, new) for overlap, old, new in overlaps if overlap):
        if new not in pairs and old not in pairs.values():
            pairs[new] = old
    return pairs


def overlap_of(ours: Iterable[NoduleView], theirs: Iterable[NoduleView]) -> float:
    """Return two nodules' intersection over union, summed over frames where it reaches `MIN_OVERLAP`."""
    return _shared(_places(ours), _places(theirs))


def _places(views: Iterable[NoduleView]) -> Places:
    places: Places = {}
    for sop_uid, detection in views:
        across, down = zip(*detection.outline, strict=True)
        box = Box(min(across), min(down), max(across) + 1, max(down) + 1)
        places.setdefault((sop_uid, detection.frame), []).append(box)
    return places


def _shared(ours: Places, theirs: Places) -> float:
    overlaps = (a.iou(b) for frame in ours.keys() & theirs.keys() for a in ours[frame] for b in theirs[frame])
    return sum(overlap for overlap in overlaps if overlap >= MIN_OVERLAP)
