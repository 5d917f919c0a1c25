"""Gives each nodule the number that it had in the study's earlier revisions."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from pipeline.study.result import Nodule, NoduleView
from pipeline.views.box import Box

MIN_OVERLAP = 0.3

Places = dict[tuple[str, int], list[Box]]


def number_nodules(nodules: Sequence[Nodule], earlier: Mapping[int, Nodule]) -> list[int]:
    """`earlier` holds each number's last holder. Matching by place works across bundles too.

    When two nodules merge the better match lives on, and a number never passes to another nodule.
    """
    before = {number: _places(nodule.views) for number, nodule in earlier.items()}
    numbers = best_pairs(
        (_shared(places, before[number]), number, index)
        for index, places in enumerate(_places(nodule.views) for nodule in nodules)
        for number in before
    )
    fresh = count(max(earlier, default=0) + 1)
    return [numbers.get(index) or next(fresh) for index in range(len(nodules))]


def best_pairs(overlaps: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """From overlap, old and new: the old for each new. The best overlap goes first, and each is used once."""
    pairs: dict[int, int] = {}
    for _, old, new in sorted((-overlap, old, new) for overlap, old, new in overlaps if overlap):
        if new not in pairs and old not in pairs.values():
            pairs[new] = old
    return pairs


def overlap_of(ours: Iterable[NoduleView], theirs: Iterable[NoduleView]) -> float:
    """Summed over the frames that they share. Zero unless they lie in much the same place."""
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
