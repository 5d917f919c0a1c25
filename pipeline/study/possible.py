"""Decides whether a group of detections is a nodule, or only a possible finding."""

from collections.abc import Sequence

from pipeline.core.anatomy import Plane, Structure
from pipeline.core.findings import MIN_CONFIDENT, Detection
from pipeline.study.lobes import is_unnamed
from pipeline.study.similarity import MIN_REPEAT_CORRELATION, TrackSimilarity
from pipeline.study.tracks import Track


def is_possible_finding(tracks: Sequence[Track]) -> bool:
    """Return whether the detections are weak, and neither the sonographer nor another view supports them."""
    if any(_stands_alone(detection) for track in tracks for detection in track.detections):
        return False
    tracks = [track for track in tracks if not is_unnamed(track.key)]  # Two views of a lobe prove nothing.
    panes = {(track.sop_uid, track.key.pane) for track in tracks}
    in_two_panes = len(panes) > len({track.sop_uid for track in tracks})
    return not in_two_panes and not _in_two_planes([track.key for track in tracks])


def _in_two_planes(detections: Sequence[Detection]) -> bool:
    """A scene that was saved again under another caption is still one plane."""
    transverse, longitudinal = (
        [at for at, detection in enumerate(detections) if detection.plane is plane]
        for plane in (Plane.TRANSVERSE, Plane.LONGITUDINAL)
    )
    if not (transverse and longitudinal):
        return False
    similarity = TrackSimilarity(detections)
    return any(similarity.correlation(at, longitudinal).min() < MIN_REPEAT_CORRELATION for at in transverse)


def _stands_alone(detection: Detection) -> bool:
    if detection.confidence >= MIN_CONFIDENT or detection.label.structure is Structure.NODULE:
        return True
    # A caption shows that the sonographer looked at this view and passed it. Without one, nobody may have.
    return not detection.label and not detection.from_calipers
