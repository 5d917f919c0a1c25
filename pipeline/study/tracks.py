"""The detections that one image has of one nodule: the units that grouping joins."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pipeline.core.findings import Detection, ImageFindings


@dataclass(frozen=True)
class Track:
    """The detections of one nodule in one image."""

    sop_uid: str
    detections: tuple[Detection, ...]

    @cached_property
    def key(self) -> Detection:
        """The view that shows the most of the nodule, and so gives its size."""
        return max(self.detections, key=_prominence)

    @property
    def views(self) -> set[tuple[str, int, int]]:
        return {(self.sop_uid, detection.frame, detection.pane) for detection in self.detections}

    @property
    def prominence(self) -> tuple[float, int, float]:
        """A sort key: size in millimetres, then extent in pixels, then confidence."""
        return _prominence(self.key)


def _prominence(detection: Detection) -> tuple[float, int, float]:
    xs, ys = zip(*detection.outline, strict=True)
    extent = max(max(xs) - min(xs), max(ys) - min(ys))
    return detection.size.largest_mm if detection.size else 0.0, extent, detection.confidence


def tracks_of(images: Mapping[str, ImageFindings]) -> list[Track]:
    """Return the tracks of all images, in an order that depends only on the findings."""
    views = [(uid, detection) for uid, findings in images.items() for detection in findings.detections]
    return tracks_in(views)


def tracks_in(views: Iterable[tuple[str, Detection]]) -> list[Track]:
    """Group pairs of SOP UID and detection into tracks."""
    members: dict[tuple[str, int], list[Detection]] = defaultdict(list)
    for sop_uid, detection in sorted(views, key=lambda view: (view[1].frame, view[1].pane)):
        members[sop_uid, detection.track].append(detection)
    return [Track(sop_uid, tuple(members[sop_uid, track])) for sop_uid, track in sorted(members)]
