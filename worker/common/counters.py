"""What every process of a watched command calls. Unwatched, these do nothing and import nothing."""

import os
from contextlib import suppress

from structlog.typing import EventDict, WrappedLogger

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""Names the folder where each process keeps its counts, which outlive it. Children inherit it."""


def count_event(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """A step of the log, so that the log and the metrics cannot disagree."""
    if FOLDER_VARIABLE in os.environ:
        with suppress(OSError):  # A full disk must not stop the work.
            from worker.common.metrics import record

            record(event)
    return event


def beat() -> None:
    """The command's main loop has come round again, whether or not it reached any server."""
    if FOLDER_VARIABLE in os.environ:
        with suppress(OSError):
            from worker.common.metrics import LAST_ROUND

            LAST_ROUND.set_to_current_time()
