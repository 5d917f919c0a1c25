"""Segments held-out views, and fits the detection thresholds to the results."""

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
from pipeline.nodules.overlap import dice
from pipeline.nodules.segmentation import find_candidates
from training.data.matching import match_boxes
from training.data.sample import Organ
from training.data.views import LabelledView

ANY_CONFIDENCE = 1e-6
SAME_NODULE_DICE = 0.4
FALSE_POSITIVE_RATE = 0.005
"""Per healthy view. It is low because one false nodule among dozens of frames spoils a study."""
DETECTION_LIMITS = (0.1, 0.85)
MAX_NECK_THRESHOLD = 0.05
OUTLYING_NECKS = 0.005
"""The fraction of lowest neck scores to ignore. Otherwise one odd image would let other organs pass."""


@dataclass(frozen=True)
class HeldOutView:
    """A labelled view with the segmentation network's predictions."""

    labelled: LabelledView
    candidates: list[Candidate]
    """Every predicted nodule, however low its confidence."""
    neck: float

    def matches(self) -> list[tuple[Candidate, Candidate]]:
        """Return a (predicted, drawn) pair for each of the reader's nodules that the network found."""
        pairs = []
        for drawn in self.labelled.nodules:
            best = max(self.candidates, key=lambda candidate: dice(candidate.mask, drawn), default=None)
            if best and dice(best.mask, drawn) >= SAME_NODULE_DICE:
                pairs.append((best, Candidate(best.view, drawn, best.pixel_aspect)))
        return pairs

    def labelled_nodules(self) -> list[Candidate]:
        """Return the predicted nodules that the labels describe: without annotations, the most confident."""
        sample = self.labelled.sample
        if sample.nodules or sample.boxes or not sample.has_nodule:
            boxed = [found for box in self.labelled.boxes if (found := self._in_box(box))]
            return boxed + [predicted for predicted, _ in self.matches()]
        return sorted(self.candidates, key=lambda candidate: candidate.confidence)[-1:]

    def _in_box(self, box: Mask) -> Candidate | None:
        matched = match_boxes([candidate.mask for candidate in self.candidates], [box])
        return self.candidates[matched[0]] if matched else None


def outline_views(
    graph: bytes, views: Sequence[LabelledView], find: FindSettings, *, cache: Path, threads: int
) -> list[HeldOutView]:
    """Run a `find` graph on the views, keeping candidates of any confidence."""
    backend = open_backend(BackendChoice.CPU, {Graph.FIND: graph}, cache=cache, threads=threads)
    settings = find.model_copy(update={"detection_threshold": ANY_CONFIDENCE})
    outlined = []
    for start in range(0, len(views), VIEWS_PER_BATCH):
        batch = views[start : start + VIEWS_PER_BATCH]
        batch_maps = map_views(backend, [labelled.view for labelled in batch], find)
        for labelled, maps in zip(batch, batch_maps, strict=True):
            candidates = find_candidates(labelled.view, maps, settings, labelled.pixel_aspect)
            outlined.append(HeldOutView(labelled, candidates, maps.neck))
    return outlined


def fit_find_settings(views: Sequence[HeldOutView], start: FindSettings) -> FindSettings:
    """Fit the detection threshold, the neck threshold and the spread of the shape error."""
    necks = [view for view in views if view.labelled.sample.organ is Organ.THYROID]
    healthy = [
        max((candidate.confidence for candidate in view.candidates), default=0.0)
        for view in necks
        if not view.labelled.sample.has_nodule
    ]
    detection = np.quantile(healthy, 1 - FALSE_POSITIVE_RATE) if healthy else 0.5
    low_neck = np.quantile([view.neck for view in necks] or [1], OUTLYING_NECKS)
    errors = [
        Geometry.of(predicted).tallness - Geometry.of(drawn).tallness
        for view in necks
        for predicted, drawn in view.matches()
    ]
    return FindSettings(
        view=start.view,
        outline_threshold=start.outline_threshold,
        second_look=start.second_look,
        detection_threshold=round(float(np.clip(detection, *DETECTION_LIMITS)), 3),
        # Skipping a thyroid costs far more than grading something else, so stay well below the necks seen.
        neck_threshold=round(min(MAX_NECK_THRESHOLD, float(low_neck) / 4), 5),
        # A logistic distribution's mean distance from its centre is 2 ln 2 times its scale.
        shape_spread=round(max(0.02, float(np.abs(errors or [0.15]).mean()) / (2 * math.log(2))), 3),
    )
