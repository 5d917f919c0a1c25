"""Claims deliveries under fenced leases. Every write here checks the lease's token."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, text, update

from worker.store.columns import Now
from worker.store.conditions import discredited
from worker.store.database import prefer_indexes
from worker.store.outbox import goes_unsigned
from worker.store.states import DeliveryState
from worker.store.tables import deliveries, delivery_objects, revisions, studies

REPORT = 0
"""The number of a delivery's report among its objects. A key image has its nodule's."""
NOTE = -1
"""The number of its rejection note."""


@dataclass(frozen=True)
class Delivery:
    id: int
    study_id: int
    failures: int
    token: str
    batch: tuple[int, ...]
    """The ids of all that share its lease."""


class Spooled(NamedTuple):
    number: int
    sop_uid: str
    digest: str


def claim(connection: Connection, most: int, seconds: float) -> list[Delivery]:
    """The most urgent that are due: of each study only the oldest, and of a held study none."""
    prefer_indexes(connection)
    while (claimed := _claim_or_withdraw(connection, most, seconds)) == []:
        pass
    return claimed or []


def _claim_or_withdraw(connection: Connection, most: int, seconds: float) -> list[Delivery] | None:
    """None if nothing is due."""
    earlier = deliveries.alias()
    its_earlier = (earlier.c.study_id == deliveries.c.study_id) & (earlier.c.id < deliveries.c.id)
    # A rejection note neither holds back a later report nor is made needless by one.
    its_earlier &= earlier.c.rejection.is_(None)
    ahead = select(earlier.c.id).where(its_earlier, earlier.c.state == DeliveryState.WAITING).limit(1)
    # Spelled as in the index, or SQLite would not use it.
    due = text("deliveries.state = 'waiting'"), deliveries.c.next_attempt_at <= Now()
    rows = connection.execute(
        select(*deliveries.c["id", "study_id", "failures"], _obsolete().label("obsolete"))
        .where(*due, ~_held(), ahead.scalar_subquery().is_(None))
        .order_by(deliveries.c.priority, deliveries.c.id)
        .limit(most)
        .with_for_update(skip_locked=True)
    ).all()
    if not rows:
        return None
    token = secrets.token_hex(16)
    claimed_ids = tuple(row.id for row in rows if not row.obsolete)
    # One that has failed must not block its study for ever, nor be retried after its successor.
    unsent = earlier.c.state.in_([DeliveryState.FAILED, DeliveryState.WAITING])  # Retried this instant.
    overtaken = select(earlier.c.id).where(
        its_earlier, deliveries.c.id.in_(claimed_ids), unsent, _is_report()
    )
    if withdrawn := [*(row.id for row in rows if row.obsolete), *connection.scalars(overtaken)]:
        change = {"state": DeliveryState.WITHDRAWN, "lease_token": None}
        connection.execute(update(deliveries).where(deliveries.c.id.in_(withdrawn)).values(change))
    lease = {"lease_token": token, "next_attempt_at": Now(seconds)}
    connection.execute(update(deliveries).where(deliveries.c.id.in_(claimed_ids)).values(lease))
    return [
        Delivery(row.id, row.study_id, row.failures, token, claimed_ids) for row in rows if not row.obsolete
    ]


def _held() -> ColumnElement[bool]:
    return select(studies.c.held).where(studies.c.id == deliveries.c.study_id).scalar_subquery()


def _is_report() -> ColumnElement[bool]:
    return deliveries.c.rejection.is_(None)


def _obsolete() -> ColumnElement[bool]:
    """A report that rests on an image which is now set aside, or is unsigned and superseded or barred."""
    barred = exists().where(revisions.c.id == deliveries.c.revision_id, goes_unsigned().is_not(True))
    later = deliveries.alias()
    superseded = exists().where(
        later.c.study_id == deliveries.c.study_id, later.c.id > deliveries.c.id, later.c.rejection.is_(None)
    )
    unwanted = deliveries.c.review_id.is_(None) & (barred | superseded)
    return _is_report() & (discredited(deliveries.c.revision_id) | unwanted)


def renew(connection: Connection, delivery: Delivery, seconds: float) -> bool:
    """Renews the whole batch's lease, and returns whether this delivery may still go."""
    batch = deliveries.c.id.in_(delivery.batch), deliveries.c.lease_token == delivery.token
    connection.execute(update(deliveries).where(*batch).values(next_attempt_at=Now(seconds)))
    return bool(connection.scalar(select(~_held() & ~_obsolete()).where(_ours(delivery))))


def objects_of(connection: Connection, delivery: Delivery) -> dict[int, Spooled | None]:
    """Those made so far, by number; None for one that has been delivered."""
    query = select(delivery_objects).where(delivery_objects.c.delivery_id == delivery.id)
    return {
        row.number: None if row.delivered_at else Spooled(row.number, row.sop_uid, row.digest)
        for row in connection.execute(query)
    }


def keep_object(
    connection: Connection, delivery: Delivery, made: Spooled, content: str | None, rejected: Collection[str]
) -> bool:
    """Record an object, and return whether it is now the one content of its UID. If not, it must not be sent.

    `content` is a key image's hash, and `rejected` are the SOP Instance UIDs that a note lists.
    """
    if connection.scalar(select(deliveries.c.id).where(_ours(delivery)).with_for_update()) is None:
        return False
    connection.execute(delete(delivery_objects).where(_object(delivery, made)))  # Gone from the spool.
    connection.execute(
        insert(delivery_objects), {"delivery_id": delivery.id, "content": content, **made._asdict()}
    )
    if rejected:
        listed = update(delivery_objects).where(delivery_objects.c.sop_uid.in_(rejected))
        connection.execute(listed.values(rejected_by=delivery.id))
    return True


def note_stored(connection: Connection, delivery: Delivery, sent: Spooled, address: str) -> None:
    """True whoever holds the lease by now, so this alone is not fenced."""
    change = update(delivery_objects).where(_object(delivery, sent))
    connection.execute(change.values(delivered_to=address, delivered_at=Now()))


def finish(connection: Connection, delivery: Delivery) -> bool:
    return _settle(connection, delivery, {"state": DeliveryState.DELIVERED, "last_error": None})


def withdraw(connection: Connection, delivery: Delivery) -> None:
    _settle(connection, delivery, {"state": DeliveryState.WITHDRAWN})


def fail(connection: Connection, delivery: Delivery, cause: str, retry_seconds: float | None) -> bool:
    """With no `retry_seconds` it waits for an operator."""
    next_step = (
        {"state": DeliveryState.FAILED} if retry_seconds is None else {"next_attempt_at": Now(retry_seconds)}
    )
    return _settle(connection, delivery, {"failures": delivery.failures + 1, "last_error": cause} | next_step)


def put_back(connection: Connection, delivery: Delivery) -> None:
    _settle(connection, delivery, {"next_attempt_at": Now()})


def _settle(connection: Connection, delivery: Delivery, values: dict[str, object]) -> bool:
    change = update(deliveries).where(_ours(delivery)).values({**values, "lease_token": None})
    return connection.execute(change).rowcount > 0


def _ours(delivery: Delivery) -> ColumnElement[bool]:
    return (deliveries.c.id == delivery.id) & (deliveries.c.lease_token == delivery.token)


def _object(delivery: Delivery, spooled: Spooled) -> ColumnElement[bool]:
    return (delivery_objects.c.delivery_id == delivery.id) & (delivery_objects.c.number == spooled.number)
