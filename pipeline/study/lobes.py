"""Tells calipers on a lobe or the isthmus from calipers on a nodule, where no name says which they are."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.core.anatomy import Axis, Plane, Side, Structure
from pipeline.core.annotations import Distance, Label, Measurement
from pipeline.core.findings import MIN_CONFIDENT
from pipeline.study.result import RecordedMeasurement
from pipeline.study.tracks import Track, tracks_in

MIN_LOBE_LENGTH_MM = 28.0
MIN_LOBE_WIDTH_MM = 7.0
MAX_ISTHMUS_MM = 20.0
MIN_SHARE_OF_LARGEST = 0.75
"""What is clearly smaller than another measurement of the same side and plane is not the lobe."""
MIN_MEASURED_CONFIDENCE = 0.5
"""A detection whose outline the calipers lie on is a nodule from this confidence on."""


def separate_lobes(
    tracks: Sequence[Track], measurements: Sequence[RecordedMeasurement]
) -> tuple[list[Track], list[RecordedMeasurement]]:
    """Return the tracks that may be nodules, and all measurements, each now named as a structure.

    Unnamed calipers that are neither clearly a nodule's nor a lobe's stay tracks, and unnamed.
    """
    unnamed = {id(track): _as_measurement(track) for track in tracks if _is_unnamed(track)}
    printed = [record for record in measurements if _is_unnamed_value(record.measurement)]
    named = [record for record in measurements if not _is_unnamed_value(record.measurement)]
    lobes = [record for record in named if record.measurement.label.structure is Structure.LOBE]
    rivals = [record.measurement for record in (*unnamed.values(), *printed, *lobes)]

    kept: list[Track] = []
    for track in tracks:
        record = unnamed.get(id(track))
        structure = record and _structure_of(record.measurement, rivals)
        if record and structure is Structure.LOBE:
            named.append(_named(record, structure))
        elif structure:
            label = replace(track.key.label, structure=structure)
            kept += tracks_in([(track.sop_uid, replace(track.key, label=label))])
        else:
            kept.append(track)
    for record in printed:
        if structure := _structure_of(record.measurement, rivals):
            named.append(_named(record, structure))
    return kept, named


def _is_unnamed(track: Track) -> bool:
    key = track.key
    if not key.is_measured or key.label.structure is Structure.NODULE:
        return False
    # Calipers across a whole lobe can lie on a weak detection of that lobe.
    is_long = any(distance.mm >= MIN_LOBE_LENGTH_MM for distance in key.distances)
    needed = MIN_CONFIDENT if is_long or key.label.structure else MIN_MEASURED_CONFIDENCE
    return key.confidence < needed


def _is_unnamed_value(measurement: Measurement) -> bool:
    return not measurement.label.structure and not measurement.label.neck_level


def _as_measurement(track: Track) -> RecordedMeasurement:
    key = track.key
    label = key.label.over(Label(plane=None if key.plane is Plane.UNKNOWN else key.plane))
    return RecordedMeasurement(track.sop_uid, Measurement(label, key.distances, key.frame, key.order))


def _named(record: RecordedMeasurement, structure: Structure) -> RecordedMeasurement:
    label = replace(record.measurement.label, structure=structure)
    return record._replace(measurement=replace(record.measurement, label=label))


def _structure_of(measurement: Measurement, rivals: Sequence[Measurement]) -> Structure | None:
    """Return LOBE or NODULE, or None where the study does not show which."""
    label, distances = measurement.label, measurement.distances
    largest = _largest(measurement)
    if label.side is Side.ISTHMUS:
        is_thickness = len(distances) <= 1 and not any(distance.across for distance in distances)
        return Structure.LOBE if is_thickness and largest <= MAX_ISTHMUS_MM else Structure.NODULE
    if not distances:
        return label.structure
    if not label.side:
        return Structure.LOBE if label.structure or largest >= MIN_LOBE_LENGTH_MM else None

    if _is_length(measurement):
        too_small = largest < MIN_LOBE_LENGTH_MM and not label.structure
    else:
        too_small = largest < MIN_LOBE_WIDTH_MM and len(distances) > 1
    same_view = [rival for rival in rivals if rival.label.side is label.side and _is_like(rival, measurement)]
    if too_small or largest < MIN_SHARE_OF_LARGEST * max(map(_largest, same_view)):
        return Structure.NODULE
    measures_lobes = any(_largest(rival) >= MIN_LOBE_LENGTH_MM for rival in rivals)
    return Structure.LOBE if label.structure or measures_lobes else None


def _largest(measurement: Measurement) -> float:
    return max((distance.mm for distance in measurement.distances), default=0.0)


def _is_length(measurement: Measurement) -> bool:
    """Return whether it includes a craniocaudal distance."""
    if measurement.label.plane is None:
        return _largest(measurement) >= MIN_LOBE_LENGTH_MM
    return measurement.label.plane is Plane.LONGITUDINAL and any(map(_is_across, measurement.distances))


def _is_like(one: Measurement, other: Measurement) -> bool:
    """Return whether the two, if both were of the lobe, would have about the same largest distance."""
    directions = [set(map(_is_across, measurement.distances)) for measurement in (one, other)]
    return _is_length(one) == _is_length(other) and directions[0] <= directions[1]


def _is_across(distance: Distance) -> bool:
    return distance.axis is not Axis.DEPTH
