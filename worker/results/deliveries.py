"""Where a study's newest report has been sent."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from worker.settings.delivery import Channel
from worker.store.states import DeliveryState
from worker.store.tables import deliveries


class LastDelivery(NamedTuple):
    channel: Channel
    state: DeliveryState
    signed: bool
    is_recall: bool
    error: str | None


def last_deliveries(connection: Connection, study_id: int) -> list[LastDelivery]:
    """Return the newest delivery to each destination."""
    newest = select(func.max(deliveries.c.id)).where(deliveries.c.study_id == study_id)
    newest = newest.group_by(deliveries.c.channel).correlate(None)
    rows = connection.execute(
        select(deliveries).where(deliveries.c.id.in_(newest)).order_by(deliveries.c.channel)
    )
    return [
        LastDelivery(
            Channel(row.channel),
            DeliveryState(row.state),
            bool(row.review_id),
            bool(row.rejection),
            row.last_error,
        )
        for row in rows
    ]
