"""The workers that are alive, and the bundles that they serve."""

from sqlalchemy import ColumnElement, Connection, delete, select, update

from worker.common.worker_info import Worker
from worker.store.columns import Now
from worker.store.database import insert_if_absent
from worker.store.tables import bundles, workers

FORGOTTEN_SECONDS = 86_400


def _register_bundle(connection: Connection, worker: Worker) -> None:
    manifest = worker.model.manifest
    row = {
        "id": worker.model.bundle_id,
        "status": manifest.status,
        "labels": manifest.labels,
        "manifest": manifest,
    }
    connection.execute(insert_if_absent(connection, bundles), row)


def heartbeat(connection: Connection, worker: Worker) -> None:
    """Record that a worker is alive. The first call registers the worker and its bundle."""
    if connection.execute(update(workers).where(workers.c.id == worker.id).values(seen_at=Now())).rowcount:
        return
    _register_bundle(connection, worker)
    connection.execute(delete(workers).where(workers.c.seen_at < Now(-FORGOTTEN_SECONDS)))
    row = {"id": worker.id, "bundle_id": worker.model.bundle_id, "backend": worker.model.backend}
    connection.execute(insert_if_absent(connection, workers), {**row, "processes": worker.processes})


def deregister(connection: Connection, worker: Worker) -> None:
    """Remove a worker that is shutting down."""
    connection.execute(delete(workers).where(workers.c.id == worker.id))


def alive(lease_seconds: float) -> ColumnElement[bool]:
    """Match the rows of `workers` that have had a heartbeat within two lease periods."""
    return workers.c.seen_at > Now(-2 * lease_seconds)


def unserved_bundles(connection: Connection, lease_seconds: float) -> list[str]:
    """Return the ids of the bundles that no live worker serves."""
    served = select(workers.c.bundle_id).where(alive(lease_seconds))
    return list(connection.scalars(select(bundles.c.id).where(bundles.c.id.not_in(served))))
