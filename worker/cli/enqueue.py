"""`thyrad enqueue`: files into the queue."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import typer

from worker.cli.files import exit_code, ingest_files, show_rejected_files
from worker.cli.options import AsJson, Paths, SetAside, start
from worker.cli.output import print_reports
from worker.cli.terminal import remark
from worker.common.errors import BrokerError
from worker.common.plurals import counted
from worker.intake.receipt import Receipt
from worker.intake.recorder import IntakeOptions
from worker.jobs.batching import MIN_BATCH_FRAMES
from worker.results.reports import read_reports
from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import open_database
from worker.store.states import Priority

if TYPE_CHECKING:
    from worker.jobs.broker import Broker
NO_BROKER = (
    "THYRAD_BROKER_URL is not set, so no worker was woken. `thyrad worker` takes the work from the database."
)


def enqueue(
    paths: Paths,
    priority: Annotated[Priority, typer.Option(help="Urgent work overtakes the rest.")] = Priority.ROUTINE,
    as_json: AsJson = False,
    set_aside: SetAside = None,
) -> None:
    """Queue files as complete studies, and return at once."""
    settings = start()
    waker = _Waker(settings)
    with open_database(settings) as database:
        receipt = ingest_files(
            paths, settings, database, IntakeOptions(priority), waker.wake, settings.min_free_mb
        )
        waker.wake(receipt)  # The studies have closed only now, and can be aggregated.
        show_rejected_files(receipt.rejected, set_aside, as_json=as_json)
        if receipt.study_ids:
            if as_json:
                _print_lines(receipt, database)
            else:
                _print_summary(receipt)
    if receipt.queued and waker.problem:
        remark(waker.problem, event="no_worker_woken", as_json=as_json)
    raise typer.Exit(exit_code(receipt, as_json=as_json))


class _Waker:
    """Wakes workers through the broker. The work is safe in SQL, so an unavailable broker is not an error."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.problem = None if settings.broker_url else NO_BROKER

    def wake(self, receipt: Receipt) -> None:
        if self.problem:
            return
        try:
            self._broker.wake(min(receipt.queued, math.ceil(receipt.frames / MIN_BATCH_FRAMES)))
        except BrokerError as error:
            self.problem = f"{error} The studies are stored, and workers will take them when it is back."

    @cached_property
    def _broker(self) -> "Broker":
        from worker.jobs.broker import Broker  # noqa: PLC0415 - Celery is slow to import

        return Broker(self._settings)


def _print_lines(receipt: Receipt, database: Database) -> None:
    print_reports(read_reports(database, receipt.study_ids), as_json=True)


def _print_summary(receipt: Receipt) -> None:
    studies = counted(len(receipt.study_ids), "study", "studies")
    sentences = [f"Queued {counted(receipt.queued, 'image')} of {studies}."]
    if receipt.known:
        sentences.append(f"{counted(receipt.known, 'file')} had been received before.")
    if receipt.held:
        sentences.append(f"Held {counted(receipt.held, 'image')}: see `thyrad results --status held`.")
    typer.echo(" ".join(sentences))
