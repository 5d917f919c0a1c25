"""The chain: decode, cut views, [find], outline, measure, [grade]."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from pipeline.analysis import Analysis
from pipeline.backends.backend import Backend, BackendChoice, Graph
from pipeline.backends.finite import run_finite
from pipeline.backends.select import open_backend
from pipeline.bundle.bundle import Bundle, load_bundle
from pipeline.bundle.golden import check_golden
from pipeline.findings import ImageFindings, Sighting
from pipeline.nodules.maps import map_views
from pipeline.nodules.sightings import Measured
from pipeline.views.view import View

VIEWS_A_RUN = 32
"""Bounds the frames held at once, however long a cine loop is."""


@dataclass(frozen=True)
class Chain:
    bundle: Bundle
    backend: Backend

    def analyse(
        self, files: Sequence[Path], advanced: Callable[[], None] = lambda: None
    ) -> list[ImageFindings]:
        """One batch. A bad file is an outcome; only a failing backend raises. Threads may share a chain."""
        analyses = [Analysis(path, self.bundle.manifest) for path in files]
        waiting: list[tuple[Analysis, int, View]] = []
        decoded: list[Analysis] = []
        for analysis in analyses:
            for frame, views in analysis.frames():
                waiting += [(analysis, frame, view) for view in views]
                if len(waiting) >= VIEWS_A_RUN:
                    self._find(waiting, decoded)
                    waiting, decoded = [], []
                advanced()
            decoded.append(analysis)
        self._find(waiting, decoded)
        advanced()
        sightings = self._grade([nodule for analysis in analyses for nodule in analysis.measured])
        return [each.findings(tuple(islice(sightings, len(each.measured)))) for each in analyses]

    def _find(self, waiting: list[tuple[Analysis, int, View]], decoded: list[Analysis]) -> None:
        """Outline the waiting views, then measure the images that have no more to come."""
        found = map_views(self.backend, [view for *_, view in waiting], self.bundle.manifest.find.view)
        for (analysis, frame, view), maps in zip(waiting, found, strict=True):
            analysis.outline(frame, view, maps)
        for analysis in decoded:
            analysis.measure()

    def _grade(self, nodules: list[Measured]) -> Iterator[Sighting]:
        if not nodules:
            return
        crops, features = np.stack([n.crop for n in nodules]), np.stack([n.features for n in nodules])
        answer = run_finite(self.backend, Graph.GRADE, {"crops": crops, "features": features})
        for nodule, scores, descriptors in zip(nodules, answer["scores"], answer["descriptors"], strict=True):
            yield nodule.graded(scores, descriptors, self.bundle.manifest)


def open_chain(bundle: Path | None, backend: BackendChoice, *, cache: Path, threads: int) -> Chain:
    """Load a bundle (the starter by default), and refuse it unless it reproduces its golden findings."""
    # A frame is too small to share between cores, and the other cores have frames of their own.
    cv2.setNumThreads(0)
    loaded = load_bundle(bundle)
    chain = Chain(loaded, open_backend(backend, loaded.graphs, cache=cache, threads=threads))
    check_golden(loaded, chain.analyse, chain.backend.description)
    return chain
