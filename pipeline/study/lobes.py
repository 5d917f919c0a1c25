"""Tells calipers on a lobe or the isthmus from calipers on a nodule, where no name says which they are.

Other measurements can show that one is too small for its lobe, and so is a nodule. They never turn a nodule
into a lobe, because adding healthy images must not remove a nodule.
"""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.core.anatomy import HORIZONTAL_AXIS, Axis, Plane, Side, Structure
from pipeline.core.annotations import Label, Measurement, Origin
from pipeline.core.findings import MIN_CONFIDENT, Detection
from pipeline.study.result import RecordedMeasurement
from pipeline.study.tracks import Track

MIN_LOBE_MM = {Axis.LENGTH: 28.0, Axis.WIDTH: 7.0, Axis.DEPTH: 6.0}
MAX_ISTHMUS_MM = 20.0
MIN_SHARE_OF_LARGEST = 0.7
"""What is clearly smaller than another measurement of the same side and axis is not the lobe."""
MIN_SHARE_OF_DEEPEST = 0.5
MIN_SUPPORT = 0.1
"""The network's confidence in what calipers measure, from which that is a nodule."""
MAX_SMALL_SHARE = 0.25
"""Of the view's width. Two crossed diameters that are shorter than this are too short for a lobe."""
MIN_RIM_MM = 2.0
"""By how much a lobe exceeds a nodule in it. Less than this is the nodule, measured again."""
MAX_OUTLINE_ERROR = 0.2


def separate_lobes(
    tracks: Sequence[Track], measurements: Sequence[RecordedMeasurement]
) -> tuple[list[Track], list[RecordedMeasurement]]:
    """Return the tracks that may be nodules, and the measurements, now with their structures named.

    A measured track that is neither clearly a nodule nor clearly a lobe is left unnamed.
    """
    tracks, around = _take_lobes_off_nodules(tracks, measurements)
    measurements = [*measurements, *around]
    tracks = [_named_track(track) if _is_clearly_nodule(track.key) else track for track in tracks]
    unclear = {at: _as_measurement(track) for at, track in enumerate(tracks) if is_unnamed(track.key)}
    printed = [record for record in measurements if _is_unnamed_value(record.measurement.label)]
    named = [record for record in measurements if not _is_unnamed_value(record.measurement.label)]
    lobes = [record for record in named if record.measurement.label.structure is Structure.LOBE]
    rivals = [record.measurement for record in (*unclear.values(), *printed, *lobes)]

    kept = []
    for at, track in enumerate(tracks):
        structure = _structure_of(unclear[at].measurement, rivals) if at in unclear else None
        if structure is Structure.LOBE:
            named.append(_named(unclear[at], structure))
        else:
            kept.append(_named_track(track) if structure else track)
    for record in printed:
        if structure := _structure_of(record.measurement, rivals):
            named.append(_named(record, structure))
    return kept, named


def _take_lobes_off_nodules(
    tracks: Sequence[Track], measurements: Sequence[RecordedMeasurement]
) -> tuple[list[Track], list[RecordedMeasurement]]:
    """A lobe's calipers lie close to a nodule that fills it. Its outline stays, as an unmeasured view."""
    measured = [_as_measurement(track) for track in tracks if track.key.is_measured]
    rivals = [record.measurement for record in (*measured, *measurements)]
    kept, lobes = [], []
    for track in tracks:
        key = track.key
        if is_unnamed(key) and key.confidence >= MIN_CONFIDENT and _is_round_a_nodule(track, tracks, rivals):
            lobes.append(_named(_as_measurement(track), Structure.LOBE))
            kept.append(Track(track.sop_uid, (replace(key, calipers=(), distances=()),)))
        else:
            kept.append(track)
    return kept, lobes


def _is_round_a_nodule(track: Track, tracks: Sequence[Track], rivals: Sequence[Measurement]) -> bool:
    """The longest calipers of a side lie outside an outline that has the size of a named nodule there."""
    side, size = track.key.label.side, track.key.size
    extents = _extents(_as_measurement(track).measurement)
    axis = next((axis for axis in (Axis.LENGTH, Axis.WIDTH) if axis in extents), None)
    if side not in (Side.RIGHT, Side.LEFT) or not size or not axis:
        return False
    longest = max(_extents(rival).get(axis, 0) for rival in rivals if rival.label.side is side)
    if extents[axis] < max(longest, MIN_LOBE_MM[axis], size.width_mm + MIN_RIM_MM):
        return False
    named = [
        _extents(_as_measurement(other).measurement).get(axis, 0)
        for other in tracks
        if other.key.label.structure is Structure.NODULE and other.key.label.side is side
    ]
    return any(
        mm <= extents[axis] - MIN_RIM_MM and abs(mm - size.width_mm) <= MAX_OUTLINE_ERROR * mm for mm in named
    )


def is_unnamed(detection: Detection) -> bool:
    """Return whether it is measured, but not known to be a nodule."""
    return detection.is_measured and detection.label.structure is not Structure.NODULE


def _is_clearly_nodule(detection: Detection) -> bool:
    if not is_unnamed(detection):
        return False
    # Calipers across a whole lobe can lie on a weak detection of that lobe.
    is_long = any(distance.mm >= MIN_LOBE_MM[Axis.LENGTH] for distance in detection.distances)
    if is_long or detection.label.structure is Structure.LOBE:
        return detection.confidence >= MIN_CONFIDENT
    has_no_side_or_size = not (detection.label.side and detection.distances)
    return detection.confidence >= MIN_SUPPORT or (has_no_side_or_size and _is_small(detection))


def _is_small(detection: Detection) -> bool:
    left, _, right, _ = detection.view_box
    across, down = zip(*detection.outline, strict=True)
    extent = max(max(across) - min(across), max(down) - min(down))
    return len(detection.calipers) > 1 and extent < MAX_SMALL_SHARE * (right - left)


def _is_unnamed_value(label: Label) -> bool:
    return not label.structure and not label.neck_level


def _as_measurement(track: Track) -> RecordedMeasurement:
    key = track.key
    label = key.label.over(Label(plane=None if key.plane is Plane.UNKNOWN else key.plane))
    return RecordedMeasurement(track.sop_uid, Measurement(label, key.distances, key.frame, key.order))


def _named_track(track: Track) -> Track:
    """A measured track is in a still, and so has one detection."""
    label = replace(track.key.label, structure=Structure.NODULE)
    return Track(track.sop_uid, (replace(track.key, label=label),))


def _named(record: RecordedMeasurement, structure: Structure) -> RecordedMeasurement:
    label = replace(record.measurement.label, structure=structure)
    return record._replace(measurement=replace(record.measurement, label=label))


def _structure_of(measurement: Measurement, rivals: Sequence[Measurement]) -> Structure | None:
    """Return LOBE or NODULE, or None where the study does not show which."""
    label, extents = measurement.label, _extents(measurement)
    if label.side is Side.ISTHMUS:
        is_thickness = extents.keys() <= {Axis.DEPTH} and extents.get(Axis.DEPTH, 0) <= MAX_ISTHMUS_MM
        is_one_value = len(measurement.distances) == 1 and not measurement.distances[0].across
        return Structure.LOBE if is_thickness or is_one_value else Structure.NODULE
    if not label.side or not extents:
        return Structure.LOBE if label.structure or _has_lobe_length(measurement) else None

    same_side = [_extents(rival) for rival in rivals if rival.label.side is label.side]
    # A lobe's depth is measured at various places, so it decides only if it is alone or far too small.
    deepest = max(rival.get(Axis.DEPTH, 0.0) for rival in same_side)
    is_shallow = not label.structure and extents.get(Axis.DEPTH, deepest) < MIN_SHARE_OF_DEEPEST * deepest
    deciding = extents.keys() if is_shallow else extents.keys() - {Axis.DEPTH} or extents.keys()
    for axis in deciding:
        largest = max(rival.get(axis, 0.0) for rival in same_side)
        too_small = extents[axis] < MIN_LOBE_MM[axis] * (0.5 if label.structure else 1)
        if too_small or extents[axis] < MIN_SHARE_OF_LARGEST * largest:
            # One pair of crosses with no printed value may be two bright echoes.
            is_confirmed = len(measurement.distances) > 1 or measurement.distances[0].origin is Origin.SCREEN
            return Structure.NODULE if is_confirmed else None
    return Structure.LOBE if label.structure or any(map(_has_lobe_length, rivals)) else None


def _has_lobe_length(measurement: Measurement) -> bool:
    return _extents(measurement).get(Axis.LENGTH, 0) >= MIN_LOBE_MM[Axis.LENGTH]


def _extents(measurement: Measurement) -> dict[Axis, float]:
    """Return the largest distance of each axis. Without a plane, a long one is taken for a length."""
    extents: dict[Axis, float] = {}
    for distance in sorted(measurement.distances, key=lambda distance: distance.mm):
        by_plane = HORIZONTAL_AXIS.get(measurement.label.plane or Plane.UNKNOWN) if distance.across else None
        by_size = Axis.LENGTH if distance.mm >= MIN_LOBE_MM[Axis.LENGTH] else Axis.WIDTH
        extents[distance.axis or by_plane or by_size] = distance.mm
    return extents
