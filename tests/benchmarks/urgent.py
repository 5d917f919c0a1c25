"""How soon an urgent study has its result behind a backlog of routine ones. See README.md."""

import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from sqlalchemy import func, select

from pipeline.phantoms.dicom import Exam
from tests.benchmarks.workload import JPEG, RAW, Data, Scanner, write_studies
from tests.conftest import SHARED_DATA
from tests.support.commands import Thyrad
from tests.support.servers import PostgreSQL, Redis, running, wait_until
from tests.support.serving import TOKEN, start_serving
from worker.settings import Settings, usable_cores
from worker.store.database import Database
from worker.store.tables import studies

GOAL_SECONDS = 2
STILLS_PER_STUDY, STILLS_PER_ROUTINE_STUDY = 30, 3
URGENT, ROUTINE = [Scanner(1024, 768, RAW, 1)], [Scanner(800, 600, JPEG, 1)] * 20
SPARE = 1.35
"""The backlog shrinks while the urgent studies are timed."""


def benchmark(
    data: Data = SHARED_DATA,
    backlog: Annotated[int, typer.Option(min=1, help="Routine studies that must be waiting.")] = 1000,
    trials: Annotated[int, typer.Option(min=1)] = 5,
    embedded: Annotated[
        bool, typer.Option(help="One `serve` on SQLite, with no Redis or PostgreSQL.")
    ] = False,
):
    """Send urgent studies by STOW-RS, one at a time, and time each from its closing to its result."""
    console = Console(markup=False, highlight=False, soft_wrap=True)
    with tempfile.TemporaryDirectory(prefix="thyrad-benchmark-") as name, ExitStack() as stack:
        folder, thyrad = Path(name), Thyrad(Path(name))
        if not embedded:
            postgresql, redis = (stack.enter_context(running(kind)) for kind in (PostgreSQL, Redis))
            thyrad.settings |= {"database_url": postgresql.new_database(), "broker_url": redis.url}
        stack.callback(thyrad.kill_all)
        thyrad.run("db", "upgrade")
        database = stack.enter_context(Database(Settings(**thyrad.settings)))
        urgent = write_studies(data, folder / "urgent", trials, 1, stills=STILLS_PER_STUDY, scanners=URGENT)
        routine, count = folder / "routine", round(backlog * SPARE)
        thyrad.run(
            "enqueue",
            write_studies(data, routine, count, 1, stills=STILLS_PER_ROUTINE_STUDY, scanners=ROUTINE),
        )
        _, ports = start_serving(thyrad, http_token=TOKEN)
        if not embedded:
            thyrad.start("worker")
        wait_until(lambda: _count(database, studies.c.revision > 0), 600, what="work on the backlog to begin")
        timings = [
            (*_time(ports, study), _count(database, studies.c.analysing))
            for study in sorted(urgent.iterdir())
        ]

    from_closing, from_first_byte, waiting = zip(*timings, strict=True)
    console.print(f"{'SQLite' if embedded else 'PostgreSQL, Redis and one worker'}; {usable_cores()} cores.")
    console.print(
        f"{trials} urgent studies of {STILLS_PER_STUDY} stills, behind {min(waiting):,} or more others."
    )
    for start, seconds in (("closing", from_closing), ("the first byte", from_first_byte)):
        median, worst = statistics.median(seconds), max(seconds)
        console.print(f"From {start} to the result: median {median:.2f} s, worst {worst:.2f} s.")
    if min(waiting) < backlog:
        console.print("The backlog ran short, so this does not count: use fewer --trials.")
    raise typer.Exit(int(min(waiting) < backlog or max(from_closing) > GOAL_SECONDS))


def _time(ports, study):
    """The study closes just before its request is answered."""
    started = time.perf_counter()
    ports.stow(*sorted(study.iterdir()), params={"priority": "urgent", "complete": True}).raise_for_status()
    closed = time.perf_counter()
    result = ports.result(Exam(study.name).study_uid)
    ended = time.perf_counter()
    if not result["complete"] or len(result["images"]) != STILLS_PER_STUDY:
        raise RuntimeError(f"an urgent study ended as {result['status']}, and incomplete")
    return ended - closed, ended - started


def _count(database, condition):
    with database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(studies).where(condition))


if __name__ == "__main__":
    typer.run(benchmark)
