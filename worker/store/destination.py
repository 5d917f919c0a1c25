"""The site's one destination, which `thyrad serve` keeps in the database so that workers need no setting."""

import structlog
from sqlalchemy import Connection, delete, or_, text, update

from worker.settings.delivery import DeliveryMode
from worker.store.columns import Now
from worker.store.database import Database, insert_if_absent
from worker.store.states import DeliveryState
from worker.store.tables import deliveries, destination

HEARTBEAT_SECONDS = 5
ABANDONED_SECONDS = 30

log = structlog.get_logger()


def record_destination(connection: Connection, address: str, mode: DeliveryMode | None) -> None:
    """Set the destination. From now on every worker releases results, whatever its own settings."""
    confirm_destination(connection, address, mode)
    connection.execute(update(destination).values(address=address, mode=mode))


def confirm_destination(connection: Connection, address: str, mode: DeliveryMode | None) -> None:
    """Record that a `serve` is delivering, and resume the reports that were withdrawn without one."""
    connection.execute(insert_if_absent(connection, destination), {"id": 1, "address": address, "mode": mode})
    connection.execute(update(destination).values(seen_at=Now()))
    due = {"state": DeliveryState.WAITING, "resumable": False, "failures": 0, "next_attempt_at": Now()}
    # Spelled as in the index, or SQLite would not use it.
    connection.execute(update(deliveries).where(text("resumable")).values(due))


def leave_destination(connection: Connection) -> None:
    """Record that a `serve` has stopped delivering. Reports are still queued for the next one."""
    connection.execute(update(destination).values(seen_at=None))


def forget_destination(database: Database) -> None:
    """Stop queueing reports and withdraw the unsent ones, unless another `serve` is delivering.

    A `serve` calls this when it has no destination.
    """
    abandoned = or_(destination.c.seen_at.is_(None), destination.c.seen_at < Now(-ABANDONED_SECONDS))
    with database.writing() as connection:
        forgotten = connection.execute(delete(destination).where(abandoned)).rowcount
        if not forgotten:
            return
        unsent = deliveries.c.state.in_([DeliveryState.WAITING, DeliveryState.FAILED])
        withdrawn = {"state": DeliveryState.WITHDRAWN, "resumable": True, "lease_token": None}
        count = connection.execute(update(deliveries).where(unsent).values(withdrawn)).rowcount
    log.warning("destination_unset", withdrawn=count)
