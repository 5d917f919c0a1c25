"""Isolates native code that may crash or hang in a child process, and handles stop signals."""

import faulthandler
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Self, TypeVar

from pipeline.core.processes import SPAWN, exit_with_parent
from worker.common.errors import ProcessDiedError

Argument = TypeVar("Argument")
Result = TypeVar("Result")

STANDARD_ERROR = 2


class IsolatedProcess:
    """A child process to call functions in. It starts on the first call, and again after a crash."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, interruption: type[BaseException] | None, *_: object) -> None:
        if interruption and self._pool:  # The call may be hanging.
            for process in self._pool._processes.values():
                process.kill()
        self.close()

    def call(self, function: Callable[[Argument], Result], argument: Argument) -> Result:
        """Return `function(argument)`, run in the child. Raise `ProcessDiedError` if the child crashes."""
        self._pool = self._pool or ProcessPoolExecutor(1, SPAWN, _set_up_child)
        try:
            return self._pool.submit(function, argument).result()
        except BrokenExecutor:
            self.close()
            name = (function.func if isinstance(function, partial) else function).__name__
            raise ProcessDiedError(f"The process that ran {name} crashed.") from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None


def _set_up_child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    exit_with_parent()


def die_after(seconds: float | None) -> None:
    """End this process unless called again in time. The timer needs no GIL, and prints where the hang was."""
    if seconds is None:
        faulthandler.cancel_dump_traceback_later()
    else:
        faulthandler.dump_traceback_later(seconds, exit=True, file=STANDARD_ERROR)


class _StartInterrupted(BaseException):
    pass


class StopSignal:
    """Records SIGTERM and SIGINT. Before `started` they also end the block, since start-up may hang."""

    def __init__(self) -> None:
        self._received = self._started = False
        self._handlers = on_signals(self._receive, signal.SIGTERM, signal.SIGINT)

    def __enter__(self) -> Self:
        self._handlers.__enter__()
        return self

    def __exit__(self, *_: object) -> bool:
        self._handlers.__exit__(None, None, None)
        return self._received and not self._started

    def started(self) -> None:
        self._started = True

    def received(self) -> bool:
        return self._received

    def _receive(self) -> None:
        repeated = self._received
        self._received = True
        if not (self._started or repeated):
            raise _StartInterrupted


@contextmanager
def on_signals(action: Callable[[], None], *numbers: signal.Signals) -> Iterator[None]:
    """Call `action` on any of these signals until the block ends."""
    before = {number: signal.signal(number, lambda *_: action()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
