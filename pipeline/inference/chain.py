"""The chain: decode, cut views, [sieve], [find], outline, measure, [grade]."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from pipeline.backends.backend import Backend, BackendChoice, Graph
from pipeline.backends.finite import run_finite
from pipeline.backends.select import open_backend
from pipeline.bundle.bundle import Bundle, load_bundle
from pipeline.core.arrays import Mask, Pixels
from pipeline.core.findings import Detection, ImageFindings
from pipeline.core.stopwatch import Stage, timed
from pipeline.inference.analysis import Analysis
from pipeline.inference.batcher import Mapper, Runs
from pipeline.inference.detections import Measured
from pipeline.inference.golden import check_golden
from pipeline.inference.gpu_server.client import RemoteBackend
from pipeline.inference.gpu_server.protocol import GraphRole
from pipeline.inference.gpu_server.supervisor import GpuServers
from pipeline.inference.prefilter import dismissed, open_sieve
from pipeline.nodules.maps import maps_of
from pipeline.nodules.segmentation import ViewMaps


@dataclass(frozen=True)
class Chain:
    bundle: Bundle
    backend: Backend
    sieve: Backend | None = None
    """Without one, every view goes through the find graph."""

    def analyse(
        self, files: Sequence[Path], advanced: Callable[[], None] = lambda: None
    ) -> list[ImageFindings]:
        """One batch. A bad file is an outcome; only a failing backend raises. Threads may share a chain."""
        return self._analyse(files, advanced, None)

    def hurry(
        self, files: Sequence[Path], advanced: Callable[[], None] = lambda: None
    ) -> list[ImageFindings]:
        """As `analyse`, for when a core is spare: a second thread finds nodules while this one decodes."""
        with ThreadPoolExecutor(1, "finder") as helper:
            return self._analyse(files, advanced, helper)

    def _analyse(
        self, files: Sequence[Path], advanced: Callable[[], None], helper: Executor | None
    ) -> list[ImageFindings]:
        analyses: list[Analysis] = []
        runs = Runs(self._sift, self.bundle.manifest.find.view, helper)
        for path in files:  # One at a time: the later ones may still be on their way.
            analyses.append(analysis := Analysis(path, self.bundle.manifest))
            with timed(Stage.DECODE):
                for frame, views in analysis.frames():
                    runs.add(analysis, frame, views)
                    advanced()
            runs.close(analysis)
        runs.finish()
        advanced()
        with timed(Stage.GRADE):
            detections = self._grade([nodule for analysis in analyses for nodule in analysis.measured])
            return [each.findings(tuple(islice(detections, len(each.measured)))) for each in analyses]

    def _sift(self, views: Pixels) -> Mapper:
        settings = self.bundle.manifest.find
        healthy = dismissed(self.sieve, views, settings) if self.sieve else np.zeros(len(views), bool)
        return partial(self._maps, views, healthy)

    def _maps(self, views: Pixels, healthy: Mask) -> list[ViewMaps | None]:
        found = iter(maps_of(self.backend, views[~healthy], self.bundle.manifest.find))
        return [None if is_healthy else next(found) for is_healthy in healthy]

    def _grade(self, nodules: list[Measured]) -> Iterator[Detection]:
        if not nodules:
            return
        crops, features = np.stack([n.crop for n in nodules]), np.stack([n.features for n in nodules])
        answer = run_finite(self.backend, Graph.GRADE, {"crops": crops, "features": features})
        for nodule, scores, descriptors in zip(nodules, answer["scores"], answer["descriptors"], strict=True):
            yield nodule.graded(scores, descriptors, self.bundle.manifest)


def open_chain(
    bundle: Path | None,
    backend: BackendChoice,
    *,
    cache: Path,
    threads: int,
    engines: GpuServers | None = None,
) -> Chain:
    """Load a bundle (the starter by default), and refuse it unless it reproduces its golden findings.

    With `engines`, the graphs run in those processes.
    """
    # A frame is too small to share between cores, and the other cores have frames of their own.
    cv2.setNumThreads(0)
    loaded = load_bundle(bundle)
    if engines:
        chain = Chain(
            loaded, *(RemoteBackend(engines, loaded.id, role) for role in (GraphRole.EXACT, GraphRole.SIEVE))
        )
    else:
        exact = open_backend(backend, loaded.graphs, cache=cache, threads=threads)
        chain = Chain(loaded, exact, open_sieve(loaded, exact.name, cache=cache, threads=threads))
    check_golden(loaded, chain.analyse, chain.backend.description)
    return chain
