"""Measures a candidate for the grade graph, and joins the graph's answer to it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from pipeline.bundle.manifest import Manifest
from pipeline.core.arrays import Floats, Pixels
from pipeline.core.descriptors import LEARNED_DESCRIPTORS, DescriptorProbabilities
from pipeline.core.findings import Detection, Plane
from pipeline.features.appearance import appearance_of
from pipeline.features.measure import measure
from pipeline.nodules.cine import FrameDetection
from pipeline.nodules.crop import crop_nodule
from pipeline.nodules.geometry import Geometry


@dataclass(frozen=True)
class MeasuredNodule:
    """A detection that waits for its grade. It holds no frame, so a batch of them is small."""

    detection: Detection
    crop: Pixels
    features: Floats

    @classmethod
    def of(cls, found: FrameDetection, track: int, plane: Plane, manifest: Manifest) -> Self:
        """Measure a candidate's geometry and features, and cut its crop."""
        candidate, view = found.candidate, found.candidate.view
        geometry, upright = Geometry.of(candidate), candidate.upright()
        rows, columns = view.pixels.shape
        detection = Detection(
            frame=found.frame + 1,
            pane=view.pane,
            track=track,
            outline=geometry.outline(),
            view_box=(view.left, view.top, view.left + columns, view.top + rows),
            confidence=round(candidate.confidence, 4),
            clipped=geometry.clipped,
            plane=plane,
            size=geometry.size(),
            scores={},
            descriptors=DescriptorProbabilities(shape=geometry.shape(manifest.find.shape_spread)),
            appearance=appearance_of(upright),
        )
        features = measure(upright, manifest.grade.features)
        return cls(detection, crop_nodule(upright, manifest.grade), features)

    def graded(self, scores: Floats, descriptors: Floats, manifest: Manifest) -> Detection:
        """Return the detection with one row of the grade graph's outputs filled in."""
        groups: dict[str, dict[Any, float]] = {group: {} for group in LEARNED_DESCRIPTORS}
        for name, probability in zip(manifest.grade.descriptors, descriptors.tolist(), strict=True):
            group, _, value = name.partition(".")
            groups[group][LEARNED_DESCRIPTORS[group](value)] = probability
        return replace(
            self.detection,
            scores=dict(zip(manifest.labels.classes, scores.tolist(), strict=True)),
            descriptors=replace(self.detection.descriptors, **groups),
        )
