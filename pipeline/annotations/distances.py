"""Matches printed values with caliper pairs, so that each checks the other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.annotations.result_box import PrintedValue

PIXEL_TOLERANCE = 2.0
RELATIVE_TOLERANCE = 0.025
MAX_SCALE_RATIO = 1.05
VIEW_DEPTHS_MM = (10.0, 100.0)
"""A scale that makes the view shallower or deeper than this comes from a misread value."""


@dataclass(frozen=True)
class Span:
    """The distance between two calipers."""

    pixels: float
    """In pixel widths."""
    view_depth: float
    """The height of its view, in the same unit."""
    mm_per_pixel: float | None
    """Across, if the view has a scale."""


@dataclass(frozen=True)
class Matching:
    values: dict[int, int]
    """For each span that has one, the index of its printed value."""
    mm_per_pixel: float | None = None
    """The scale that the values give, where the views have none or a wrong one."""

    @property
    def is_checked(self) -> bool:
        """A scale that comes from a single value cannot check that value."""
        return self.mm_per_pixel is None or len(self.values) > 1


def match_values(spans: Sequence[Span], values: Sequence[PrintedValue]) -> Matching:
    """Match at the views' own scales. Failing that, find the one scale at which most values fit."""
    if matched := _match_at(spans, values, None):
        return Matching(matched)
    options: list[dict[int, int]] = []
    for span in spans:
        for value in values:
            scale = value.mm / span.pixels
            if value.is_measurement and VIEW_DEPTHS_MM[0] <= scale * span.view_depth <= VIEW_DEPTHS_MM[1]:
                options.append(_match_at(spans, values, scale))
    # Another number on the screen, such as the depth, may fit by chance, so measurements count first.
    ranks = [(sum(values[at].is_measurement for at in option.values()), len(option)) for option in options]
    highest = max(ranks, default=(0, 0))
    best = [option for option, rank in zip(options, ranks, strict=True) if rank == highest]
    # It takes two values that agree to overrule a scale, as after a zoom that the header does not know of.
    needed = 2 if any(span.mm_per_pixel for span in spans) else 1
    if highest[1] < needed:
        return Matching({})
    scales = [_scale(option, spans, values) for option in best]
    if max(scales) > MAX_SCALE_RATIO * min(scales):
        return Matching({})
    # Nearly equal values fit in several ways.
    closest = min(best, key=lambda option: _error(option, spans, values))
    return Matching(closest, _scale(closest, spans, values))


def _scale(matched: dict[int, int], spans: Sequence[Span], values: Sequence[PrintedValue]) -> float:
    return sum(values[index].mm for index in matched.values()) / sum(spans[index].pixels for index in matched)


def _error(matched: dict[int, int], spans: Sequence[Span], values: Sequence[PrintedValue]) -> float:
    scale = _scale(matched, spans, values)
    return sum(abs(values[value].mm - scale * spans[span].pixels) for span, value in matched.items())


def _match_at(spans: Sequence[Span], values: Sequence[PrintedValue], scale: float | None) -> dict[int, int]:
    """Pair each span with the nearest value within the tolerance, the closest pairs first."""
    fits = []
    for span_index, span in enumerate(spans):
        if not (mm_per_pixel := scale or span.mm_per_pixel):
            continue
        for value_index, value in enumerate(values):
            error = abs(value.mm - span.pixels * mm_per_pixel)
            tolerance = math.hypot(PIXEL_TOLERANCE * mm_per_pixel, RELATIVE_TOLERANCE * value.mm)
            if error <= tolerance + min(value.precision_mm, 0.1) / 2:
                fits.append((not value.is_measurement, error, span_index, value_index))
    matched: dict[int, int] = {}
    for *_, span_index, value_index in sorted(fits):
        if span_index not in matched and value_index not in matched.values():
            matched[span_index] = value_index
    return matched
