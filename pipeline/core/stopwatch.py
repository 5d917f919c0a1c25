"""Where a batch's time goes. With no stopwatch running, marking a stage costs next to nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum


class Stage(StrEnum):
    DECODE = "decode"
    VIEWS = "views"
    """The scan area, marks and scale; resizing and enhancing."""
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
        """Returns the stage that was running."""
        before, now = self._stage, time.perf_counter()
        self.seconds[before] = self.seconds.get(before, 0) + now - self._since
        self._stage, self._since = stage, now
        return before


_running: ContextVar[_Stopwatch | None] = ContextVar("stopwatch", default=None)


@contextmanager
def stopwatch() -> Iterator[dict[Stage, float]]:
    """Gives this thread's seconds by stage, which add up to the whole block's once it has ended."""
    watch = _Stopwatch()
    token = _running.set(watch)
    try:
        yield watch.seconds
    finally:
        watch.switch_to(Stage.OTHER)
        _running.reset(token)


@contextmanager
def timed(stage: Stage) -> Iterator[None]:
    """Also a decorator. A stage's time leaves out that of the stages within it. Do not yield inside one."""
    watch = _running.get()
    outer = watch.switch_to(stage) if watch else stage
    try:
        yield
    finally:
        if watch:
            watch.switch_to(outer)
