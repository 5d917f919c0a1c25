"""Decides whether a group of detections is a nodule, or only a possible finding."""

from collections.abc import Sequence

from pipeline.core.anatomy import Plane, Structure
from pipeline.core.findings import MIN_CONFIDENT, Detection
from pipeline.study.tracks import Track

MIN_SUPPORT = 0.02
"""The network's support for what unnamed calipers measure, from which that is a nodule."""
MAX_SMALL_SHARE = 0.25
"""Of the view's width. Two crossed diameters that are shorter than this are too short for a lobe."""


def is_possible_finding(tracks: Sequence[Track]) -> bool:
    """Return whether the detections are weak, and neither the sonographer nor another view supports them."""
    if any(_stands_alone(detection) for track in tracks for detection in track.detections):
        return False
    planes = {track.key.plane for track in tracks} - {Plane.UNKNOWN}
    panes = {(track.sop_uid, track.key.pane) for track in tracks}
    in_two_panes = len(panes) > len({track.sop_uid for track in tracks})
    return len(planes) < 2 and not in_two_panes


def _stands_alone(detection: Detection) -> bool:
    if detection.confidence >= MIN_CONFIDENT or detection.label.structure is Structure.NODULE:
        return True
    if detection.from_calipers:
        return detection.confidence >= MIN_SUPPORT or _is_small(detection)
    # A caption shows that the sonographer looked at this view and passed it. Without one, nobody may have.
    return detection.is_measured or not detection.label


def _is_small(detection: Detection) -> bool:
    left, _, right, _ = detection.view_box
    across, down = zip(*detection.outline, strict=True)
    extent = max(max(across) - min(across), max(down) - min(down))
    return len(detection.calipers) > 1 and extent < MAX_SMALL_SHARE * (right - left)
