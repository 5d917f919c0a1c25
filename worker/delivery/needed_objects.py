"""Works out which objects a delivery needs, given what the PACS already has."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists, select

from pipeline.dicom.rejection import RejectionReason
from worker.delivery.leases import NOTE, REPORT, Delivery
from worker.delivery.report_data import ReportData, load_report_data
from worker.store.patients import ReportIdentity
from worker.store.tables import deliveries, delivery_objects, studies


class SentObject(NamedTuple):
    """An object that an earlier delivery stored at the destination."""

    report_uid: str
    number: int
    sop_uid: str
    digest: str


@dataclass(frozen=True)
class RejectionNoteData:
    """Everything that a rejection note is rendered from."""

    report_uid: str
    """The report UID of the delivery that carries the note."""
    released_at: datetime
    reason: RejectionReason
    objects: tuple[SentObject, ...]


@dataclass(frozen=True)
class DeliveryContents:
    """The objects that one delivery must send."""

    filing: ReportIdentity
    report: ReportData | None = None
    """None for a recall, which is a rejection note alone."""
    key_images: dict[int, str] = field(default_factory=dict)
    """The key images to send: a hash of what each shows, by nodule number."""
    rejection: RejectionNoteData | None = None

    @property
    def numbers(self) -> list[int]:
        """The object numbers, in sending order. Nothing is rejected before its successor is stored."""
        numbers = [REPORT] if self.report else []
        numbers += self.key_images
        if self.rejection:
            numbers.append(NOTE)
        return numbers


def load_contents(connection: Connection, delivery: Delivery, address: str) -> DeliveryContents:
    """Work out what a delivery must send to `address`. Unchanged key images are not sent again."""
    row = connection.execute(select(deliveries).where(deliveries.c.id == delivery.id)).one()
    sent = _sent_before(connection, delivery)
    if row.rejection:
        recalled = [item for item in sent if item.rejected_by == delivery.id]
        return DeliveryContents(
            row.filed_as, rejection=_rejection(row, RejectionReason(row.rejection), recalled)
        )
    study = connection.execute(select(studies).where(studies.c.id == delivery.study_id)).mappings().one()
    filing, data = ReportIdentity.of(study), load_report_data(connection, delivery.id)
    recalls = select(deliveries.c.report_uid).where(
        deliveries.c.study_id == delivery.study_id, deliveries.c.filed_as.is_not(None)
    )
    recalled_uids = set(connection.scalars(recalls))
    replaces = tuple(uid for uid in data.replaces if uid not in recalled_uids)
    data = replace(data, study_uid=filing.study_uid, replaces=replaces)
    wanted = {number: _key_image_hash(data, number) for number in data.nodule_numbers}
    at_destination = [
        item for item in sent if item.delivered_to == address and item.report_uid not in recalled_uids
    ]
    # One that a note has listed may be gone from the PACS, even if that note was never confirmed.
    shown = {item.content for item in at_destination if item.rejected_by is None}
    # What a clinician signed stays on record. The report that amends it names it.
    superseded = []
    for item in at_destination:
        if item.signed or item.rejected:
            continue
        if item.rejected_by is not None or item.content not in wanted.values():
            superseded.append(item)
    missing = {number: content for number, content in wanted.items() if content not in shown}
    return DeliveryContents(filing, data, missing, _rejection(row, RejectionReason.QUALITY, superseded))


def _sent_before(connection: Connection, delivery: Delivery) -> Sequence[Row[*tuple[Any, ...]]]:
    notes = delivery_objects.alias()
    rejected = exists().where(
        notes.c.delivery_id == delivery_objects.c.rejected_by,
        notes.c.number == NOTE,
        notes.c.delivered_at.is_not(None),
    )
    query = (
        select(delivery_objects, deliveries.c.report_uid, rejected.label("rejected"))
        .add_columns(deliveries.c.review_id.is_not(None).label("signed"))
        .join_from(delivery_objects, deliveries)
        .where(deliveries.c.study_id == delivery.study_id, deliveries.c.id < delivery.id)
        .where(delivery_objects.c.number != NOTE, delivery_objects.c.delivered_at.is_not(None))
    )
    return connection.execute(query.order_by(deliveries.c.id, delivery_objects.c.number)).all()


def _rejection(
    delivery: Row[*tuple[Any, ...]], reason: RejectionReason, rows: Sequence[Row[*tuple[Any, ...]]]
) -> RejectionNoteData | None:
    objects = tuple(SentObject(row.report_uid, row.number, row.sop_uid, row.digest) for row in rows)
    return RejectionNoteData(delivery.report_uid, delivery.created_at, reason, objects) if objects else None


def _key_image_hash(data: ReportData, number: int) -> str:
    state = data.review, data.bundle_id, data.bundle_status, data.synthetic
    shown = number, data.nodules[number], data.sides.get(number), state
    return hashlib.sha256(repr(shown).encode()).hexdigest()
