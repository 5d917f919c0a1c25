"""The two services, each started for real and timed by the same clock."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from unittest import mock

import psutil
import psycopg
from celery import Celery
from pydantic import TypeAdapter
from typer.testing import CliRunner

from pipeline.findings import ImageFindings
from tests.support.servers import wait_until
from worker.cli.app import app
from worker.settings import usable_cores

POLL_SECONDS = 0.05
# Each side has a process on every core, so thread pools would only get in each other's way.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"),
    "1",
)


class Thyrad:
    name = "thyrad"
    worker = ("-m", "worker", "worker")
    findings = "SELECT sop_uid, document FROM findings JOIN images ON images.id = image_id"
    # A study's images count only once its result is committed too.
    finished = "SELECT coalesce(sum(images), 0) FROM revisions"

    def prepare(self, _database):
        self._command("db", "upgrade")

    def submit(self, folder):
        self._command("enqueue", str(folder))

    def _command(self, *words):
        """In this process, so that the interpreter's start-up is left out."""
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        if result.exit_code:
            raise RuntimeError(result.output)


class Textbook:
    name = "textbook"
    worker = ("-m", "celery", "-A", "tests.benchmarks.textbook_tasks", "worker", f"-c{usable_cores()}")
    findings = "SELECT sop_uid, document FROM findings"
    finished = "SELECT count(*) FROM findings"

    def prepare(self, database):
        database.execute("CREATE TABLE findings (sop_uid text PRIMARY KEY, document json)")

    def submit(self, folder):
        with Celery(broker=os.environ["THYRAD_BROKER_URL"], set_as_current=False) as celery:
            for path in sorted(folder.rglob("*.dcm")):
                celery.send_task("analyse", [str(path)], ignore_result=True)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: dict[str, float]
    findings: dict[str, ImageFindings]
    """By SOP Instance UID."""


def time_side(side, warm_up, studies, settings, servers):
    """From the first file's submission to the last row's commit. `servers` are process ids, by name."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("THYRAD_")}
    variables = inherited | ONE_THREAD | settings | {"CELERY_BROKER_URL": settings["THYRAD_BROKER_URL"]}
    with (
        mock.patch.dict(os.environ, variables, clear=True),
        psycopg.connect(settings["THYRAD_DATABASE_URL"], autocommit=True) as database,
    ):
        side.prepare(database)
        with _worker(side, studies.parent / f"{side.name}.log") as worker:
            _feed(side, warm_up, database, worker)
            _wait_until_idle(worker)
            os.sync()  # Or writing out the workload itself would hold up the timed syncs.
            warm = dict(database.execute(side.findings))
            processes = {"worker": worker.pid, **servers}
            before, started = _cpu_seconds(processes), time.perf_counter()
            _feed(side, studies, database, worker)
            seconds, after = time.perf_counter() - started, _cpu_seconds(processes)
        parse = TypeAdapter(ImageFindings).validate_python
        findings = {uid: parse(found) for uid, found in database.execute(side.findings) if uid not in warm}
    return Run(seconds, {name: after[name] - before[name] for name in after}, findings)


@contextmanager
def _worker(side, log):
    with (
        log.open("w") as output,
        subprocess.Popen([sys.executable, *side.worker], stdout=output, stderr=output) as worker,
    ):
        try:
            yield worker
        except subprocess.SubprocessError as error:
            raise RuntimeError(
                f"The {side.name} side stalled. Its log:\n{log.read_text()[-4000:]}"
            ) from error
        finally:
            worker.terminate()


def _feed(side, folder, database, worker, patience_seconds=180):
    def finished():
        return database.execute(side.finished).fetchone()[0]

    done, deadline = finished(), time.monotonic() + patience_seconds
    wanted = done + sum(1 for _ in folder.rglob("*.dcm"))
    side.submit(folder)
    while (now := finished()) < wanted:
        if now > done:
            done, deadline = now, time.monotonic() + patience_seconds
        if worker.poll() is not None or time.monotonic() > deadline:
            raise subprocess.SubprocessError
        time.sleep(POLL_SECONDS)


def _wait_until_idle(worker):
    """One quick process can finish the warm-up while another still loads its graphs."""

    def idle():
        before = tree_seconds(worker.pid)
        time.sleep(0.5)
        return tree_seconds(worker.pid) - before < 0.04

    wait_until(idle, 600, what="the worker to fall idle")


def _cpu_seconds(processes):
    return {"submitting": time.process_time()} | {name: tree_seconds(pid) for name, pid in processes.items()}


def tree_seconds(pid):
    """Of a process and its descendants, those that have ended included."""
    parent, total = psutil.Process(pid), 0.0
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
