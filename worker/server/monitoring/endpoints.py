"""The monitoring process, which answers `/metrics`, `/healthz` and `/readyz`."""

import math
import os
import shutil
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from typing import Any, NoReturn

import structlog
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from pipeline.core.processes import wait_for_parent
from worker.common.counters import FOLDER_VARIABLE
from worker.common.errors import DatabaseError
from worker.common.listener import Listener
from worker.common.logs import configure_logging
from worker.server.monitoring.dependencies import Dependencies
from worker.server.monitoring.health import Health, Role
from worker.server.monitoring.site_metrics import site_metrics
from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import SCHEMA
from worker.store.spool import MEGABYTE

CHECK_SECONDS = 5
RETRY_SECONDS = 0.5
SILENCE_SECONDS = 10
MAX_CONNECTIONS = 128

log = structlog.get_logger()


class Monitor:
    """Collects a command's metrics and judges its health, from outside its processes."""

    def __init__(self, settings: Settings, role: Role) -> None:
        self._settings = settings
        self._role = role
        self._counts = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        self._database = Database(settings, schema=SCHEMA)
        self._version = version("thyrad")
        self._one_query = threading.Lock()
        self.dependencies = Dependencies(settings, self._database)

    def health(self) -> Health:
        return Health.read(self._counted(), self._role)

    def readiness_problems(self) -> list[str]:
        """Return why the command is not ready. The broker is left out: intake and workers run without it."""
        health = self.health()
        if health.readiness_problems:
            return health.readiness_problems
        causes = self.dependencies.causes.copy()
        problems = [
            f"the {name} does not answer. {causes.get(name, '')}".strip(". ")
            for name, up in self.dependencies.up.items()
            if not up and name != "broker"
        ]
        if health.paused and not problems:
            return ["work is paused; `work_paused` in the log gives the cause"]
        return problems

    def poll_dependency(self, dependency: str) -> NoReturn:
        # Until then a new SQLite file may not have been made, and must not be made here.
        while not self.health().started:
            time.sleep(RETRY_SECONDS)
        while True:
            self.dependencies.check(dependency)
            time.sleep(CHECK_SECONDS if self.dependencies.up[dependency] else RETRY_SECONDS)

    def collect(self) -> Iterator[Metric]:
        yield from self._counted()
        info = GaugeMetricFamily("thyrad_info", "The command and its release", labels=["role", "version"])
        info.add_metric([self._role, self._version], 1)
        yield info
        ready = GaugeMetricFamily("thyrad_ready", "Whether /readyz passes", labels=["role"])
        ready.add_metric([self._role], not self.readiness_problems())
        yield ready
        if self.health().started:
            up = GaugeMetricFamily("thyrad_dependency_up", "Whether it answers", labels=["dependency"])
            for name, answers in self.dependencies.up.items():
                up.add_metric([name], answers)
            yield up
            if self._role == "serve":
                yield from self._site()

    def _site(self) -> Iterator[Metric]:
        """Yield the site's metrics. Only `serve` does, since there may be no worker, or a hundred."""
        if (free := self.dependencies.spool_free_bytes) is not None:
            floor = self._settings.min_free_mb * MEGABYTE
            yield GaugeMetricFamily("thyrad_spool_free_bytes", "On the disk that files come in through", free)
            yield GaugeMetricFamily("thyrad_spool_min_free_bytes", "With less, senders must retry", floor)
        families = []
        # While the database is unavailable these are absent, which is not zero, and the scrape does not wait.
        if self.dependencies.up["database"]:
            with self._one_query, suppress(DatabaseError), self._database.reading() as connection:
                families = site_metrics(connection, self._settings.lease_seconds)
        yield from families

    def _counted(self) -> list[Metric]:
        return list(self._counts.collect())  # type: ignore[no-untyped-call]


class _Server(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, monitor: Monitor) -> None:
        super().__init__(("", 0), _Request, bind_and_activate=False)
        self.socket.close()
        self.socket = self.listener = Listener(listener, "metrics", MAX_CONNECTIONS)
        self.monitor = monitor

    def service_actions(self) -> None:
        self.listener.expire()

    def handle_error(self, *_: Any) -> None:
        log.exception("watching_failed")


class _Request(BaseHTTPRequestHandler):
    server: _Server
    timeout = SILENCE_SECONDS

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self.server.listener.wait_for(self.client_address, math.inf)
        monitor = self.server.monitor
        match self.path.partition("?")[0]:
            case "/metrics":
                self._send(HTTPStatus.OK, generate_latest(monitor))
            case "/healthz":
                self._send_probe(monitor.health().liveness_problems, "alive")
            case "/readyz":
                self._send_probe(monitor.readiness_problems(), "ready")
            case _:
                self._send(HTTPStatus.NOT_FOUND, b"This port has /metrics, /healthz and /readyz.\n")

    def log_message(self, *_: Any) -> None:
        """Probes would fill the log."""

    def _send_probe(self, problems: list[str], otherwise: str) -> None:
        status = HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK
        self._send(status, f"{'; '.join(problems) or otherwise}\n".encode())

    def _send(self, status: HTTPStatus, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve_endpoints(settings: Settings, role: Role, listener: socket.socket) -> None:
    """Answer requests until the monitored command kills this process, or is killed itself."""
    configure_logging(settings.log_level or "info")
    monitor = Monitor(settings, role)
    for dependency in monitor.dependencies.up:
        threading.Thread(target=monitor.poll_dependency, args=(dependency,), daemon=True).start()
    threading.Thread(target=_Server(listener, monitor).serve_forever, daemon=True).start()
    wait_for_parent()
    shutil.rmtree(os.environ[FOLDER_VARIABLE], ignore_errors=True)
