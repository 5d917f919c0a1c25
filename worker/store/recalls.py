"""Recalls reports: unsent ones are withdrawn, and a rejection note is queued for those that were sent."""

from pydicom.uid import generate_uid
from sqlalchemy import ColumnElement, Connection, exists, func, insert, select, update

from pipeline.dicom.rejection import RejectionReason
from worker.settings.delivery import Channel
from worker.store.patients import Record, ReportIdentity
from worker.store.states import DeliveryState, Priority
from worker.store.tables import deliveries, delivery_objects


def recall_reports(
    connection: Connection, study: Record, which: ColumnElement[bool], reason: RejectionReason
) -> int:
    """Recall a locked study's reports that match `which`. Return how many had reached the PACS or the RIS.

    `study` is the row as it was when they were sent, since the note must go to the same patient.
    """
    return sum(_recall(connection, channel, study, which, reason) for channel in Channel)


def may_have_arrived() -> ColumnElement[bool]:
    """Match the rows of `deliveries` with an object that was stored, or that the RIS did not answer."""
    return exists().where(
        delivery_objects.c.delivery_id == deliveries.c.id,
        delivery_objects.c.delivered_at.is_not(None) | (delivery_objects.c.unanswered > 0),
    )


def _recall(
    connection: Connection,
    channel: Channel,
    study: Record,
    which: ColumnElement[bool],
    reason: RejectionReason,
) -> int:
    ours = (deliveries.c.study_id == study["id"]) & (deliveries.c.channel == channel)
    not_recalled = ours, deliveries.c.filed_as.is_(None), which
    rows = connection.execute(select(deliveries).where(*not_recalled).with_for_update()).all()
    if not rows:
        return 0
    recalled, filing = deliveries.c.id.in_([row.id for row in rows]), ReportIdentity.of(study)
    connection.execute(update(deliveries).where(recalled).values(filed_as=filing, resumable=False))
    unsent = update(deliveries).where(recalled, deliveries.c.state != DeliveryState.DELIVERED)
    connection.execute(unsent.values(state=DeliveryState.WITHDRAWN, lease_token=None))
    count = select(func.count()).select_from(deliveries).where(recalled, may_have_arrived())
    arrived = connection.execute(count).scalar_one()
    # The note waits for any object that is being sent, until that lease ends.
    leases = [row.next_attempt_at for row in rows if row.lease_token]
    if arrived or leases:
        note = {
            "study_id": study["id"],
            "channel": channel,
            "revision_id": max(row.revision_id for row in rows),
            "report_uid": generate_uid(prefix=None),
            "priority": Priority.URGENT.rank,
            "state": DeliveryState.WAITING,
            "rejection": reason,
            "filed_as": filing,
            **({"next_attempt_at": max(leases)} if leases else {}),
        }
        note_id = connection.scalar(insert(deliveries).values(note).returning(deliveries.c.id))
        theirs = delivery_objects.c.delivery_id.in_([row.id for row in rows])
        connection.execute(update(delivery_objects).where(theirs).values(rejected_by=note_id))
    return arrived
