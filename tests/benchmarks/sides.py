"""The three services: how each is started and fed, and where its results are."""

import os
from dataclasses import dataclass

from celery import Celery
from typer.testing import CliRunner

from worker.cli.app import app
from worker.common.chunks import chunks
from worker.settings import usable_cores

BOOSTER = "boosters/0.json"


class ThyradSide:
    name = "thyrad"
    analysis = ""
    findings = "SELECT sop_uid, document FROM findings JOIN images ON images.id = image_id"
    # A study's images count only once its result is committed too.
    finished = (
        "SELECT coalesce(sum(images), 0) FROM revisions JOIN studies ON studies.id = study_id "
        "AND revision = number"
    )

    def worker(self):
        return "-m", "worker", "worker"

    def prepare(self, _database):
        self._command("db", "upgrade")

    def submit(self, folder):
        self._command("enqueue", str(folder))

    def _command(self, *words):
        """In this process, so that the interpreter's start-up is left out."""
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        if result.exit_code:
            raise RuntimeError(result.output)


@dataclass(frozen=True)
class BaselineSide:
    name: str
    analysis: str
    batch_size: int
    """Images in a task, and rows in a run of a graph."""
    findings = "SELECT sop_uid, document FROM findings"
    finished = "SELECT count(*) FROM findings"

    def worker(self):
        return "-m", "celery", "-A", "tests.benchmarks.baseline_tasks", "worker", f"-c{usable_cores()}"

    def prepare(self, database):
        database.execute("CREATE TABLE findings (sop_uid text PRIMARY KEY, document json)")

    def submit(self, folder):
        with Celery(broker=os.environ["THYRAD_BROKER_URL"], set_as_current=False) as celery:
            for paths in chunks(map(str, files_in(folder)), self.batch_size):
                celery.send_task("analyse", [paths], ignore_result=True)


THYRAD = ThyradSide()
CAREFUL = BaselineSide("careful", "tests.benchmarks.careful:Careful", 16)
TEXTBOOK = BaselineSide("textbook", "tests.benchmarks.textbook:Textbook", 1)


def files_in(folder):
    return sorted(folder.rglob("*.dcm"))
