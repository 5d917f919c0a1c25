"""Applies a reader's side, level and dimensions to a nodule. They outrank what the sonographer recorded."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.core.anatomy import Axis, Side
from pipeline.core.annotations import Origin
from pipeline.study.result import Dimension, Location, Nodule, NoduleSize, Provenance
from pipeline.study.wording import doubts_about
from worker.store.edits import Edits

BY_READER = Provenance(Origin.READER)


def with_entries(nodule: Nodule, edits: Edits) -> Nodule:
    """Return the nodule with the reader's entries in its location and dimensions.

    It can be applied again, so loading applies it too: release 0.1.0 kept the entries only in `edits`.
    """
    dimensions = entered_dimensions(nodule.dimensions, edits)
    outdated = doubts_about(nodule.dimensions)
    notes = [note for note in nodule.notes if note not in outdated]
    only_drawn = not edits.replaced and all(view in edits.drawn for view in nodule.views)
    return replace(
        nodule,
        location=_entered_location(nodule.location, edits),
        dimensions=dimensions,
        notes=(*notes, *doubts_about(dimensions)),
        undescribed=only_drawn and not nodule.descriptors.composition,
    )


def with_side(nodule: Nodule, side: Side | None) -> Nodule:
    """Return the nodule on the side that a reader gave, if any."""
    return replace(nodule, location=_entered_location(nodule.location, Edits(side=side)))


def entered_dimensions(recorded: Sequence[Dimension], edits: Edits) -> tuple[Dimension, ...]:
    """Return the size that the reader typed, or else the recorded dimensions with their corrections."""
    if edits.axes_mm:
        return tuple(Dimension(mm, axis, BY_READER) for mm, axis in zip(edits.axes_mm, Axis, strict=True))
    if edits.dimensions_mm:
        return tuple(Dimension(mm, None, BY_READER) for mm in edits.dimensions_mm)
    if not edits.corrected_mm:
        return tuple(recorded)
    fields = dimensions_by_field(recorded)
    for field, mm in edits.corrected_mm.items():
        fields[field] = Dimension(mm, fields[field].axis if field in fields else field, BY_READER)
    return tuple(fields[axis] for axis in Axis if axis in fields)


def entered_size(
    measured: NoduleSize | None, recorded: Sequence[Dimension], edits: Edits
) -> NoduleSize | None:
    """Return the largest diameter. `measured` and `recorded` are as they would be without the reader."""
    if edits.dimensions_mm:
        return NoduleSize(edits.dimensions_mm[0], edits.at_least, Origin.READER)
    if not edits.corrected_mm:
        return measured and replace(measured, lower_bound=measured.lower_bound or edits.at_least)
    dimensions = entered_dimensions(recorded, edits)
    axes = {dimension.axis for dimension in dimensions}
    lower_bound = edits.at_least or not (len(dimensions) == len(Axis) or axes >= {Axis.LENGTH, Axis.WIDTH})
    largest = max(dimensions, key=lambda dimension: dimension.mm)
    if measured and largest == max(recorded, key=lambda dimension: dimension.mm, default=None):
        # An outline's longest diameter may be oblique, and so longer than any of its dimensions.
        return replace(measured, lower_bound=lower_bound)
    return NoduleSize(round(largest.mm, 1), lower_bound, largest.source.origin)


def dimensions_by_field(dimensions: Sequence[Dimension]) -> dict[Axis, Dimension]:
    """Assign dimensions to the fields for length, width and depth. Those with no axis fill the free ones."""
    fields = {dimension.axis: dimension for dimension in dimensions if dimension.axis}
    free = [axis for axis in Axis if axis not in fields]
    unplaced = [dimension for dimension in dimensions if not dimension.axis]
    return fields | dict(zip(free, unplaced, strict=False))


def _entered_location(location: Location, edits: Edits) -> Location:
    if edits.side and edits.side is not location.side:
        location = replace(location, side=edits.side, sources=location.sources | {"side": BY_READER})
    if edits.level and edits.level is not location.level:
        location = replace(location, level=edits.level, sources=location.sources | {"level": BY_READER})
    return location
