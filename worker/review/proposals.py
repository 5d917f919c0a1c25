"""Proposes each nodule's prior, by the sonographer's number, its place and its size. A reader confirms it."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from pipeline.core.anatomy import Level
from worker.review.state import ReviewedNodule, ReviewedStudy

SIMILAR_SIZE_RATIO = 1.3
MAX_SIZE_RATIO = 2.5
"""Beyond this factor, a nodule is proposed only if it has the same side and number."""


class Evidence(StrEnum):
    """What two nodules have in common."""

    NUMBER = "number"
    SIDE = "side"
    LEVEL = "level"
    SIZE = "size"


class Proposal(NamedTuple):
    """A nodule of an earlier study that may be the same one."""

    study: ReviewedStudy
    nodule: ReviewedNodule
    evidence: tuple[Evidence, ...]


_Pair = tuple[int, int]
"""A nodule's number in this study, and another's in the earlier one."""


def propose_priors(study: ReviewedStudy, earlier: Sequence[ReviewedStudy]) -> dict[int, Proposal]:
    """Propose a prior for each nodule that has none, by its number. `earlier` is newest first.

    A nodule is looked for in an older study only if nothing in the newer ones could be it.
    """
    searching = {number: now for number, now in study.active_nodules.items() if not now.edits.prior}
    taken = _linked_from(study)
    proposals = {}
    for place, other in enumerate(earlier):
        if not other.is_open:
            continue
        free = {
            number: was
            for number, was in other.active_nodules.items()
            if (other.study_uid, number) not in taken
        }
        candidates = {}
        for number, now in searching.items():
            for prior_number, was in free.items():
                if evidence := _evidence(now, was):
                    candidates[number, prior_number] = evidence
        matched, undecided = _match(candidates)
        for pair in matched:
            shared = tuple(kind for kind in Evidence if kind in candidates[pair])
            proposals[pair[0]] = Proposal(other, free[pair[1]], shared)
        settled = {number for number, _ in (*matched, *undecided)}
        searching = {number: now for number, now in searching.items() if number not in settled}
        taken |= _linked_from(other)
        # A nodule that was never linked to its own past is still in the older studies, as a false candidate.
        if searching and (older := earlier[place + 1 : place + 2]):
            taken |= {
                (one.study.study_uid, one.nodule.number) for one in propose_priors(other, older).values()
            }
    return proposals


def _linked_from(study: ReviewedStudy) -> set[tuple[str, int]]:
    return {scan.prior.key for reviewed in study.active_nodules.values() for scan in reviewed.history.scans}


def _evidence(now: ReviewedNodule, was: ReviewedNodule) -> frozenset[Evidence]:
    """Return what speaks for two nodules being one, or nothing if they cannot be."""
    if now.side and was.side and now.side is not was.side:
        return frozenset()
    if {now.level, was.level} == {Level.UPPER, Level.LOWER}:
        return frozenset()
    numbers, ratio = (now.nodule.location.number, was.nodule.location.number), _size_ratio(now, was)
    numbered = None not in numbers
    agreements = {
        # Each side may count from 1.
        Evidence.NUMBER: numbered and numbers[0] == numbers[1] and now.side is was.side,
        Evidence.SIDE: now.side is not None and now.side is was.side,
        Evidence.LEVEL: now.level is not None and now.level is was.level,
        Evidence.SIZE: ratio is not None and ratio <= SIMILAR_SIZE_RATIO,
    }
    evidence = frozenset(kind for kind, agrees in agreements.items() if agrees)
    if ratio and ratio > MAX_SIZE_RATIO and not evidence >= {Evidence.NUMBER, Evidence.SIDE}:
        return frozenset()
    if numbered and numbers[0] != numbers[1] and Evidence.SIZE not in evidence:
        return frozenset()
    return evidence


def _size_ratio(now: ReviewedNodule, was: ReviewedNodule) -> float | None:
    """Return the larger diameter over the smaller. None if a size is missing, or may be much larger."""
    if now.nodule.size is None or was.nodule.size is None:
        return None
    smaller, larger = sorted((now.nodule.size, was.nodule.size), key=lambda size: size.largest_mm)
    ratio = larger.largest_mm / smaller.largest_mm
    return None if smaller.lower_bound and ratio > SIMILAR_SIZE_RATIO else ratio


def _match(candidates: dict[_Pair, frozenset[Evidence]]) -> tuple[list[_Pair], list[_Pair]]:
    """Return the pairs that are clear, and those that stay ambiguous.

    A pair is clear if it has all the evidence of each rival for either of its nodules, and more.
    """
    matched: list[_Pair] = []
    left = list(candidates)
    while True:
        clear = (
            pair
            for pair in left
            if all(candidates[pair] > candidates[rival] for rival in _rivals(pair, left))
        )
        if (pair := next(clear, None)) is None:
            return matched, left
        matched.append(pair)
        settled = {pair, *_rivals(pair, left)}
        left = [other for other in left if other not in settled]


def _rivals(pair: _Pair, among: list[_Pair]) -> list[_Pair]:
    return [other for other in among if other != pair and (other[0] == pair[0] or other[1] == pair[1])]
