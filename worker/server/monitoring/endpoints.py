"""The watching process, which answers `/metrics`, `/healthz` and `/readyz`."""

import math
import multiprocessing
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

from worker.common.counters import FOLDER_VARIABLE
from worker.common.errors import DatabaseError
from worker.common.listener import Listener
from worker.common.logs import configure_logging
from worker.server.monitoring.dependencies import Dependencies
from worker.server.monitoring.health import Vitals
from worker.server.monitoring.process import Role
from worker.server.monitoring.site_metrics import site_metrics
from worker.settings.settings import Settings
from worker.store.database import Database
from worker.store.schema import SCHEMA
from worker.store.spool import MEGABYTE

TRY_SECONDS = 5
RETRY_SECONDS = 0.5
SILENCE_SECONDS = 10
MAX_CONNECTIONS = 128

log = structlog.get_logger()


class Watch:
    def __init__(self, settings: Settings, role: Role) -> None:
        self._settings = settings
        self._role = role
        self._counts = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        self._database = Database(settings, schema=SCHEMA)
        self._version = version("thyrad")
        self._one_query = threading.Lock()
        self.dependencies = Dependencies(settings, self._database)

    def vitals(self) -> Vitals:
        return Vitals.read(self._counted(), self._role)

    def hindrances(self) -> list[str]:
        """Intake and workers go on without the broker."""
        vitals, causes = self.vitals(), self.dependencies.causes.copy()
        away = [name for name, up in self.dependencies.up.items() if not up and name != "broker"]
        reasons = [
            " ".join([f"the {name} does not answer.", causes.get(name, "")]).strip(". ") for name in away
        ]
        paused = ["work is paused; `work_paused` in the log gives the cause"] if vitals.paused else []
        return vitals.hindrances or reasons or paused

    def keep_trying(self, dependency: str) -> NoReturn:
        # Until then a new SQLite file may not have been made, and must not be made here.
        while not self.vitals().started:
            time.sleep(RETRY_SECONDS)
        while True:
            self.dependencies.try_one(dependency)
            time.sleep(TRY_SECONDS if self.dependencies.up[dependency] else RETRY_SECONDS)

    def collect(self) -> Iterator[Metric]:
        yield from self._counted()
        info = GaugeMetricFamily("thyrad_info", "The command and its release", labels=["role", "version"])
        info.add_metric([self._role, self._version], 1)
        yield info
        ready = GaugeMetricFamily("thyrad_ready", "Whether /readyz passes", labels=["role"])
        ready.add_metric([self._role], not self.hindrances())
        yield ready
        if self.vitals().started:
            up = GaugeMetricFamily("thyrad_dependency_up", "Whether it answers", labels=["dependency"])
            for name, answers in self.dependencies.up.items():
                up.add_metric([name], answers)
            yield up
            if self._role == "serve":
                yield from self._site()

    def _site(self) -> Iterator[Metric]:
        """From `serve` alone: there may be no worker, or a hundred."""
        if (free := self.dependencies.spool_free_bytes) is not None:
            floor = self._settings.min_free_mb * MEGABYTE
            yield GaugeMetricFamily("thyrad_spool_free_bytes", "On the disk that files come in through", free)
            yield GaugeMetricFamily("thyrad_spool_min_free_bytes", "With less, senders must retry", floor)
        families = []
        # While the database is away these are absent, which is not zero, and the scrape does not wait.
        if self.dependencies.up["database"]:
            with self._one_query, suppress(DatabaseError), self._database.reading() as connection:
                families = site_metrics(connection, self._settings.lease_seconds)
        yield from families

    def _counted(self) -> list[Metric]:
        return list(self._counts.collect())  # type: ignore[no-untyped-call]


class _Server(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, watch: Watch) -> None:
        super().__init__(("", 0), _Request, bind_and_activate=False)
        self.socket.close()
        self.socket = self.listener = Listener(listener, "metrics", MAX_CONNECTIONS)
        self.watch = watch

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
        watch = self.server.watch
        match self.path.partition("?")[0]:
            case "/metrics":
                self._send(HTTPStatus.OK, generate_latest(watch))
            case "/healthz":
                self._judge(watch.vitals().ailments, "alive")
            case "/readyz":
                self._judge(watch.hindrances(), "ready")
            case _:
                self._send(HTTPStatus.NOT_FOUND, b"This port has /metrics, /healthz and /readyz.\n")

    def log_message(self, *_: Any) -> None:
        """Probes would fill the log."""

    def _judge(self, problems: list[str], otherwise: str) -> None:
        status = HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK
        self._send(status, f"{'; '.join(problems) or otherwise}\n".encode())

    def _send(self, status: HTTPStatus, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def answer(settings: Settings, role: Role, listener: socket.socket) -> None:
    """Until the watched command kills this process, or is killed itself."""
    configure_logging(settings.log_level or "info")
    watch = Watch(settings, role)
    for dependency in watch.dependencies.up:
        threading.Thread(target=watch.keep_trying, args=(dependency,), daemon=True).start()
    threading.Thread(target=_Server(listener, watch).serve_forever, daemon=True).start()
    if parent := multiprocessing.parent_process():
        parent.join()
    shutil.rmtree(os.environ[FOLDER_VARIABLE], ignore_errors=True)
