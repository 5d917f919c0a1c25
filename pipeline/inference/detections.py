"""Measures a candidate for the grade graph, and joins the graph's answer to it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from pipeline.bundle.manifest import Manifest
from pipeline.core.anatomy import Plane
from pipeline.core.arrays import Floats, Pixels
from pipeline.core.descriptors import LEARNED_DESCRIPTORS, DescriptorProbabilities
from pipeline.core.findings import Detection
from pipeline.features.appearance import appearance_of
from pipeline.features.measure import measure
from pipeline.inference.annotated import AnnotatedCandidate
from pipeline.nodules.crop import crop_nodule


@dataclass(frozen=True)
class MeasuredNodule:
    """A detection that waits for its grade. It holds no frame, so a batch of them is small."""

    detection: Detection
    crop: Pixels
    features: Floats

    @classmethod
    def of(
        cls,
        found: AnnotatedCandidate,
        frame: int,
        track: int,
        plane: Plane,
        order: tuple[int, ...],
        manifest: Manifest,
    ) -> Self:
        """Measure a candidate's geometry and features, and cut its crop."""
        candidate, view = found.candidate, found.candidate.view
        geometry, upright = found.geometry(), candidate.upright()
        rows, columns = view.pixels.shape
        detection = Detection(
            frame=frame + 1,
            pane=view.pane,
            track=track,
            outline=geometry.outline(),
            view_box=(view.left, view.top, view.left + columns, view.top + rows),
            confidence=round(candidate.confidence, 4),
            clipped=geometry.clipped,
            plane=found.label.plane or plane,
            size=geometry.size(),
            scores={},
            descriptors=DescriptorProbabilities(shape=geometry.shape(manifest.find.shape_spread)),
            appearance=appearance_of(upright),
            label=found.label,
            calipers=found.calipers,
            distances=found.distances,
            from_calipers=candidate.from_calipers,
            order=order,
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
