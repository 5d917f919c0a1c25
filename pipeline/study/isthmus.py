"""A transverse image of the isthmus shows the inner part of each lobe too, and the nodules there."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.core.anatomy import Plane, Side, Structure
from pipeline.core.findings import Detection
from pipeline.study.structures import MAX_RATIO
from pipeline.study.tracks import Track

LOBE_SHARE = 0.25
"""Of the view's width, at each edge. What has its centre there is beside the isthmus."""


def separate_glimpses(tracks: Sequence[Track]) -> tuple[list[Track], list[Track]]:
    """Take the caption's side from what lies beside the isthmus. Return all other tracks, and the glimpses.

    A glimpse is probably the edge of a nodule that was measured in that lobe, so it is a possible finding.
    The image may be mirrored, so a glimpse gets no side and is never joined to that nodule.
    """
    kept: list[Track] = []
    glimpses: list[Track] = []
    for track in tracks:
        if lobe := _lobe_of(track.key):
            label = replace(track.key.label, side=None, structure=Structure.LOBE)
            unsided = Track(track.sop_uid, tuple(replace(one, label=label) for one in track.detections))
            is_glimpse = any(_may_be_part_of(track.key, other.key, lobe) for other in tracks)
            (glimpses if is_glimpse else kept).append(unsided)
        else:
            kept.append(track)
    return kept, glimpses


def _lobe_of(detection: Detection) -> Side | None:
    """Return the lobe in which an unnamed detection beside the isthmus lies, if the image is not mirrored."""
    label = detection.label
    is_recorded = detection.is_measured or label.structure is Structure.NODULE
    if label.side is not Side.ISTHMUS or is_recorded or detection.plane is Plane.LONGITUDINAL:
        return None
    left, _, right, _ = detection.view_box
    across = [x for x, _ in detection.outline]
    position = ((min(across) + max(across)) / 2 - left) / (right - left)
    return Side.RIGHT if position < LOBE_SHARE else Side.LEFT if position > 1 - LOBE_SHARE else None


def _may_be_part_of(part: Detection, whole: Detection, lobe: Side) -> bool:
    if not (whole.is_measured and whole.label.structure is Structure.NODULE and whole.label.side is lobe):
        return False
    return bool(part.size and whole.size and part.size.height_mm <= MAX_RATIO * whole.size.height_mm)
