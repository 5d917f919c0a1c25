"""The main loop of `thyrad serve`, apart from `serve.py` so that it is imported while the bundle loads."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import typer

from worker.cli.options import operator
from worker.cli.work import announce
from worker.common.counters import beat
from worker.common.periodic import repeating
from worker.common.processes import StopSignal
from worker.delivery.sender import delivering
from worker.jobs.clock import CHECK_SECONDS, Clock
from worker.jobs.embedded import work_until
from worker.jobs.local_pool import LocalPool
from worker.retention.scheduler import retention_scheduler
from worker.server.server import Server
from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import open_database
from worker.web.links import make_link, may_print_link
from worker.web.users import Role


def serve_for_workers(settings: Settings, stop: StopSignal) -> None:
    """Serve until stopped, and wake the Celery workers when there is work."""
    from worker.jobs.broker import Broker  # noqa: PLC0415 - Celery is slow to import
    from worker.jobs.wakeup import WAKE_SECONDS, wake_workers  # noqa: PLC0415 - Celery is slow to import

    with (
        _serving(settings, stop) as database,
        repeating("waking", partial(wake_workers, settings, database, Broker(settings)), WAKE_SECONDS),
        # There may be no worker to notice.
        repeating("clock", partial(Clock(settings).check, database), CHECK_SECONDS),
    ):
        while not stop.received():
            beat()
            time.sleep(WAKE_SECONDS)


def serve_and_work(settings: Settings, stop: StopSignal, pool: LocalPool) -> None:
    """Serve until stopped, and analyse the images in local processes."""
    with _serving(settings, stop, lambda: announce(pool.worker(), "none: watching the database")) as database:
        work_until(stop.received, pool, settings, database)


@contextmanager
def _serving(
    settings: Settings, stop: StopSignal, before_listening: Callable[[], None] = lambda: None
) -> Iterator[Database]:
    server = Server.configure(settings)
    with open_database(settings) as database:
        before_listening()
        stop.started()
        gc.freeze()  # Or every full collection walks all that the libraries have loaded.
        # Delivery records its destination and mode for the whole site, so it waits until the ports are ours.
        with (
            server.listening(database, alongside=delivering(settings, database)) as (_, http_port),
            retention_scheduler(settings, database),
        ):
            _offer_link(settings.model_copy(update={"http_port": http_port}), database)
            yield database


def _offer_link(settings: Settings, database: Database) -> None:
    """Print a login link on standard output, apart from the log."""
    if may_print_link(settings):
        typer.echo(f"Open the page: {make_link(database, settings, operator(), frozenset(Role))}")
        typer.echo("This link is private, and works once, within an hour. `thyrad link` prints another.")
