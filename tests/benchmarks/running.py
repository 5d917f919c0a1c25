"""A service, started for real on servers of its own, and timed by the same clock as the others."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psycopg
from pydantic import TypeAdapter

from pipeline.core.findings import ImageFindings
from tests.benchmarks.processes import peak_megabytes, tree_megabytes, tree_seconds, wait_until_idle
from tests.benchmarks.sides import files_in
from tests.support.commands import Thyrad
from tests.support.servers import PostgreSQL, Redis, running

POLL_SECONDS = 0.02
PATIENCE_SECONDS = 180
# Each side has a process on every core, so thread pools would only get in each other's way.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"),
    "1",
)


class DurablePostgreSQL(PostgreSQL):
    """It syncs its commits, as a site's does and the tests' does not."""

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories="
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", options)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: dict[str, float]
    findings: dict[str, ImageFindings]
    """By SOP Instance UID."""
    peak_megabytes: int
    worker_megabytes: int

    @property
    def frames(self):
        return sum(found.frames_analysed for found in self.findings.values())

    @property
    def rate(self):
        return self.frames / self.seconds


@dataclass(frozen=True)
class Service:
    side: object
    commands: Thyrad
    database: psycopg.Connection
    worker: subprocess.Popen
    servers: dict[str, int]
    """Process ids, by name."""

    def time(self, folder):
        """From the first file's submission to the last row's commit."""
        os.sync()  # Or writing out the workload itself would hold up the timed syncs.
        earlier, wanted = dict(self.database.execute(self.side.findings)), self.after(folder)
        before, started = self._cpu_seconds(), time.perf_counter()
        self.side.submit(folder)
        self.wait_for(wanted)
        seconds, after = time.perf_counter() - started, self._cpu_seconds()
        parse, rows = TypeAdapter(ImageFindings).validate_python, self.database.execute(self.side.findings)
        return Run(
            seconds,
            {name: after[name] - before[name] for name in after},
            {uid: parse(found) for uid, found in rows if uid not in earlier},
            peak_megabytes(self.worker.pid),
            tree_megabytes(self.worker.pid),
        )

    def after(self, folder):
        """How many images will have results once these have."""
        return self._finished() + len(files_in(folder))

    def wait_for(self, wanted):
        done, deadline = 0, time.monotonic() + PATIENCE_SECONDS
        while (now := self._finished()) < wanted:
            if now > done:
                done, deadline = now, time.monotonic() + PATIENCE_SECONDS
            if self.worker.poll() is not None or time.monotonic() > deadline:
                log = (self.commands.folder / "worker.log").read_text()[-4000:]
                raise RuntimeError(f"The {self.side.name} side stalled. Its log:\n{log}")
            time.sleep(POLL_SECONDS)

    def _finished(self):
        return self.database.execute(self.side.finished).fetchone()[0]

    def _cpu_seconds(self):
        trees = {name: tree_seconds(pid) for name, pid in {"worker": self.worker.pid, **self.servers}.items()}
        return {"submitting": time.process_time(), **trees}


@contextmanager
def started(side, bench, *, read_screen=True):
    """Warm and idle. With servers of its own, it inherits no cache and no pending write."""
    with (
        running(DurablePostgreSQL) as postgresql,
        running(Redis) as redis,
        tempfile.TemporaryDirectory(dir=bench.folder) as folder,
    ):
        commands, url = bench.commands(Path(folder), read_screen=read_screen), postgresql.new_database()
        commands.settings |= {"database_url": url, "broker_url": redis.url}
        ours = {f"THYRAD_{name.upper()}": str(value) for name, value in commands.settings.items()}
        theirs = {"CELERY_BROKER_URL": redis.url, "BASELINE": side.analysis}
        postmaster = int((postgresql.folder / "data" / "postmaster.pid").read_text().split()[0])
        with mock.patch.dict(os.environ, ours | theirs), psycopg.connect(url, autocommit=True) as database:
            side.prepare(database)
            with _worker(side, commands.folder / "worker.log") as worker:
                servers = {"PostgreSQL": postmaster, "Redis": redis.process.pid}
                service = Service(side, commands, database, worker, servers)
                service.time(bench.warm_up)
                wait_until_idle(worker.pid)  # One process can finish the warm-up while another still loads.
                try:
                    yield service
                finally:
                    commands.kill_all()


@contextmanager
def _worker(side, log):
    with (
        log.open("w") as output,
        subprocess.Popen([sys.executable, *side.worker()], stdout=output, stderr=output) as worker,
    ):
        try:
            yield worker
        finally:
            worker.terminate()
