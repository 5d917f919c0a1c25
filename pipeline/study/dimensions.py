"""Chooses a structure's three dimensions from all that was measured of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline.core.anatomy import HORIZONTAL_AXIS, Axis, Plane
from pipeline.core.annotations import Distance, Origin
from pipeline.study.result import Dimension, NoduleView, Provenance, RecordedMeasurement

MAX_DIFFERENCE_MM, MAX_DIFFERENCE_SHARE = 0.55, 0.02
"""Two records of one measurement may differ by their rounding."""

_BY_TRUST = ({Origin.SR}, {Origin.SCREEN, Origin.CALIPERS}, {Origin.OUTLINE})


@dataclass(frozen=True)
class _Record:
    dimension: Dimension
    plane: Plane
    across: bool
    order: tuple[int, ...]

    @property
    def preference(self) -> tuple[object, ...]:
        """A sort key. ACR measures depth on the transverse image, and a later measurement corrects one."""
        dimension = self.dimension
        if dimension.source.origin is Origin.OUTLINE:
            return (dimension.mm,)
        return not dimension.unchecked, self.plane is Plane.TRANSVERSE, self.order, dimension.mm


def dimensions_of(
    views: Iterable[NoduleView], measurements: Iterable[RecordedMeasurement]
) -> tuple[Dimension, ...]:
    """Return up to three, as length, width and depth. A report outranks the screen, and that an outline."""
    records = [*_view_records(views), *_measurement_records(measurements)]
    chosen: list[Dimension] = []
    for origins in _BY_TRUST:
        tier = _best_per_axis([record for record in records if record.dimension.source.origin in origins])
        chosen = _completed(chosen, tier) if chosen else tier
    order = [*Axis, None]
    return tuple(sorted(chosen, key=lambda dimension: (order.index(dimension.axis), -dimension.mm)))


def _view_records(views: Iterable[NoduleView]) -> Iterator[_Record]:
    for sop_uid, detection in views:
        distances = list(detection.distances)
        if (size := detection.size) and not detection.clipped and detection.plane is not Plane.UNKNOWN:
            distances.append(Distance(size.width_mm, Origin.OUTLINE, across=True))
            distances.append(Distance(size.height_mm, Origin.OUTLINE, Axis.DEPTH))
        for distance in distances:
            yield _record(distance, sop_uid, detection.frame, detection.plane, detection.order)


def _measurement_records(measurements: Iterable[RecordedMeasurement]) -> Iterator[_Record]:
    for sop_uid, measurement in measurements:
        plane = measurement.label.plane or Plane.UNKNOWN
        for distance in measurement.distances:
            yield _record(distance, sop_uid, measurement.frame, plane, measurement.order)


def _record(
    distance: Distance, sop_uid: str, frame: int | None, plane: Plane, order: tuple[int, ...]
) -> _Record:
    axis = distance.axis or (HORIZONTAL_AXIS.get(plane) if distance.across else None)
    source = Provenance(distance.origin, sop_uid, frame)
    dimension = Dimension(distance.mm, axis, source, distance.unchecked)
    if distance.printed_mm is not None:
        printed = Dimension(distance.printed_mm, axis, replace(source, origin=Origin.SCREEN))
        dimension = replace(dimension, disagrees_with=printed)
    return _Record(dimension, plane, distance.across, order)


def _best_per_axis(records: Sequence[_Record]) -> list[Dimension]:
    """Return the best record of each axis. Those with no axis fill the places that are left."""
    chosen: list[Dimension] = []
    for axis in Axis:
        if along := [record for record in records if record.dimension.axis is axis]:
            chosen.append(max(along, key=lambda record: record.preference).dimension)
    unplaced = [record for record in records if record.dimension.axis is None]
    for record in sorted(unplaced, key=lambda record: (record.dimension.unchecked, -record.dimension.mm)):
        dimension = record.dimension
        # A value may be printed again on later images. In one image or report, equal values are two.
        repeated = any(other.mm == dimension.mm and other.source != dimension.source for other in chosen)
        horizontal = sum(other.axis is not Axis.DEPTH for other in chosen)
        if len(chosen) < len(Axis) and not repeated and not (record.across and horizontal >= 2):
            chosen.append(dimension)
    return chosen


def _completed(chosen: list[Dimension], others: Sequence[Dimension]) -> list[Dimension]:
    """Add the axes that are missing from less trusted dimensions, and note where those disagree."""
    chosen = list(chosen)
    unconfirmed = list(range(len(chosen)))
    differing = []
    for other in others:
        agreeing = [at for at in unconfirmed if _agree(chosen[at], other)]
        if other.source.origin is Origin.OUTLINE or not agreeing:
            differing.append(other)
            continue
        at = min(agreeing, key=lambda at: (chosen[at].axis is not other.axis, abs(chosen[at].mm - other.mm)))
        unconfirmed.remove(at)
        if other.axis not in {dimension.axis for dimension in chosen}:
            chosen[at] = replace(chosen[at], axis=chosen[at].axis or other.axis)

    for other in differing:
        axes = [dimension.axis for dimension in chosen]
        if len(chosen) < len(Axis) and other.axis and other.axis not in axes and None not in axes:
            chosen.append(other)
        elif other.source.origin is not Origin.OUTLINE and unconfirmed:
            at = min(unconfirmed, key=lambda at: (axes[at] is not other.axis, abs(chosen[at].mm - other.mm)))
            unconfirmed.remove(at)
            chosen[at] = replace(chosen[at], disagrees_with=other)
    return chosen


def _agree(one: Dimension, other: Dimension) -> bool:
    return abs(one.mm - other.mm) <= max(MAX_DIFFERENCE_MM, MAX_DIFFERENCE_SHARE * one.mm)
