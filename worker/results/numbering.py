"""Gives each nodule the number that it had in the study's earlier revisions."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from pipeline.core.anatomy import Side
from pipeline.study.result import Nodule, NoduleView
from pipeline.views.box import Box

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
    for index in sorted(range(len(nodules)), key=lambda index: _recorded_order(nodules[index])):
        numbers[index] = numbers.get(index) or next(fresh)
    return [numbers[index] for index in range(len(nodules))]


def _same_records(one: Nodule, other: Nodule) -> float:
    score = SAME_MEASUREMENT * any(record in other.measurements for record in one.measurements)
    ours, theirs = one.location, other.location
    if ours.number and not (one.views and other.views):
        score += SAME_LABEL * ((ours.side, ours.number) == (theirs.side, theirs.number))
    return score


def _recorded_order(nodule: Nodule) -> tuple[bool, int, int]:
    side, number = nodule.location.side, nodule.location.number
    return not number, number or 0, [*Side, None].index(side) if number else 0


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
