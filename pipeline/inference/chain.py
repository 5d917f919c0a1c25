"""The inference chain, from image files to findings. `Chain.analyse` lists the stages in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from pipeline.annotations.reader import ScreenReader
from pipeline.annotations.vocabulary import Vocabulary, load_vocabulary
from pipeline.backends.backend import Backend, run_finite
from pipeline.bundle.bundle import Bundle
from pipeline.core.findings import Detection, ImageFindings
from pipeline.core.graphs import BUNDLE_GRAPHS, Graph
from pipeline.core.stopwatch import Stage, timed
from pipeline.inference.analysis import ImageAnalysis
from pipeline.inference.batcher import (
    VIEWS_PER_BATCH,
    VIEWS_PER_OVERLAPPED_BATCH,
    ViewBatch,
    ViewBatcher,
    map_in_thread,
)
from pipeline.inference.detections import MeasuredNodule
from pipeline.nodules.maps import join_by_view, map_tiles
from pipeline.nodules.segmentation import ViewMaps


@dataclass(frozen=True)
class Chain:
    """A bundle on a backend. Threads may share one."""

    bundle: Bundle
    backend: Backend
    reader: ScreenReader | None = None
    """Without one, captions and calipers are not read."""
    vocabulary: Vocabulary = field(default_factory=load_vocabulary)
    """For the scanner's measurement reports."""

    @property
    def description(self) -> str:
        """The runtime, the device and the precision."""
        precisions = dict.fromkeys(self.backend.signatures[graph].precision for graph in BUNDLE_GRAPHS)
        return f"{self.backend.description}, {' and '.join(precisions)}"

    def analyse(
        self, files: Sequence[Path], on_progress: Callable[[], None] = lambda: None, *, overlap: bool = False
    ) -> list[ImageFindings]:
        """Return the findings of each file. A bad file is an outcome; only a failing backend raises.

        With `overlap`, a second thread segments one batch of views while this thread decodes the next.
        """
        images = [ImageAnalysis(path, self.bundle.manifest, self.reader, self.vocabulary) for path in files]

        # 1. Decode each frame, cut it into views, and read the sonographer's captions and calipers.
        # This is lazy, so few frames are in memory at once.
        size = VIEWS_PER_OVERLAPPED_BATCH if overlap else VIEWS_PER_BATCH
        batches = ViewBatcher(size, self.bundle.manifest.find.view).batches(images, on_progress)

        # 2. Segment the views with the find graph.
        segmented = map_in_thread(self._segment, batches) if overlap else map(self._segment, batches)
        for batch, maps in segmented:
            # 3. Trace outlines in the maps, match them with the calipers, and track them through cine loops.
            for (image, frame, view), view_maps in zip(batch.views, maps, strict=True):
                image.add_outlines(frame, view, view_maps)
            # 4. Measure the features of each nodule.
            for image in batch.finished:
                image.measure_nodules()
            del batch, maps  # Or their frames would stay in memory while the next batch is decoded.
        on_progress()

        # 5. Grade all nodules in one run of the grade graph.
        with timed(Stage.GRADE):
            graded = self._grade([nodule for image in images for nodule in image.nodules])
            return [image.findings(tuple(islice(graded, len(image.nodules)))) for image in images]

    @timed(Stage.FIND)
    def _segment(self, batch: ViewBatch) -> tuple[ViewBatch, list[ViewMaps]]:
        """Return the batch with each view's maps."""
        if not batch.views:
            return batch, []
        by_tile = map_tiles(self.backend, batch.tiles, self.bundle.manifest.find)
        return batch, join_by_view([view for *_, view in batch.views], by_tile)

    def _grade(self, nodules: list[MeasuredNodule]) -> Iterator[Detection]:
        if not nodules:
            return
        crops = np.stack([nodule.crop for nodule in nodules])
        features = np.stack([nodule.features for nodule in nodules])
        outputs = run_finite(self.backend, Graph.GRADE, {"crops": crops, "features": features})
        for nodule, scores, descriptors in zip(
            nodules, outputs["scores"], outputs["descriptors"], strict=True
        ):
            yield nodule.graded(scores, descriptors, self.bundle.manifest)
