"""Keeps native code that may crash or hang away from the process that must not."""

import faulthandler
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Self, TypeVar

from worker.common.errors import ProcessDiedError

Argument = TypeVar("Argument")
Answer = TypeVar("Answer")

STANDARD_ERROR = 2
# A fresh interpreter inherits no connection, lock or CUDA context.
FRESH = multiprocessing.get_context("spawn")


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

    def call(self, function: Callable[[Argument], Answer], argument: Argument) -> Answer:
        self._pool = self._pool or ProcessPoolExecutor(1, FRESH, _follow_parent)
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


def _follow_parent() -> None:
    """A pool's process would otherwise outlive a parent that is killed."""

    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait_and_exit, daemon=True).start()


def die_after(seconds: float | None) -> None:
    """End this process unless called again in time. The timer needs no GIL, and prints where the hang was."""
    if seconds is None:
        faulthandler.cancel_dump_traceback_later()
    else:
        faulthandler.dump_traceback_later(seconds, exit=True, file=STANDARD_ERROR)


class _StartInterrupted(BaseException):
    pass


class StopSignal:
    """Notes SIGTERM and SIGINT. Until `started` is called they also end the block, since a start may hang."""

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
        again, self._received = self._received, True
        if not (self._started or again):
            raise _StartInterrupted


@contextmanager
def on_signals(action: Callable[[], None], *numbers: signal.Signals) -> Iterator[None]:
    before = {number: signal.signal(number, lambda *_: action()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
