"""A whole site: PostgreSQL, Redis, `thyrad serve`, two Celery workers, a router, a PACS and a RIS."""

import base64
import re
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import psycopg
import redis

from tests.faults.router import Router
from tests.support.commands import Thyrad
from tests.support.disks import can_mount, disk_at, postgresql_on_disk
from tests.support.pacs import Pacs
from tests.support.ris import Ris
from tests.support.servers import PostgreSQL, Redis, running
from tests.support.serving import Ports

SETTINGS = {
    "processes": 1,
    "batch_size": 8,
    "lease_seconds": 2,
    "quiet_seconds": 0.5,
    "dicom_port": 0,
    "http_port": 0,
    "min_free_mb": 0,
    "delivery_mode": "all",
    "delivery_retry_seconds": 0.1,
    "delivery_timeout_seconds": 3,
    "log_level": "debug",
}
WORKERS = 2
PATIENCE_SECONDS = 600
"""Only to end a run that is stuck. On a busy machine, a worker can take minutes to start."""


class Service:
    """A command that is started again when it ends, as by systemd."""

    def __init__(self, thyrad, command):
        self._thyrad, self._command = thyrad, command
        self.lives = []
        self.surprises = []
        self.start()

    def start(self):
        self.running = self._thyrad.start(self._command)
        self.lives.append(self.running)
        self._announcement = None

    @property
    def started(self):
        if self._announcement is None:
            self._announcement = next(iter(self.running.events(f"{self._command}_started")), None)
        return self._announcement

    def supervise(self):
        """A command may refuse to start during an outage. Once it has started, it must last."""
        if self.running.process.poll() is not None:
            last_words = self.running.log.read_text()[-2000:]
            if self.started or "Error: Cannot " not in last_words:
                self.surprises.append(f"{self._command} ended by itself: {last_words}")
            self.start()


class Hospital:
    def __init__(self, folder, seed, stack):
        self.postgresql = stack.enter_context(postgresql_on_disk() if can_mount() else running(PostgreSQL))
        self.spool_disk = stack.enter_context(disk_at(folder / "home")) if can_mount() else None
        self.redis = stack.enter_context(running(Redis))
        self.redis_commands = stack.enter_context(_monitored(self.redis))
        self.pacs = Pacs()
        self.pacs.start()
        stack.callback(self.pacs.stop)
        self.ris = Ris()
        self.ris.start()
        stack.callback(self.ris.stop)
        self._url, self._connection = self.postgresql.new_database(), None
        stack.callback(self._disconnect)
        self.thyrad = Thyrad(folder)
        stack.callback(self.thyrad.kill_all)
        servers = {"database_url": self._url, "broker_url": self.redis.url, "destination": self.pacs.url}
        self.thyrad.settings |= SETTINGS | servers | {"hl7_destination": self.ris.url}
        self.thyrad.run("db", "upgrade")
        self.serve = Service(self.thyrad, "serve")
        self.workers = [Service(self.thyrad, "worker") for _ in range(WORKERS)]
        self.services = [self.serve, *self.workers]
        self.router = Router(folder / "sent", seed, self._ports)
        stack.callback(self.router.close)

    def rows(self, query, *parameters):
        if self._connection is None:
            self._connection = psycopg.connect(self._url, autocommit=True)
        return self._connection.execute(query, parameters).fetchall()

    def column(self, query, *parameters):
        return [value for (value,) in self.rows(query, *parameters)]

    def count(self, rows):
        return self.column(f"SELECT count(*) FROM {rows}")[0]

    def count_in_logs(self, words):
        lives = (life for service in self.services for life in service.lives)
        return sum(life.log.read_text(errors="replace").count(words) for life in lives)

    @property
    def idle(self):
        unfinished = "studies WHERE due_at IS NOT NULL", "deliveries WHERE state = 'waiting'"
        return not any(map(self.count, unfinished))

    @contextmanager
    def database_outage(self):
        self._disconnect()
        self.postgresql.stop()
        try:
            yield
        finally:
            self.postgresql.start()

    def wait_until(self, condition, what, *, every=0.05, seconds=PATIENCE_SECONDS):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {seconds} s for {what}")
            for service in self.services:
                service.supervise()
            time.sleep(every)
        return result

    def _ports(self):
        if not (started := self.serve.started):
            raise ConnectionRefusedError
        return Ports(started["dicom_port"], started["http_port"])

    def _disconnect(self):
        if self._connection:
            self._connection.close()
        self._connection = None


@contextmanager
def hospital_in(folder, seed):
    with ExitStack() as stack:
        yield Hospital(folder, seed, stack)


@contextmanager
def _monitored(server):
    """Every command that Redis is given, across its restarts, with Celery's message bodies decoded."""
    commands, done = set(), threading.Event()

    def listen():
        while not done.wait(0.02):
            client = redis.Redis("127.0.0.1", server.port, retry=None, socket_timeout=None)
            with suppress(redis.RedisError), client, client.monitor() as monitor:
                for each in monitor.listen():
                    bodies = re.findall(r'"body": "([\w+/=]+)"', each["command"])
                    commands.update([each["command"], *(str(base64.b64decode(body)) for body in bodies)])

    threading.Thread(target=listen, daemon=True).start()
    try:
        yield commands
    finally:
        done.set()
