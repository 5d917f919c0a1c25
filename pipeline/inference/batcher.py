"""Gathers the views of several images into batches for the find graph."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from pipeline.bundle.manifest import Enhancement
from pipeline.core.arrays import Pixels
from pipeline.core.stopwatch import Stage, timed, timed_items
from pipeline.inference.analysis import ImageAnalysis
from pipeline.nodules.maps import prepare_tiles
from pipeline.views.view import View

VIEWS_PER_BATCH = 32
"""Bounds the frames in memory, however long a cine loop is."""
VIEWS_PER_OVERLAPPED_BATCH = 4
"""Small, because nothing overlaps the decoding of the first batch or the segmentation of the last."""

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class ViewBatch:
    views: list[tuple[ImageAnalysis, int, View]] = field(default_factory=list)
    """Each with its image and frame number."""
    finished: list[ImageAnalysis] = field(default_factory=list)
    """The images that have no views in any later batch."""
    tiles: Pixels = field(default_factory=lambda: np.empty(0, np.uint8))
    """The graph's input."""


@dataclass(frozen=True)
class ViewBatcher:
    size: int
    enhancement: Enhancement

    def batches(
        self, images: Sequence[ImageAnalysis], on_progress: Callable[[], None]
    ) -> Iterator[ViewBatch]:
        """Decode the images one at a time, since later files may still be downloading."""
        batch = ViewBatch()
        for image in images:
            for frame, views in timed_items(Stage.DECODE, image.frames()):
                batch.views += [(image, frame, view) for view in views]
                if len(batch.views) >= self.size:
                    yield self._with_tiles(batch)
                    batch = ViewBatch()
                on_progress()
            batch.finished.append(image)
        yield self._with_tiles(batch)

    @timed(Stage.VIEWS)
    def _with_tiles(self, batch: ViewBatch) -> ViewBatch:
        if batch.views:
            batch.tiles = prepare_tiles([view for *_, view in batch.views], self.enhancement)
        return batch


def map_in_thread(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but the function runs in a second thread while this one produces the next item.

    `Executor.map` would take all the items at once, and so hold every frame in memory.
    """
    with ThreadPoolExecutor(1, "segmentation") as executor:
        running = None
        for item in items:
            previous, running = running, executor.submit(function, item)
            if previous:
                yield timed(Stage.FIND)(previous.result)()
        if running:
            yield timed(Stage.FIND)(running.result)()
