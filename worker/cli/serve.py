"""`thyrad serve`."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import typer

from worker.cli.options import operator, start
from worker.cli.work import announce

if TYPE_CHECKING:
    from worker.common.processes import StopSignal
    from worker.settings.settings import Settings
    from worker.store.database import Database


def serve() -> None:
    """Receive studies by C-STORE and STOW-RS, serve the web page, and send the results on, until stopped.

    It listens on loopback unless THYRAD_HOST says otherwise. Without THYRAD_BROKER_URL it is a worker too.
    On SIGTERM or Ctrl-C it lets the transfers and batches in hand finish.
    """
    import structlog

    from worker.common.processes import StopSignal
    from worker.server.access import check_access
    from worker.server.monitoring.process import watched

    settings = start("info")
    check_access(settings)
    with watched(settings, "serve"), StopSignal() as stop:
        (_serve_for_workers if settings.broker_url else _serve_and_work)(settings, stop)
    structlog.get_logger().info("serve_stopped")


def _serve_for_workers(settings: "Settings", stop: "StopSignal") -> None:
    from worker.common.counters import beat
    from worker.common.periodic import repeating
    from worker.jobs.broker import Broker
    from worker.jobs.clock import CHECK_SECONDS, Clock
    from worker.jobs.wakeup import WAKE_SECONDS, wake_workers

    with (
        _serving(settings, stop) as database,
        repeating("waking", partial(wake_workers, settings, database, Broker(settings)), WAKE_SECONDS),
        # There may be no worker to notice.
        repeating("clock", partial(Clock(settings).check, database), CHECK_SECONDS),
    ):
        while not stop.received():
            beat()
            time.sleep(WAKE_SECONDS)


def _serve_and_work(settings: "Settings", stop: "StopSignal") -> None:
    from worker.jobs.local_pool import LocalPool

    # The first process loads the bundle while this one imports the rest.
    with LocalPool(settings) as crew:
        from worker.jobs.embedded import work_until

        with _serving(
            settings, stop, lambda: announce(crew.worker(), "none: watching the database")
        ) as database:
            work_until(stop.received, crew, settings, database)


@contextmanager
def _serving(
    settings: "Settings", stop: "StopSignal", before_listening: Callable[[], None] = lambda: None
) -> Iterator["Database"]:
    from worker.delivery.sender import delivering
    from worker.retention.scheduler import retaining
    from worker.server.server import Server
    from worker.store.schema import open_database

    server = Server.configure(settings)
    with open_database(settings) as database:
        before_listening()
        stop.started()
        gc.freeze()  # Or every full collection walks all that the libraries have loaded.
        # Delivery records its destination and mode for the whole site, so it waits until the ports are ours.
        with (
            server.listening(database, alongside=delivering(settings, database)) as (_, http_port),
            retaining(settings, database),
        ):
            _offer_link(settings.model_copy(update={"http_port": http_port}), database)
            yield database


def _offer_link(settings: "Settings", database: "Database") -> None:
    """On standard output, apart from the log."""
    from worker.web.links import make_link, may_print_link
    from worker.web.users import Role

    if may_print_link(settings):
        typer.echo(f"Open the page: {make_link(database, settings, operator(), frozenset(Role))}")
        typer.echo("This link is private, and works once, within an hour. `thyrad link` prints another.")
