"""`thyrad worker`."""

from functools import partial
from typing import Annotated

import structlog
import typer

from worker.cli.options import start
from worker.common.errors import ProcessDiedError
from worker.common.processes import IsolatedProcess, StopSignal
from worker.common.worker_info import Worker
from worker.jobs.embedded import work_until
from worker.jobs.local_pool import LocalPool
from worker.jobs.worker_setup import gpu_servers_for, process_count, start_failure, try_model
from worker.server.monitoring.process import monitored
from worker.settings import Settings
from worker.store.schema import open_database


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
    settings = start("info")
    settings = settings.model_copy(update={"processes": processes or settings.processes})
    with monitored(settings, "worker"), StopSignal() as stop:
        if settings.broker_url:
            _work_under_celery(settings)  # Celery takes the signals over once it has started.
        else:
            _work_embedded(settings, stop)
    structlog.get_logger().info("worker_stopped")


def _work_under_celery(settings: Settings) -> None:
    from worker.jobs.broker import Broker  # noqa: PLC0415 - Celery is slow to import
    from worker.jobs.celery_worker import CeleryWorker  # noqa: PLC0415 - Celery is slow to import

    database = open_database(settings, pooled=False)
    broker = Broker(settings)
    with gpu_servers_for(settings) as gpu_servers:
        # Tried once first, so that a bad bundle or GPU is one clear error.
        with IsolatedProcess() as isolated:
            try:
                model = isolated.call(partial(try_model, gpu_servers=gpu_servers), settings)
            except ProcessDiedError:
                raise start_failure(settings) from None
        worker = Worker(model, process_count(settings))
        announce(worker, str(broker))
        CeleryWorker(settings, database, broker, worker, gpu_servers).run()


def _work_embedded(settings: Settings, stop: StopSignal) -> None:
    with open_database(settings) as database, LocalPool(settings) as pool:
        announce(pool.worker(), "none: watching the database")
        stop.started()
        work_until(stop.received, pool, settings, database)


def announce(worker: Worker, broker: str) -> None:
    """Log `worker_started`, with the worker's bundle and backend."""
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
