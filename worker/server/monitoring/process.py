"""Starts the monitoring process, which serves a command's metrics, health and readiness."""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog

from pipeline.core.processes import SPAWN, ignore_stop_signals
from worker.common.counters import FOLDER_VARIABLE
from worker.common.errors import SettingsError
from worker.common.sockets import listen_on
from worker.server.monitoring.health import Role
from worker.settings import Settings


@contextmanager
def monitored(settings: Settings, role: Role) -> Iterator[None]:
    """Run the monitoring process during the block. Enter it before any other process starts.

    It is a process and not a thread: it must see a command that hangs, and no fork may copy its connections.
    """
    if settings.metrics_port is None:
        yield
        return
    remedy = "Give each command on a machine its own THYRAD_METRICS_PORT, and check THYRAD_METRICS_HOST."
    with listen_on(settings.metrics_host, settings.metrics_port, remedy) as listener:
        port = listener.getsockname()[1]
        folder = os.environ[FOLDER_VARIABLE] = tempfile.mkdtemp(prefix="thyrad-metrics-")
        from worker.common.metrics import start_at_zero  # noqa: PLC0415 - see FOLDER_VARIABLE

        start_at_zero()
        process = SPAWN.Process(target=_run_monitor, args=(settings, role, listener))
        process.start()
    structlog.get_logger().info("watching_started", host=str(settings.metrics_host), port=port)
    try:
        yield
    finally:
        process.kill()
        process.join()
        del os.environ[FOLDER_VARIABLE]
        shutil.rmtree(folder, ignore_errors=True)


def _run_monitor(settings: Settings, role: Role, listener: socket.socket) -> None:
    ignore_stop_signals()  # A command that is finishing its work is still monitored.
    from worker.server.monitoring.endpoints import serve_endpoints  # noqa: PLC0415 - slow to import

    with suppress(SettingsError):  # The command meets the same one, and says so.
        serve_endpoints(settings, role, listener)
