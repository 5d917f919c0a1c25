"""Measures the time of each stage of a batch. It costs almost nothing while no stopwatch runs."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum
from typing import TypeVar

Item = TypeVar("Item")


class Stage(StrEnum):
    DECODE = "decode"
    VIEWS = "views"
    """The scan area, marks and scale; resizing and enhancing."""
    ANNOTATIONS = "annotations"
    """Captions, calipers and result boxes."""
    FIND = "find"
    OUTLINE = "outline"
    MEASURE = "measure"
    GRADE = "grade"
    STORE = "store"
    OTHER = "other"
    """Mostly waiting for the spool."""


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[Stage, float] = {}
        self._stage, self._since = Stage.OTHER, time.perf_counter()

    def switch_to(self, stage: Stage) -> Stage:
        """Start timing a stage, and return the one that was running."""
        before, now = self._stage, time.perf_counter()
        self.seconds[before] = self.seconds.get(before, 0) + now - self._since
        self._stage, self._since = stage, now
        return before


_running: ContextVar[_Stopwatch | None] = ContextVar("stopwatch", default=None)


@contextmanager
def stopwatch() -> Iterator[dict[Stage, float]]:
    """Yield this thread's seconds by stage, which add up to the whole block's once it has ended."""
    watch = _Stopwatch()
    token = _running.set(watch)
    try:
        yield watch.seconds
    finally:
        watch.switch_to(Stage.OTHER)
        _running.reset(token)


@contextmanager
def timed(stage: Stage) -> Iterator[None]:
    """Time a block or a function, less the stages nested in it. Do not yield inside the block."""
    watch = _running.get()
    outer = watch.switch_to(stage) if watch else stage
    try:
        yield
    finally:
        if watch:
            watch.switch_to(outer)


def timed_items(stage: Stage, items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items, timing only the work of producing them."""
    iterator = iter(items)
    while True:
        with timed(stage):
            try:
                item = next(iterator)
            except StopIteration:
                return
        yield item
