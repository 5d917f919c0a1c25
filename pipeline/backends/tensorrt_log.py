"""Sends TensorRT's messages to our log. Its own logger writes to standard output, where results go."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from pipeline.core.errors import BackendError

LEVELS = {"INTERNAL_ERROR": logging.ERROR, "ERROR": logging.ERROR, "WARNING": logging.WARNING}

log = logging.getLogger(__name__)


@cache
def logger_of(tensorrt: Any) -> Any:
    """Return the one logger: TensorRT keeps the first that it is given for the life of the process."""

    class Logger(tensorrt.ILogger):  # type: ignore[misc]
        last_error = "it gave no reason"

        def log(self, severity: Any, message: str) -> None:
            level = LEVELS.get(severity.name, logging.DEBUG)
            if level == logging.ERROR:
                self.last_error = message
            log.log(level, "TensorRT: %s", message)

    return Logger()


def create(tensorrt: Any, factory: Callable[[Any], Any]) -> Any:
    """Create a builder or a runtime. If CUDA fails to start, the bindings raise a TypeError with no cause."""
    logger = logger_of(tensorrt)
    try:
        return factory(logger)
    except TypeError as error:
        cause = logger.last_error.rstrip(". ")
        raise BackendError(
            f"TensorRT {tensorrt.__version__} could not start CUDA: {cause}. Check that `nvidia-smi` shows a "
            "free GPU, and a CUDA version as new as the one that TensorRT was built for."
        ) from error
