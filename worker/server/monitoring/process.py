"""Starts the process that answers for a command's metrics, health and readiness."""

import os
import shutil
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import structlog

from worker.common.counters import FOLDER_VARIABLE
from worker.common.errors import SettingsError
from worker.common.processes import FRESH
from worker.common.sockets import listen_on
from worker.settings.settings import Settings

Role = Literal["serve", "worker"]


@contextmanager
def watched(settings: Settings, role: Role) -> Iterator[None]:
    """Enter it before any other process starts.

    A process and not a thread: it must see a command that hangs, and no fork may copy its connections.
    """
    if settings.metrics_port is None:
        yield
        return
    remedy = "Give each command on a machine its own THYRAD_METRICS_PORT, and check THYRAD_METRICS_HOST."
    with listen_on(settings.metrics_host, settings.metrics_port, remedy) as listener:
        port = listener.getsockname()[1]
        folder = os.environ[FOLDER_VARIABLE] = tempfile.mkdtemp(prefix="thyrad-metrics-")
        from worker.common.metrics import start_at_zero

        start_at_zero()
        process = FRESH.Process(target=_answer, args=(settings, role, listener))
        process.start()
    structlog.get_logger().info("watching_started", host=str(settings.metrics_host), port=port)
    try:
        yield
    finally:
        process.kill()
        process.join()
        del os.environ[FOLDER_VARIABLE]
        shutil.rmtree(folder, ignore_errors=True)


def _answer(settings: Settings, role: Role, listener: socket.socket) -> None:
    # A terminal or a service manager signals the whole group, and a command that drains is still watched.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    from worker.server.monitoring.endpoints import answer

    with suppress(SettingsError):  # The command meets the same one, and says so.
        answer(settings, role, listener)
