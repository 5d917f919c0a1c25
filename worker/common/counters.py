"""Hooks that feed the metrics. Without a metrics port they do nothing, and import nothing."""

import os
from contextlib import suppress

from structlog.typing import EventDict, WrappedLogger

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""Names the folder where each process keeps its counts, which outlive it. Children inherit it.

prometheus_client reads it on import, so `metrics` is imported only after it is set.
"""


def count_event(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """Count a log event. It is a structlog processor, so that the log and the metrics cannot disagree."""
    if FOLDER_VARIABLE in os.environ:
        with suppress(OSError):  # A full disk must not stop the work.
            from worker.common.metrics import record  # noqa: PLC0415 - see FOLDER_VARIABLE

            record(event)
    return event


def beat() -> None:
    """Record that the command's main loop has run, whether or not it reached any server."""
    if FOLDER_VARIABLE in os.environ:
        with suppress(OSError):
            from worker.common.metrics import LAST_ROUND  # noqa: PLC0415 - see FOLDER_VARIABLE

            LAST_ROUND.set_to_current_time()
