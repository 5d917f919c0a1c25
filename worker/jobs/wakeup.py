"""The sweep of a `serve` that has a broker: it wakes workers for unclaimed work, off the senders' path."""

from sqlalchemy import func, select

from worker.jobs.broker import Broker, queue_of
from worker.jobs.sweep import processes_needed
from worker.settings import Settings
from worker.store.database import Database, prefer_indexes
from worker.store.tables import workers
from worker.store.worker_registry import alive

WAKE_SECONDS = 0.1


def wake_workers(settings: Settings, database: Database, broker: Broker) -> None:
    """Wake the registered workers that there is work for. One that starts later sweeps for itself."""
    serving = select(workers.c.bundle_id, func.sum(workers.c.processes)).group_by(workers.c.bundle_id)
    with database.reading() as connection:
        prefer_indexes(connection)
        wanted = {
            bundle_id: processes_needed(connection, bundle_id, processes, settings.batch_size)
            for bundle_id, processes in connection.execute(serving.where(alive(settings.lease_seconds))).all()
        }
    for bundle_id, processes in wanted.items():
        if processes:
            broker.wake(processes, queue_of(bundle_id))
