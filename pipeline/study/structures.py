"""Groups the measurements that have no outline: the gland, nodes, beds, and nodules that were not found."""

from collections.abc import Sequence
from functools import reduce

from pipeline.core.anatomy import HORIZONTAL_AXIS, Axis, Plane, Side, Structure
from pipeline.core.annotations import Distance, Label
from pipeline.study.dimensions import dimensions_of
from pipeline.study.location import location_of
from pipeline.study.result import RecordedMeasurement, RecordedStructure
from pipeline.study.tracks import Track

MAX_RATIO, MAX_DIFFERENCE_MM = 1.35, 2.5
"""Two measurements of one axis that differ by more than both of these are of two structures."""
SAME_VALUE_MM = 0.55

Group = list[RecordedMeasurement]
Extents = dict[Axis | None, list[float]]


def structures_of(measurements: Sequence[RecordedMeasurement]) -> tuple[RecordedStructure, ...]:
    """Return the lobes and the isthmus, then lymph nodes, beds and other structures."""
    structures = []
    for kind in (Structure.LOBE, Structure.LYMPH_NODE, Structure.THYROID_BED, Structure.OTHER):
        records = [record for record in measurements if _kind(record) is kind]
        if kind is Structure.LOBE:
            groups = [
                [record for record in records if record.measurement.label.side is side] for side in Side
            ]
        else:
            groups = _grouped(records)
        for group in filter(None, groups):
            images = tuple(dict.fromkeys((sop_uid, found.frame) for sop_uid, found in group if found.frame))
            location, dimensions = location_of((), group), dimensions_of((), group)
            if dimensions or kind in (Structure.LYMPH_NODE, Structure.THYROID_BED):
                structures.append(RecordedStructure(kind, location, dimensions, images))
    return tuple(structures)


def _kind(record: RecordedMeasurement) -> Structure | None:
    """What is measured at a neck level is a lymph node. A mere picture of the level shows none."""
    label = record.measurement.label
    if label.neck_level and (label.structure is None or label.structure.in_thyroid):
        return Structure.LYMPH_NODE if record.measurement.distances else None
    return label.structure


def assign_measurements(
    nodules: Sequence[Sequence[Track]], measurements: Sequence[RecordedMeasurement]
) -> list[tuple[Sequence[Track], Group]]:
    """Give each nodule its measurements. Those that fit no nodule, or several, become new nodules."""
    assigned: list[tuple[Sequence[Track], Group]] = [(tracks, []) for tracks in nodules]
    unassigned = []
    for group in _grouped([record for record in measurements if _kind(record) is Structure.NODULE]):
        scores = [_evidence(group, tracks, others) for tracks, others in assigned]
        best = max(scores, default=0)
        if best and scores.count(best) == 1:
            assigned[scores.index(best)][1].extend(group)
        else:
            unassigned.append(group)
    return assigned + [((), group) for group in unassigned]


def _evidence(group: Group, tracks: Sequence[Track], others: Group) -> int:
    """Return how strongly some measurements belong to a nodule; 0 if they cannot."""
    label, extents = _label(group), _extents(group)
    theirs = reduce(Label.over, (track.key.label for track in tracks), _label(others))
    if label.side and theirs.side and label.side is not theirs.side:
        return 0
    if _in_report(group) and _in_report(others):
        return 0
    recorded = [distance.mm for track in tracks for distance in track.key.distances]
    values = [mm for along in extents.values() for mm in along]
    same_values = sum(any(abs(mm - other) <= SAME_VALUE_MM for other in recorded) for mm in values)
    # A scanner numbers its measurements in the order of their making, which the captions may not follow.
    if same_values >= 2:
        return 3 + same_values + (label.number == theirs.number)
    if label.contradicts(theirs):
        return 0
    if label.number and label.number == theirs.number:
        return 4
    sizes = [track.key.size for track in tracks if track.key.size]
    outlined: Extents = {Axis.DEPTH: [size.height_mm for size in sizes]}
    largest = max((size.largest_mm for size in sizes), default=0.0)
    same_level = bool(label.level and label.level is theirs.level)
    if not sizes:
        return 1 + same_level if label.side and label.side is theirs.side else 0
    if not values or differ(extents, outlined):
        return 0
    if not min(values) / MAX_RATIO - 1 <= largest <= MAX_RATIO * max(values) + 2:
        return 0
    return 1 + bool(recorded) + same_level


def _grouped(records: Sequence[RecordedMeasurement]) -> list[Group]:
    """Join the records that have the same number, or that follow each other and complete each other."""
    groups: list[Group] = []
    for record in sorted(records, key=lambda record: (record.measurement.order, record.sop_uid)):
        for group in reversed(groups):
            if _belongs(record, group, is_last=group is groups[-1]):
                group.append(record)
                break
        else:
            groups.append([record])
    return groups


def _belongs(record: RecordedMeasurement, group: Group, *, is_last: bool) -> bool:
    label, theirs = record.measurement.label, _label(group)
    same_image = [other for sop_uid, other in group if sop_uid == record.sop_uid]
    if label.contradicts(theirs) or any(other.label == label for other in same_image):
        return False
    if _in_report([record]) and same_image:
        return False
    if label.number and label.number == theirs.number and label.side is theirs.side:
        return True
    ours, extents = _extents([record]), _extents(group)
    if not ours or not extents:
        return label.side is theirs.side
    return (is_last or bool(label.side and theirs.side)) and not differ(ours, extents)


def _label(group: Group) -> Label:
    return reduce(Label.over, (record.measurement.label for record in group), Label())


def _in_report(group: Group) -> bool:
    return any(record.measurement.frame is None for record in group)


def _extents(group: Group) -> Extents:
    extents: Extents = {}
    for _, measurement in group:
        add_extents(extents, measurement.distances, measurement.label.plane)
    return extents


def add_extents(extents: Extents, distances: Sequence[Distance], plane: Plane | None) -> None:
    """Add distances to the lists of their axes."""
    for distance in distances:
        across = HORIZONTAL_AXIS.get(plane or Plane.UNKNOWN) if distance.across else None
        extents.setdefault(distance.axis or across, []).append(distance.mm)


def differ(one: Extents, other: Extents) -> bool:
    """Return whether two sets of measurements are too different on some axis to be of one structure."""
    for axis in Axis:
        pairs = [sorted((ours, theirs)) for ours in one.get(axis, ()) for theirs in other.get(axis, ())]
        if pairs and all(high > MAX_RATIO * low and high - low > MAX_DIFFERENCE_MM for low, high in pairs):
            return True
    return False
