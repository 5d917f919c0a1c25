"""Works out which objects a delivery needs, given what the PACS already has."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists, select

from pipeline.dicom.rejection import RejectionReason
from pipeline.study.key_image import key_image_content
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
    wanted = _key_image_hashes(data)
    at_destination = [
        item for item in sent if item.delivered_to == address and item.report_uid not in recalled_uids
    ]
    # One that a note has listed may be gone from the PACS, even if that note was never confirmed.
    contents = {item.sop_uid: item.content or _earlier_hash(connection, item) for item in at_destination}
    shown = {contents[item.sop_uid] for item in at_destination if item.rejected_by is None}
    # What a clinician signed stays on record. The report that amends it names it.
    superseded = []
    for item in at_destination:
        if item.signed or item.rejected:
            continue
        if item.rejected_by is not None or contents[item.sop_uid] not in wanted.values():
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
        .where(deliveries.c.channel == delivery.channel)
        .where(delivery_objects.c.number != NOTE, delivery_objects.c.delivered_at.is_not(None))
    )
    return connection.execute(query.order_by(deliveries.c.id, delivery_objects.c.number)).all()


def _rejection(
    delivery: Row[*tuple[Any, ...]], reason: RejectionReason, rows: Sequence[Row[*tuple[Any, ...]]]
) -> RejectionNoteData | None:
    objects = tuple(SentObject(row.report_uid, row.number, row.sop_uid, row.digest) for row in rows)
    return RejectionNoteData(delivery.report_uid, delivery.created_at, reason, objects) if objects else None


def _key_image_hashes(data: ReportData) -> dict[int, str]:
    """Hash what each key image shows, by nodule number. A nodule with no views has none."""
    state = data.review, data.bundle_id, data.bundle_status, data.synthetic
    hashes = {}
    for number, nodule in data.nodules.items():
        if nodule.key_view:
            content = key_image_content(nodule, data.name_of(number), nodes_assessed=data.nodes_assessed)
            shown = json.dumps([state, content])
            hashes[number] = hashlib.sha256(shown.encode()).hexdigest()
    return hashes


def _earlier_hash(connection: Connection, sent: Row[*tuple[Any, ...]]) -> str | None:
    """Work out the hash of a key image that release 0.1.0 sent, since that release stored none."""
    if sent.number == REPORT:
        return None
    return _key_image_hashes(load_report_data(connection, sent.delivery_id)).get(sent.number)
