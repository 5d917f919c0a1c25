"""Gathers a frame's calipers and printed values by the structure that they measure."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pipeline.annotations.calipers import CaliperPair
from pipeline.annotations.distances import Matching, Span, match_values
from pipeline.annotations.result_box import PrintedValue
from pipeline.core.anatomy import Axis
from pipeline.core.annotations import Distance, Label, Origin
from pipeline.views.view import View

MIN_UNCHECKED_CONFIDENCE = 0.8


@dataclass
class MeasuredStructure:
    """What was measured of one structure in one frame."""

    pane: int
    """An index into the frame's views."""
    calipers: tuple[CaliperPair, ...] = ()
    """Empty if there are only printed values."""
    name: Label = field(default_factory=Label)
    """What the result box calls it."""
    distances: list[Distance] = field(default_factory=list)


def add_distances(
    structures: Sequence[MeasuredStructure],
    values: Sequence[PrintedValue],
    views: Sequence[View],
    aspects: Sequence[float],
) -> tuple[Matching, list[PrintedValue]]:
    """Give each caliper pair its distance. Return the matching, and the values that no pair accounts for."""
    pairs = [(structure, pair) for structure in structures for pair in structure.calipers]
    spans = [_span(pair, views[owner.pane], aspects[owner.pane]) for owner, pair in pairs]
    matching = match_values(spans, values)
    spare = [
        value
        for index, value in enumerate(values)
        if value.is_measurement and index not in matching.values.values()
    ]
    for index, ((structure, pair), span) in enumerate(zip(pairs, spans, strict=True)):
        is_depth = _is_depth(pair, structure.calipers)
        direction = Distance(0, Origin.SCREEN, Axis.DEPTH if is_depth else None, across=not is_depth)
        if index in matching.values:
            value = values[matching.values[index]]
            distance = replace(direction, mm=value.mm, unchecked=not matching.is_checked)
        elif scale := matching.mm_per_pixel or span.mm_per_pixel:
            mm = round(span.pixels * scale, 1)
            distance = replace(direction, mm=mm, origin=Origin.CALIPERS)
            if not spare:
                structure.distances.append(distance)
                continue
            value = min(spare, key=lambda value: abs(math.log(value.mm / mm)))
            spare.remove(value)
            distance = replace(distance, printed_mm=value.mm)
        else:
            continue
        structure.name = structure.name.over(value.label)
        structure.distances.append(replace(distance, axis=value.axis or distance.axis))
    return matching, [value for value in spare if value.confidence >= MIN_UNCHECKED_CONFIDENCE]


def add_spare_values(
    structures: list[MeasuredStructure], values: Sequence[tuple[int, PrintedValue]], captions: Sequence[Label]
) -> None:
    """Add the values whose calipers were not found, or are in another image. Each comes with its pane."""
    by_name: dict[tuple[int, Label], list[PrintedValue]] = defaultdict(list)
    for pane, value in values:
        by_name[pane, value.label].append(value)
    for (pane, name), named in by_name.items():
        owners = [owner for owner in structures if owner.name == name and (name or owner.pane == pane)]
        if len(owners) == 1:
            owner = owners[0]
        elif not owners and (name or captions[pane]):
            structures.append(owner := MeasuredStructure(pane, name=name))
        else:
            continue
        for value in named:
            distance = Distance(value.mm, Origin.SCREEN, value.axis, unchecked=True)
            if not value.axis and len(named) == 1 and len(owner.distances) == 1:
                # Two diameters in one plane are at right angles.
                was_across = owner.distances[0].across
                distance = replace(distance, axis=Axis.DEPTH if was_across else None, across=not was_across)
            owner.distances.append(distance)


def _span(pair: CaliperPair, view: View, pixel_aspect: float) -> Span:
    across, down = pair.end[0] - pair.start[0], (pair.end[1] - pair.start[1]) * pixel_aspect
    return Span(
        math.hypot(across, down),
        len(view.pixels) * pixel_aspect,
        view.scale.mm_across if view.scale else None,
    )


def _is_depth(pair: CaliperPair, group: Sequence[CaliperPair]) -> bool:
    """Of two diameters that cross, the steeper is the depth. One alone must be steeper than 45 degrees."""

    def steepness(pair: CaliperPair) -> float:
        return abs(pair.end[1] - pair.start[1]) / pair.length

    return pair is max(group, key=steepness) and (len(group) > 1 or steepness(pair) > math.sqrt(0.5))
