"""Claims deliveries from the outbox under fenced leases: a write takes effect only with the lease's token."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, text, update

from worker.common.errors import DeliveryError
from worker.settings.delivery import Channel
from worker.store.columns import Now
from worker.store.conditions import uses_unaccepted_image
from worker.store.database import prefer_indexes
from worker.store.outbox import goes_unsigned
from worker.store.states import DeliveryState
from worker.store.tables import deliveries, delivery_objects, revisions, studies

REPORT = 0
"""The object number of a delivery's report. A key image has its nodule's number."""
NOTE = -1
"""The object number of a delivery's rejection note."""


@dataclass(frozen=True)
class Delivery:
    """A claimed row of `deliveries`."""

    id: int
    study_id: int
    channel: Channel
    failures: int
    token: str
    batch: tuple[int, ...]
    """The ids of all deliveries that share this lease."""


class SpooledObject(NamedTuple):
    """A rendered DICOM object or HL7 message in the spool."""

    number: int
    sop_uid: str
    """Of an HL7 message, its control id."""
    digest: str


def claim(connection: Connection, channel: Channel, limit: int, seconds: float) -> list[Delivery]:
    """Lease a channel's most urgent due deliveries: only the oldest of each study, and none of a held one."""
    prefer_indexes(connection)
    while True:
        claimed = _claim_or_withdraw(connection, channel, limit, seconds)
        if claimed is None:
            return []
        if claimed:
            return claimed


def _claim_or_withdraw(
    connection: Connection, channel: Channel, limit: int, seconds: float
) -> list[Delivery] | None:
    """Lease due deliveries, and withdraw the obsolete ones among them. Return None if nothing is due."""
    earlier = deliveries.alias()
    is_earlier = (earlier.c.study_id == deliveries.c.study_id) & (earlier.c.id < deliveries.c.id)
    is_earlier &= earlier.c.channel == channel
    is_earlier_report = is_earlier & earlier.c.rejection.is_(None)
    # A rejection note names its objects, so its order does not matter. At the RIS, the last message counts.
    goes_first = is_earlier if channel is Channel.RIS else is_earlier_report
    ahead = select(earlier.c.id).where(goes_first, earlier.c.state == DeliveryState.WAITING).limit(1)
    # Spelled as in the index, or SQLite would not use it.
    due = text("deliveries.state = 'waiting'"), deliveries.c.next_attempt_at <= Now()
    rows = connection.execute(
        select(*deliveries.c["id", "study_id", "failures"], _obsolete(channel).label("obsolete"))
        .where(*due, deliveries.c.channel == channel, ~_study_is_held(), ahead.scalar_subquery().is_(None))
        .order_by(deliveries.c.priority, deliveries.c.id)
        .limit(limit)
        .with_for_update(skip_locked=True)
    ).all()
    if not rows:
        return None
    token = secrets.token_hex(16)
    claimed_ids = tuple(row.id for row in rows if not row.obsolete)
    # One that has failed must not block its study for ever, nor be retried after its successor.
    unsent = earlier.c.state.in_([DeliveryState.FAILED, DeliveryState.WAITING])  # Retried this instant.
    overtaken = select(earlier.c.id).where(
        is_earlier_report, deliveries.c.id.in_(claimed_ids), unsent, _is_report()
    )
    withdrawn = [row.id for row in rows if row.obsolete]
    withdrawn += connection.scalars(overtaken)
    if withdrawn:
        change = {"state": DeliveryState.WITHDRAWN, "lease_token": None}
        connection.execute(update(deliveries).where(deliveries.c.id.in_(withdrawn)).values(change))
    lease = {"lease_token": token, "next_attempt_at": Now(seconds)}
    connection.execute(update(deliveries).where(deliveries.c.id.in_(claimed_ids)).values(lease))
    leased = [row for row in rows if not row.obsolete]
    return [Delivery(row.id, row.study_id, channel, row.failures, token, claimed_ids) for row in leased]


def _study_is_held() -> ColumnElement[bool]:
    return select(studies.c.held).where(studies.c.id == deliveries.c.study_id).scalar_subquery()


def _is_report() -> ColumnElement[bool]:
    return deliveries.c.rejection.is_(None)


def _obsolete(channel: Channel) -> ColumnElement[bool]:
    """Match a report that uses an image now set aside, or is unsigned and superseded or not to be sent."""
    barred = exists().where(revisions.c.id == deliveries.c.revision_id, goes_unsigned(channel).is_not(True))
    later = deliveries.alias()
    superseded = exists().where(
        later.c.study_id == deliveries.c.study_id,
        later.c.channel == channel,
        later.c.id > deliveries.c.id,
        later.c.rejection.is_(None),
    )
    unwanted = deliveries.c.review_id.is_(None) & (barred | superseded)
    return _is_report() & (uses_unaccepted_image(deliveries.c.revision_id) | unwanted)


def renew(connection: Connection, delivery: Delivery, seconds: float) -> bool:
    """Renew the whole batch's lease, and return whether this delivery may still be sent."""
    batch = deliveries.c.id.in_(delivery.batch), deliveries.c.lease_token == delivery.token
    connection.execute(update(deliveries).where(*batch).values(next_attempt_at=Now(seconds)))
    sendable = ~_study_is_held() & ~_obsolete(delivery.channel)
    return bool(connection.scalar(select(sendable).where(_leased(delivery))))


def load_objects(connection: Connection, delivery: Delivery) -> dict[int, SpooledObject | None]:
    """Return the objects rendered so far, by number. The value is None for one that has been delivered."""
    query = select(delivery_objects).where(delivery_objects.c.delivery_id == delivery.id)
    return {
        row.number: None if row.delivered_at else SpooledObject(row.number, row.sop_uid, row.digest)
        for row in connection.execute(query)
    }


def record_object(
    connection: Connection,
    delivery: Delivery,
    made: SpooledObject,
    content: str | None,
    rejected: Collection[str],
) -> bool:
    """Record a rendered object as the only content of its UID. False means a lost lease: do not send it.

    `content` is a key image's hash, and `rejected` are the SOP Instance UIDs that a note lists.
    """
    if connection.scalar(select(deliveries.c.id).where(_leased(delivery)).with_for_update()) is None:
        return False
    connection.execute(delete(delivery_objects).where(_object(delivery, made)))  # Gone from the spool.
    connection.execute(
        insert(delivery_objects), {"delivery_id": delivery.id, "content": content, **made._asdict()}
    )
    if rejected:
        listed = update(delivery_objects).where(delivery_objects.c.sop_uid.in_(rejected))
        connection.execute(listed.values(rejected_by=delivery.id))
    return True


def count_unanswered(connection: Connection, delivery: Delivery, sent: SpooledObject, change: int) -> None:
    """Add 1 before an object is sent, and -1 once the destination has refused it."""
    statement = update(delivery_objects).where(_object(delivery, sent))
    connection.execute(statement.values(unanswered=delivery_objects.c.unanswered + change))


def mark_stored(connection: Connection, delivery: Delivery, sent: SpooledObject, address: str) -> None:
    """Record that the destination stored an object. Not fenced: it is true whoever has the lease."""
    change = update(delivery_objects).where(_object(delivery, sent))
    connection.execute(change.values(delivered_to=address, delivered_at=Now()))


def finish(connection: Connection, delivery: Delivery) -> bool:
    """Mark a delivery as delivered. Return False if the lease was lost."""
    delivered = {"state": DeliveryState.DELIVERED, "last_error": None, "refusal": None}
    return _end_lease(connection, delivery, delivered)


def withdraw(connection: Connection, delivery: Delivery) -> None:
    """Mark a delivery as no longer needed."""
    _end_lease(connection, delivery, {"state": DeliveryState.WITHDRAWN})


def fail(
    connection: Connection, delivery: Delivery, error: DeliveryError, retry_seconds: float | None
) -> bool:
    """Count a failed attempt, and return False if the lease was lost.

    With no `retry_seconds`, the delivery waits for an operator.
    """
    values: dict[str, object] = {
        "failures": delivery.failures + 1,
        "last_error": str(error),
        "refusal": error.refusal,
    }
    if retry_seconds is None:
        values["state"] = DeliveryState.FAILED
    else:
        values["next_attempt_at"] = Now(retry_seconds)
    return _end_lease(connection, delivery, values)


def release(connection: Connection, delivery: Delivery) -> None:
    """Give up the lease without counting a failure. The delivery is due again at once."""
    _end_lease(connection, delivery, {"next_attempt_at": Now()})


def _end_lease(connection: Connection, delivery: Delivery, values: Mapping[str, object]) -> bool:
    change = update(deliveries).where(_leased(delivery)).values({**values, "lease_token": None})
    return connection.execute(change).rowcount > 0


def _leased(delivery: Delivery) -> ColumnElement[bool]:
    return (deliveries.c.id == delivery.id) & (deliveries.c.lease_token == delivery.token)


def _object(delivery: Delivery, spooled: SpooledObject) -> ColumnElement[bool]:
    return (delivery_objects.c.delivery_id == delivery.id) & (delivery_objects.c.number == spooled.number)
