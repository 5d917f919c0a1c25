"""Turns the errors of parsers and decoders into refusals, which never quote a value from the file."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason

# pydicom quotes the values that it dislikes, and in a damaged file any value may hold a patient's name.
# This is set for the process because `warnings.catch_warnings` is not thread-safe.
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")
logging.getLogger("pydicom").addFilter(lambda _record: False)


@contextmanager
def refusing(part: str) -> Iterator[None]:
    """Turn any failure into a refusal. A library's own message may quote the file, so it is dropped."""
    try:
        yield
    except RefusalError:
        raise
    except Exception as error:  # noqa: BLE001
        raise refusal_for(error, part) from None


def refusal_for(error: Exception, part: str) -> RefusalError:
    """Return the refusal for an error in `part` of the input."""
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, OSError) and error.errno is not None:
        return RefusalError(Reason.UNREADABLE, f"{part} cannot be read: {error.strerror}")
    if isinstance(error, MemoryError):
        return RefusalError(Reason.TOO_LARGE, f"{part} does not fit in memory")
    # At some depths of the stack, pydicom raises an error of its own in place of this one.
    if isinstance(error, RecursionError) or isinstance(error.__context__, RecursionError):
        return RefusalError(Reason.TOO_LARGE, f"{part} is nested too deeply")
    return RefusalError(Reason.CORRUPT, f"{part} is damaged ({type(error).__name__})")
