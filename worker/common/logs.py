"""Logs on standard error: one line an event, with a stable `event` key and no patient data."""

import logging
import sys
import threading
import traceback

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from pipeline.core.errors import ThyradError
from worker.common.counters import count_event

QUOTING_LIBRARIES = ("pynetdicom", "python_multipart")
"""Their messages repeat what a peer sent."""


def configure_logging(level: str) -> None:
    """Log to standard error: readable text on a terminal, and JSON anywhere else."""
    renderer: Processor = (
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    stamps: list[Processor] = [structlog.stdlib.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    structlog.configure(
        processors=[count_event, *stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("thyrad"),
        # Events are counted whatever the level. The logger drops those below it.
        wrapper_class=structlog.make_filtering_bound_logger("debug" if level == "debug" else "info"),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*stamps, _name_library_event],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, _hide_message, renderer],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("thyrad").setLevel(level.upper())
    for library in QUOTING_LIBRARIES:
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    logging.captureWarnings(True)
    threading.excepthook = _log_thread_failure


def _log_thread_failure(failure: threading.ExceptHookArgs) -> None:
    """Log a thread's exception without its message, which may quote what a peer sent."""
    thread = failure.thread and failure.thread.name
    structlog.get_logger().error("thread_failed", thread=thread, exc_info=failure[:3])


def _name_library_event(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    return {**event, "event": "library_message", "library": event["_record"].name, "message": event["event"]}


def _hide_message(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """Keep an exception's type and place. Another library's message may quote a header or a row."""
    raised = event.pop("exc_info", None)
    error = raised[1] if isinstance(raised, tuple) else sys.exception() if raised is True else raised
    if isinstance(error, BaseException):
        event["error"] = str(error) if isinstance(error, ThyradError) else type(error).__name__
        frames = traceback.extract_tb(error.__traceback__)
        event["traceback"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    return event
