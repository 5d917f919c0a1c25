"""Times each documented query, the worklist and the follow-up list, on a PostgreSQL server of its own.

    python -m tests.benchmarks.queries [--nodules 1000000] [--keep FOLDER] [--only WORDS] [--explain WORDS]

It fails if any takes longer than the limit. A million nodules take about 7 GB in the temporary folder.
With `--keep`, the database is built in that folder, or taken from it.
"""

import re
import statistics
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import typer
from sqlalchemy import event

from pipeline.study.result import Status
from tests.benchmarks.million import fill
from tests.support.clinic import days_ago, recipes
from tests.support.servers import PostgreSQL, running
from tests.support.site import Site
from worker.common.logs import configure_logging
from worker.results.filters import UNSIGNED, Filter
from worker.results.follow_up_list import FollowUpFilter, Listing, read_follow_ups
from worker.results.worklist import WorklistOrder, patient_history, read_worklist
from worker.review.blinding import hidden_from
from worker.store.states import ReviewStage
from worker.store.views.definitions import VIEWS, create_views

LIMIT_MS = 100
RUNS = 5
SEARCHES = "smith", "mary", "smith mary", "s", "a", "a1", "a1001", "00123", "1", "ab", "a b", "nobody"
FILTERS = {
    "all": Filter(),
    "unsigned": Filter(stages=UNSIGNED),
    **{f"stage {stage}": Filter(stages=[stage]) for stage in ReviewStage},
    **{f"status {status}": Filter(statuses=[status]) for status in Status},
    **{f"grade {grade}": Filter(grades=[grade]) for grade in ("TR5", "TR4+", "TR1", "kwak:2", "4B", "1")},
    **{f"last {days} days": Filter(since=days_ago(days - 1)) for days in (1, 7, 30, 365)},
    "a year long ago": Filter(since=days_ago(3000), until=days_ago(2635)),
    "a patient": Filter(patient_id="00123", issuer="NORTH"),
    "an accession": Filter(accession="A1001"),
    **{f"search '{words}'": Filter(search=words) for words in SEARCHES},
    **{f"search '{words}', unsigned": Filter(search=words, stages=UNSIGNED) for words in SEARCHES[:5]},
    "search 'smith', TR5": Filter(search="smith", grades=["TR5"]),
    "search 'smith', no nodule": Filter(search="smith", statuses=[Status.NO_NODULE]),
    "search 'smith', last 30 days": Filter(search="smith", since=days_ago(29)),
    "TR5, unsigned, last 30 days": Filter(grades=["TR5"], stages=UNSIGNED, since=days_ago(29)),
    "TR5 without a nodule": Filter(grades=["TR5"], statuses=[Status.NO_NODULE]),
}
FOLLOW_UP_FILTERS = {
    **{str(listing): FollowUpFilter(listing) for listing in Listing},
    **{f"search '{words}'": FollowUpFilter(Listing.ALL, Filter(search=words)) for words in SEARCHES},
    "a patient": FollowUpFilter(Listing.ALL, Filter(patient_id="00123", issuer="NORTH")),
    **{f"referrer '{words}'": FollowUpFilter(referrer=words) for words in ("house", "nobody")},
}
LOOK_UPS = {
    f"{view} of {name}": f"SELECT * FROM {view} WHERE {condition}"
    for view in VIEWS
    for name, condition in (
        ("a patient", "patient_id = '00123'"),
        ("a day", "study_date = CURRENT_DATE - 400"),
    )
}


def questions():
    """Each takes a connection and gives its rows."""

    def page(connection, wanted, order=WorklistOrder.SUSPICION, after=None):
        return read_worklist(connection, wanted, order=order, after=after).entries

    def follow_up_page(connection, wanted, after=None):
        return read_follow_ups(connection, wanted, after=after, without=hidden_from("Dr Reed")).entries

    def recipe(connection, sql):
        return connection.exec_driver_sql(sql).all()

    yield from ((f"recipe: {name}", partial(recipe, sql=sql)) for name, sql in recipes().items())
    yield from ((f"view: {name}", partial(recipe, sql=sql)) for name, sql in LOOK_UPS.items())
    for name, wanted in FOLLOW_UP_FILTERS.items():
        yield f"follow-up: {name}", partial(follow_up_page, wanted=wanted)
    late = f"{days_ago(30)}_1_1"
    yield "follow-up: a page near the end", partial(follow_up_page, wanted=FollowUpFilter(), after=late)
    for order in WorklistOrder:
        for name, wanted in FILTERS.items():
            yield f"worklist by {order}: {name}", partial(page, wanted=wanted, order=order)
    yield "worklist: a page near the end", partial(page, wanted=Filter(), after="0-5000")
    yield "worklist: a patient's other studies", partial(patient_history, study_id=1000)


def measure(database, question):
    """Return the median and the best time in milliseconds, the least CPU time, and the number of rows."""

    def once():
        with database.reading() as connection:
            server = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
            started, used = time.perf_counter(), cpu_seconds(server)
            rows = question(connection)
            return 1000 * (time.perf_counter() - started), 1000 * (cpu_seconds(server) - used), len(rows)

    # A new connection, so that no query gains from having been prepared for another.
    database.engine.dispose()
    once()
    times, cpu_times, rows = zip(*(once() for _ in range(RUNS)), strict=True)
    return statistics.median(times), min(times), min(cpu_times), rows[0]


def cpu_seconds(server_pid):
    """Of this process and of the server's process for it. Other work on the machine hardly changes it."""
    return time.process_time() + int(Path(f"/proc/{server_pid}/schedstat").read_text().split()[0]) / 1e9


def explain(database, question):
    def show(_connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT"):
            cursor.execute(f"EXPLAIN (ANALYZE, BUFFERS) {statement}", parameters)
            typer.echo("\n".join(line for (line,) in cursor))

    with database.reading() as connection:
        event.listen(connection, "before_cursor_execute", show)
        question(connection)


def report(site, only="", explained=None):
    slowest = {}
    for name, question in questions():
        if not re.search(only, name):
            continue
        milliseconds, best, cpu, rows = measure(site.database, question)
        typer.echo(f"{milliseconds:7.1f} ms (best {best:6.1f}, CPU {cpu:6.1f}) {rows:5} rows  {name}")
        kind = name.split()[0].rstrip(":")
        slowest[kind] = max(slowest.get(kind, (0, "")), (milliseconds, name))
        if explained and explained in name:
            explain(site.database, question)
    for milliseconds, name in slowest.values():
        typer.echo(f"Slowest: {milliseconds:.0f} ms, {name}")
    return max(slowest.values())[0]


@contextmanager
def kept_server(folder):
    folder.mkdir(exist_ok=True)
    server = PostgreSQL(folder)
    server.start()
    try:
        yield server
    finally:
        server.stop("fast")  # A crash would empty the tables, which are not logged.


def main(nodules: int = 1_000_000, keep: Path | None = None, only: str = "", explain: str | None = None):
    configure_logging("warning")
    with (
        kept_server(keep) if keep else running(PostgreSQL) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        site = Site(Path(folder), server.url("postgres"))
        with site.database:
            if not site.rows("SELECT 1 FROM studies LIMIT 1"):
                fill(site, nodules)
            with site.database.writing() as connection:
                create_views(connection)
            (counts,) = site.rows("SELECT count(*) AS studies, sum(nodules) AS nodules FROM study_results")
            typer.echo(f"{counts['studies']:,} studies with {counts['nodules']:,} nodules")
            raise typer.Exit(report(site, only, explain) > LIMIT_MS)


if __name__ == "__main__":
    typer.run(main)
