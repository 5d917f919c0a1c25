"""Decides whether a group of detections is a nodule, or only a possible finding."""

from collections.abc import Sequence

from pipeline.core.anatomy import Plane, Structure
from pipeline.core.findings import MIN_CONFIDENT, Detection
from pipeline.study.lobes import is_unnamed
from pipeline.study.tracks import Track


def is_possible_finding(tracks: Sequence[Track]) -> bool:
    """Return whether the detections are weak, and neither the sonographer nor another view supports them."""
    if any(_stands_alone(detection) for track in tracks for detection in track.detections):
        return False
    tracks = [track for track in tracks if not is_unnamed(track.key)]  # Two views of a lobe prove nothing.
    planes = {track.key.plane for track in tracks} - {Plane.UNKNOWN}
    panes = {(track.sop_uid, track.key.pane) for track in tracks}
    in_two_panes = len(panes) > len({track.sop_uid for track in tracks})
    return len(planes) < 2 and not in_two_panes


def _stands_alone(detection: Detection) -> bool:
    if detection.confidence >= MIN_CONFIDENT or detection.label.structure is Structure.NODULE:
        return True
    # A caption shows that the sonographer looked at this view and passed it. Without one, nobody may have.
    return not detection.label and not detection.from_calipers
