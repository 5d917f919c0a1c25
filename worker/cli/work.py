"""`thyrad worker`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from worker.cli.options import start
from worker.common.errors import ProcessDiedError

if TYPE_CHECKING:
    from worker.common.processes import StopSignal
    from worker.common.worker_info import Worker
    from worker.settings.settings import Settings


def work(
    processes: Annotated[
        int | None,
        typer.Option(
            min=1, max=1024, help="How many analyse at once.", show_default="THYRAD_PROCESSES, or one a core"
        ),
    ] = None,
) -> None:
    """Analyse queued studies until stopped.

    With THYRAD_BROKER_URL it is a Celery worker; without, or while Redis is down, it watches the database.
    On SIGTERM or Ctrl-C it finishes the batches that it holds.
    """
    import structlog

    from worker.common.processes import StopSignal
    from worker.server.monitoring.process import watched

    settings = start("info")
    settings = settings.model_copy(update={"processes": processes or settings.processes})
    with watched(settings, "worker"), StopSignal() as stop:
        if settings.broker_url:
            _work_under_celery(settings)  # Celery takes the signals over once it has started.
        else:
            _work_embedded(settings, stop)
    structlog.get_logger().info("worker_stopped")


def _work_under_celery(settings: "Settings") -> None:
    from worker.common.processes import IsolatedProcess
    from worker.common.worker_info import Worker
    from worker.jobs.broker import Broker
    from worker.jobs.celery_worker import CeleryWorker
    from worker.jobs.worker_setup import gpu_servers_for, process_count, start_failure, try_model
    from worker.store.schema import open_database

    database = open_database(settings, pooled=False)
    broker = Broker(settings)
    with gpu_servers_for(settings) as engines:
        # Tried once first, so that a bad bundle or GPU is one clear error.
        with IsolatedProcess() as sidecar:
            try:
                model = sidecar.call(partial(try_model, engines=engines), settings)
            except ProcessDiedError:
                raise start_failure(settings) from None
        announce(worker := Worker(model, process_count(settings)), str(broker))
        CeleryWorker(settings, database, broker, worker, engines).run()


def _work_embedded(settings: "Settings", stop: "StopSignal") -> None:
    from worker.jobs.embedded import work_until
    from worker.jobs.local_pool import LocalPool
    from worker.store.schema import open_database

    with open_database(settings) as database, LocalPool(settings) as crew:
        announce(crew.worker(), "none: watching the database")
        stop.started()
        work_until(stop.received, crew, settings, database)


def announce(worker: "Worker", broker: str) -> None:
    import structlog

    model = worker.model
    structlog.get_logger().info(
        "worker_started",
        worker=worker.id,
        backend=model.backend,
        bundle=model.bundle_id,
        bundle_status=str(model.manifest.status),
        processes=worker.processes,
        broker=broker,
    )
