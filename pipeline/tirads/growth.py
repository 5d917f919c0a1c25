"""Significant growth, as ACR defines it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

MIN_SHARE = 0.2
MIN_MM = 2.0
MIN_VOLUME_SHARE = 0.5
_DIGITS = 6


@dataclass(frozen=True)
class Growth:
    """The change of a nodule's size between two studies."""

    significant: bool | None
    """None where too few dimensions, or their axes, are known to say."""
    volume_share: float | None
    """The relative change in volume: 0.5 is 50% larger."""


def growth_of(before_mm: Sequence[float], after_mm: Sequence[float], *, by_axis: bool = True) -> Growth:
    """Judge growth: 20% and 2 mm in two dimensions, or 50% in volume.

    With `by_axis`, both list the same axes in the same order. Otherwise they are paired largest with
    largest, and growth that only another pairing shows is left open.
    """
    if len(before_mm) != len(after_mm):
        return Growth(None, None)
    if not by_axis:
        before_mm, after_mm = sorted(before_mm), sorted(after_mm)
    whole = len(after_mm) == 3
    share = round(math.prod(after_mm) / math.prod(before_mm) - 1, _DIGITS) if whole else None
    if _grew_in_two_dimensions(before_mm, after_mm) or (share or 0) >= MIN_VOLUME_SHARE:
        return Growth(True, share)
    possible = not by_axis and any(
        _grew_in_two_dimensions(before_mm, order) for order in permutations(after_mm)
    )
    return Growth(None if possible or not whole else False, share)


def _grew_in_two_dimensions(before_mm: Sequence[float], after_mm: Sequence[float]) -> bool:
    pairs = zip(before_mm, after_mm, strict=True)
    return sum(round(new - old - max(MIN_MM, MIN_SHARE * old), _DIGITS) >= 0 for old, new in pairs) >= 2
