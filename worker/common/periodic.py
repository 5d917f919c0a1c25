"""Periodic tasks, each repeated by a thread for as long as a command runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from worker.common.errors import OutageError

PAUSE_SECONDS = 1

log = structlog.get_logger()


@contextmanager
def repeating(
    name: str, task: Callable[[], None], seconds: float, *, stop_seconds: float | None = None
) -> Iterator[None]:
    """Run `task` every `seconds` until the block ends. A failure is logged once, until the next success.

    With `stop_seconds`, a task that is still running that long after the block has ended is abandoned.
    """
    stopped = threading.Event()

    def repeat() -> None:
        failing = False
        while not stopped.wait(max(seconds, PAUSE_SECONDS) if failing else seconds):
            try:
                task()
            except Exception as error:
                if not failing and isinstance(error, OutageError):
                    log.warning("chore_paused", chore=name, cause=str(error))
                elif not failing:
                    log.exception("chore_failed", chore=name)
                failing = True
            else:
                if failing:
                    log.info("chore_resumed", chore=name)
                failing = False

    thread = threading.Thread(target=repeat, name=name, daemon=stop_seconds is not None)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(stop_seconds)
