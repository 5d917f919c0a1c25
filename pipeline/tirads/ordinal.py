"""A point estimate and a range, from the probabilities of ordered categories."""

from collections.abc import Sequence
from itertools import accumulate

COVERAGE = 0.9
_ROUNDING = 1e-6


def median_index(probabilities: Sequence[float]) -> int:
    """Return the median category, whose expected error is least. A tie goes to the more suspicious one."""
    half = sum(probabilities) / 2
    return next(index for index, below in enumerate(accumulate(probabilities)) if below > half + _ROUNDING)


def credible_range(probabilities: Sequence[float], coverage: float = COVERAGE) -> tuple[int, int]:
    """Return the first and last index of the shortest run that holds `coverage` of the probability.

    Of equally short runs it is the likeliest, then the more suspicious. Any run that holds more than half of
    the probability holds the median too.
    """
    below = [0.0, *accumulate(probabilities)]
    count = len(probabilities)
    for length in range(1, count):
        held, first = max(
            (round(below[first + length] - below[first], 9), first) for first in range(count - length + 1)
        )
        if held >= coverage * below[-1] - _ROUNDING:
            return first, first + length - 1
    return 0, count - 1
