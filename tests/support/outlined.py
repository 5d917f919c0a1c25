"""Findings from known outlines: all that grouping sees of the chain, with no network."""

import numpy as np

from pipeline.core.anatomy import Plane
from pipeline.dicom.header import Header
from pipeline.features.appearance import appearance_of
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.geometry import Geometry
from pipeline.views.extract import views_of
from tests.support.detections import detection, image


def outlined(frame, masks, *, regions=(), plane=Plane.UNKNOWN):
    """One image's findings. The masks cover the whole frame, and each one's index is its track."""
    views = views_of(frame, Header("1", "1.1", regions=tuple(regions)))
    detections = []
    for track, mask in enumerate(masks):
        candidates = [Candidate(view, _inside(mask, view)) for view in views]
        candidate = max(candidates, key=lambda each: each.mask.sum())
        if candidate.mask.any():
            detections.append(_sighting(candidate, track, plane if len(views) == 1 else Plane.UNKNOWN))
    return image(*detections)


def outlined_phantom(frame, *, plane=Plane.UNKNOWN):
    return outlined(frame.pixels, [truth.mask for truth in frame.nodules], regions=frame.panes, plane=plane)


def _inside(mask, view):
    return np.ascontiguousarray(mask[view.box.slices])


def _sighting(candidate, track, plane):
    view, geometry = candidate.view, Geometry.of(candidate)
    return detection(
        pane=view.pane,
        track=track,
        outline=geometry.outline(),
        view_box=tuple(view.box),
        clipped=geometry.clipped,
        plane=plane,
        size=geometry.size(),
        appearance=appearance_of(candidate),
    )
