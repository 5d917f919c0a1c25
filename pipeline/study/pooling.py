"""One set of probabilities and one size from the several views of a nodule."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import TypeVar

from pipeline.core.descriptors import DescriptorProbabilities, Focus, Shape
from pipeline.core.findings import Detection, Plane
from pipeline.study.result import NoduleSize

Key = TypeVar("Key", bound=str)
Tracks = Sequence[Sequence[Detection]]
"""A nodule's detections by track. Each track has one vote, so a cine loop does not drown a still."""


def pool_scores(tracks: Tracks) -> dict[str, float]:
    return _mean(_mean(detection.scores for detection in track) for track in tracks)


def pool_descriptors(tracks: Tracks) -> DescriptorProbabilities:
    seen = [[detection.descriptors for detection in track] for track in tracks]
    foci = [_mean(each.foci for each in track) for track in seen]
    return DescriptorProbabilities(
        composition=_mean(_mean(each.composition for each in track) for track in seen),
        echogenicity=_mean(_mean(each.echogenicity for each in track) for track in seen),
        shape=_pool_shape([detection for track in tracks for detection in track]),
        margin=_mean(_mean(each.margin for each in track) for track in seen),
        # A focus lies in one plane, so a view that misses it says little against one that shows it.
        foci={focus: max(found) for focus in Focus if (found := [f[focus] for f in foci if focus in f])},
    )


def _pool_shape(detections: Sequence[Detection]) -> dict[Shape, float]:
    """Taller than wide in any view counts. A view that cuts off what could decide it has no shape."""
    shapes = [detection.descriptors.shape for detection in detections if detection.descriptors.shape]
    if not shapes:
        return {}
    taller = max(shape.get(Shape.TALLER, 0.0) for shape in shapes)
    return {Shape.WIDER: 1 - taller, Shape.TALLER: taller}


def _mean(distributions: Iterable[Mapping[Key, float]]) -> dict[Key, float]:
    assessed = [each for each in distributions if each]
    if len(assessed) == 1:
        return dict(assessed[0])
    keys = dict.fromkeys(key for each in assessed for key in each)
    return {key: fmean([each.get(key, 0.0) for each in assessed]) for key in keys}


def pool_size(detections: Sequence[Detection]) -> NoduleSize | None:
    """The largest diameter. It is a lower bound until the nodule has been measured whole in both planes."""
    measured = [(detection, detection.size) for detection in detections if detection.size]
    if not measured:
        return None
    largest, size = max(measured, key=lambda pair: (pair[1].largest_mm, pair[0].clipped))
    planes = {detection.plane for detection, _ in measured if not detection.clipped}
    whole = not largest.clipped and planes >= {Plane.TRANSVERSE, Plane.LONGITUDINAL}
    # Advice is decided on the figure that the reader sees.
    return NoduleSize(max(0.1, round(size.largest_mm, 1)), not whole, size.source)
