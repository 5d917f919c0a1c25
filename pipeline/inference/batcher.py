"""Gathers a batch's views into runs of the find graph, and hands each image its maps."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TypeAlias

from pipeline.bundle.manifest import Enhancement
from pipeline.core.arrays import Pixels
from pipeline.core.stopwatch import Stage, timed
from pipeline.inference.analysis import Analysis
from pipeline.nodules.maps import by_view, enhanced
from pipeline.nodules.segmentation import ViewMaps
from pipeline.views.view import View

Mapper: TypeAlias = Callable[[], list[ViewMaps | None]]
"""What the sieve leaves to do for a run. A tile that it dismissed has no maps."""

VIEWS_PER_RUN = 32
"""Bounds the frames held at once, however long a cine loop is."""
VIEWS_PER_OVERLAPPED_RUN = 4
"""Nothing overlaps the making of the first run, or the graph's work on the last."""


@dataclass
class _Run:
    views: list[tuple[Analysis, int, View]] = field(default_factory=list)
    decoded: list[Analysis] = field(default_factory=list)
    """The images that have no views in any later run."""
    maps: Mapper = list

    def hand_out(self) -> None:
        with timed(Stage.FIND):
            found = by_view([view for *_, view in self.views], self.maps())
        for (analysis, frame, view), maps in zip(self.views, found, strict=True):
            analysis.outline(frame, view, maps)
        for analysis in self.decoded:
            analysis.measure()


class Runs:
    """A `helper` runs the find graph on one run while the next is gathered. It never touches an analysis."""

    def __init__(
        self, sift: Callable[[Pixels], Mapper], settings: Enhancement, helper: Executor | None
    ) -> None:
        self._sift = sift
        self._settings = settings
        self._helper = helper
        self._gathering, self._running = _Run(), _Run()

    def add(self, analysis: Analysis, frame: int, views: list[View]) -> None:
        self._gathering.views += [(analysis, frame, view) for view in views]
        if len(self._gathering.views) >= (VIEWS_PER_OVERLAPPED_RUN if self._helper else VIEWS_PER_RUN):
            self._start()

    def close(self, analysis: Analysis) -> None:
        """It has no more views."""
        self._gathering.decoded.append(analysis)

    def finish(self) -> None:
        self._start()
        self._running.hand_out()

    def _start(self) -> None:
        run, self._gathering = self._gathering, _Run()
        if run.views:
            with timed(Stage.VIEWS):
                batch = enhanced([view for *_, view in run.views], self._settings)
            with timed(Stage.FIND):
                mapper = self._sift(batch)
            run.maps = self._helper.submit(mapper).result if self._helper else mapper
        if self._helper:
            run, self._running = self._running, run
        run.hand_out()
