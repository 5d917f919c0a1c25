"""Pools the views of a nodule into one set of probabilities and one size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TypeVar

from pipeline.core.anatomy import Axis, Plane
from pipeline.core.annotations import Origin
from pipeline.core.descriptors import DescriptorProbabilities, Focus, Shape
from pipeline.core.findings import Detection
from pipeline.study.dimensions import dimensions_of
from pipeline.study.result import NoduleSize, NoduleView, RecordedMeasurement

Key = TypeVar("Key", bound=str)
Tracks = Sequence[Sequence[Detection]]
"""A nodule's detections by track. Tracks weigh equally, so a cine loop does not outweigh a still."""


def pool_scores(tracks: Tracks) -> dict[str, float]:
    """Average the class scores within each track, and then over the tracks."""
    return _mean(_mean(detection.scores for detection in track) for track in tracks)


def pool_descriptors(tracks: Tracks) -> DescriptorProbabilities:
    """Pool the descriptors: by the mean, except for shape and foci, where the maximum counts."""
    by_track = [_mean_descriptors([detection.descriptors for detection in track]) for track in tracks]
    mean = _mean_descriptors(by_track)
    foci = {}
    for focus in Focus:
        # A focus lies in one plane, so a view that misses it says little against one that shows it.
        if found := [track.foci[focus] for track in by_track if focus in track.foci]:
            foci[focus] = max(found)
    shape = _pool_shape([detection for track in tracks for detection in track])
    return replace(mean, shape=shape, foci=foci)


def _mean_descriptors(views: Sequence[DescriptorProbabilities]) -> DescriptorProbabilities:
    """Average every group but the shape, which is pooled by its maximum."""
    return DescriptorProbabilities(
        composition=_mean(view.composition for view in views),
        echogenicity=_mean(view.echogenicity for view in views),
        shape={},
        margin=_mean(view.margin for view in views),
        foci=_mean(view.foci for view in views),
    )


def _pool_shape(detections: Sequence[Detection]) -> dict[Shape, float]:
    """Take the highest probability of taller than wide. Views whose shape is not assessed are ignored."""
    shapes = [detection.descriptors.shape for detection in detections if detection.descriptors.shape]
    if not shapes:
        return {}
    taller = max(shape.get(Shape.TALLER, 0.0) for shape in shapes)
    return {Shape.WIDER: 1 - taller, Shape.TALLER: taller}


def _mean(distributions: Iterable[Mapping[Key, float]]) -> dict[Key, float]:
    assessed = [distribution for distribution in distributions if distribution]
    if len(assessed) == 1:
        return dict(assessed[0])
    keys = dict.fromkeys(key for distribution in assessed for key in distribution)
    return {key: fmean([distribution.get(key, 0.0) for distribution in assessed]) for key in keys}


def pool_size(
    views: Sequence[NoduleView], measurements: Sequence[RecordedMeasurement] = ()
) -> NoduleSize | None:
    """Return the largest diameter, from what the sonographer measured, or else from the outlines."""
    dimensions = dimensions_of(views, measurements)
    if all(dimension.source.origin is Origin.OUTLINE for dimension in dimensions):
        return _outlined_size([view.detection for view in views])
    largest = max(dimensions, key=lambda dimension: dimension.mm)
    axes = {dimension.axis for dimension in dimensions}
    whole = len(dimensions) == len(Axis) or axes >= {Axis.LENGTH, Axis.WIDTH}
    return NoduleSize(round(largest.mm, 1), not whole, largest.source.origin)


def _outlined_size(detections: Sequence[Detection]) -> NoduleSize | None:
    """It is a lower bound until the nodule is outlined whole in both planes."""
    measured = [(detection, detection.size) for detection in detections if detection.size]
    if not measured:
        return None
    largest, size = max(measured, key=lambda pair: (pair[1].largest_mm, pair[0].clipped))
    planes = {detection.plane for detection, _ in measured if not detection.clipped}
    whole = not largest.clipped and planes >= {Plane.TRANSVERSE, Plane.LONGITUDINAL}
    # Advice is decided on the figure that the reader sees.
    return NoduleSize(max(0.1, round(size.largest_mm, 1)), not whole, size.source)
