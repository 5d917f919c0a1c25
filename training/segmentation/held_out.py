"""What the outline networks make of the views that they never saw, and the thresholds that follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import open_backend
from pipeline.bundle.manifest import FindSettings
from pipeline.core.arrays import Mask
from pipeline.core.graphs import Graph
from pipeline.inference.batcher import VIEWS_PER_BATCH
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.geometry import Geometry
from pipeline.nodules.maps import map_views
from pipeline.nodules.overlap import LOCATED_IOU, box_iou, dice
from pipeline.nodules.segmentation import find_candidates
from training.data.sample import Organ
from training.data.views import LabelledView

ANY_CONFIDENCE = 1e-6
SAME_NODULE_DICE = 0.4
HEALTHY_VIEWS_MARKED = 0.005
"""A study holds dozens of healthy frames, and one false nodule spoils it."""
DETECTION_LIMITS = (0.1, 0.85)
HIGHEST_NECK_THRESHOLD = 0.05
OUTLYING_NECKS = 0.005
"""Ignored, or one odd picture would let other organs through."""


@dataclass(frozen=True)
class HeldOutView:
    labelled: LabelledView
    candidates: list[Candidate]
    """All of them, however doubtful."""
    neck: float

    def matches(self) -> list[tuple[Candidate, Candidate]]:
        """Each of the reader's nodules that the network found: its outline, then the reader's."""
        pairs = []
        for drawn in self.labelled.nodules:
            best = max(self.candidates, key=lambda candidate: dice(candidate.mask, drawn), default=None)
            if best and dice(best.mask, drawn) >= SAME_NODULE_DICE:
                pairs.append((best, Candidate(best.view, drawn, best.pixel_aspect)))
        return pairs

    def labelled_nodules(self) -> list[Candidate]:
        """The predicted outlines that the sample's labels speak of: with no mask to go by, the surest."""
        sample = self.labelled.sample
        if sample.nodules or sample.boxes or not sample.has_nodule:
            boxed = [found for box in self.labelled.boxes if (found := self._in_box(box))]
            return boxed + [predicted for predicted, _ in self.matches()]
        return sorted(self.candidates, key=lambda candidate: candidate.confidence)[-1:]

    def _in_box(self, box: Mask) -> Candidate | None:
        best = max(self.candidates, key=lambda candidate: box_iou(candidate.mask, box), default=None)
        return best if best and box_iou(best.mask, box) >= LOCATED_IOU else None


def outline_views(
    graph: bytes, views: Sequence[LabelledView], find: FindSettings, *, cache: Path, threads: int
) -> list[HeldOutView]:
    backend = open_backend(BackendChoice.CPU, {Graph.FIND: graph}, cache=cache, threads=threads)
    settings = find.model_copy(update={"detection_threshold": ANY_CONFIDENCE})
    outlined = []
    for start in range(0, len(views), VIEWS_PER_BATCH):
        batch = views[start : start + VIEWS_PER_BATCH]
        for labelled, maps in zip(
            batch, map_views(backend, [each.view for each in batch], find), strict=True
        ):
            candidates = find_candidates(labelled.view, maps, settings, labelled.pixel_aspect)
            outlined.append(HeldOutView(labelled, candidates, maps.neck))
    return outlined


def fit_find_settings(views: Sequence[HeldOutView], start: FindSettings) -> FindSettings:
    necks = [each for each in views if each.labelled.sample.organ is Organ.THYROID]
    healthy = [
        max((candidate.confidence for candidate in each.candidates), default=0.0)
        for each in necks
        if not each.labelled.sample.has_nodule
    ]
    detection = np.quantile(healthy, 1 - HEALTHY_VIEWS_MARKED) if healthy else 0.5
    low_neck = np.quantile([each.neck for each in necks] or [1], OUTLYING_NECKS)
    errors = [
        Geometry.of(predicted).tallness - Geometry.of(drawn).tallness
        for each in necks
        for predicted, drawn in each.matches()
    ]
    return FindSettings(
        view=start.view,
        outline_threshold=start.outline_threshold,
        second_look=start.second_look,
        detection_threshold=round(float(np.clip(detection, *DETECTION_LIMITS)), 3),
        # Skipping a thyroid costs far more than grading something else, so stay well below the necks seen.
        neck_threshold=round(min(HIGHEST_NECK_THRESHOLD, float(low_neck) / 4), 5),
        # A logistic distribution's mean distance from its centre is 2 ln 2 times its scale.
        shape_spread=round(max(0.02, float(np.abs(errors or [0.15]).mean()) / (2 * math.log(2))), 3),
    )
