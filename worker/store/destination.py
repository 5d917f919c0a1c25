"""The site's destinations, which `thyrad serve` keeps in the database so that workers need no setting."""

import structlog
from sqlalchemy import Connection, delete, or_, text, update

from worker.settings.delivery import Channel, DeliveryMode
from worker.store.columns import Now
from worker.store.database import Database, insert_if_absent
from worker.store.states import DeliveryState
from worker.store.tables import deliveries, destination

HEARTBEAT_SECONDS = 5
ABANDONED_SECONDS = 30
_ROW_IDS = {Channel.PACS: 1, Channel.RIS: 2}

log = structlog.get_logger()


def record_destination(
    connection: Connection, channel: Channel, address: str, mode: DeliveryMode | None
) -> None:
    """Set a destination. From now on every worker releases results to it, whatever its own settings."""
    confirm_destination(connection, channel, address, mode)
    change = update(destination).where(destination.c.channel == channel)
    connection.execute(change.values(address=address, mode=mode))


def confirm_destination(
    connection: Connection, channel: Channel, address: str, mode: DeliveryMode | None
) -> None:
    """Record that a `serve` is delivering, and resume the reports that were withdrawn without one."""
    row = {"id": _ROW_IDS[channel], "channel": channel, "address": address, "mode": mode}
    connection.execute(insert_if_absent(connection, destination), row)
    connection.execute(update(destination).where(destination.c.channel == channel).values(seen_at=Now()))
    due = {"state": DeliveryState.WAITING, "resumable": False, "failures": 0, "next_attempt_at": Now()}
    # Spelled as in the index, or SQLite would not use it.
    resumable = text("resumable"), deliveries.c.channel == channel
    connection.execute(update(deliveries).where(*resumable).values(due))


def leave_destination(connection: Connection, channel: Channel) -> None:
    """Record that a `serve` has stopped delivering. Reports are still queued for the next one."""
    connection.execute(update(destination).where(destination.c.channel == channel).values(seen_at=None))


def forget_destination(database: Database, channel: Channel) -> None:
    """Stop queueing a channel's reports and withdraw the unsent ones, unless another `serve` is delivering.

    A `serve` calls this when it has no destination for the channel.
    """
    abandoned = or_(destination.c.seen_at.is_(None), destination.c.seen_at < Now(-ABANDONED_SECONDS))
    with database.writing() as connection:
        forget = delete(destination).where(destination.c.channel == channel, abandoned)
        if not connection.execute(forget).rowcount:
            return
        unsent = deliveries.c.state.in_([DeliveryState.WAITING, DeliveryState.FAILED])
        withdrawn = {"state": DeliveryState.WITHDRAWN, "resumable": True, "lease_token": None}
        change = update(deliveries).where(deliveries.c.channel == channel, unsent)
        count = connection.execute(change.values(withdrawn)).rowcount
    log.warning("destination_unset", channel=channel, withdrawn=count)
