"""Works out which objects a delivery needs, given what the PACS already has."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists, select

from pipeline.dicom.rejection import RejectionReason
from worker.delivery.leases import NOTE, REPORT, Delivery
from worker.delivery.report_data import Subject, read_subject
from worker.store.patients import Filing
from worker.store.tables import deliveries, delivery_objects, studies


class SentObject(NamedTuple):
    report_uid: str
    number: int
    sop_uid: str
    digest: str


@dataclass(frozen=True)
class Rejection:
    """All that a rejection note is made from."""

    report_uid: str
    """That of the delivery which carries it."""
    released_at: datetime
    reason: RejectionReason
    objects: tuple[SentObject, ...]


@dataclass(frozen=True)
class Contents:
    filing: Filing
    subject: Subject | None = None
    """None for a recall, which is a rejection note alone."""
    key_images: dict[int, str] = field(default_factory=dict)
    """Those to send: a hash of what each shows, by its nodule."""
    rejection: Rejection | None = None

    @property
    def numbers(self) -> list[int]:
        """In the order of sending. Nothing is rejected before its successor is stored."""
        return [*([REPORT] if self.subject else []), *self.key_images, *([NOTE] if self.rejection else [])]


def read_contents(connection: Connection, delivery: Delivery, address: str) -> Contents:
    row = connection.execute(select(deliveries).where(deliveries.c.id == delivery.id)).one()
    sent = _sent_before(connection, delivery)
    if row.rejection:
        recalled = [each for each in sent if each.rejected_by == delivery.id]
        return Contents(row.filed_as, rejection=_rejection(row, RejectionReason(row.rejection), recalled))
    study = connection.execute(select(studies).where(studies.c.id == delivery.study_id)).mappings().one()
    filing, subject = Filing.of(study), read_subject(connection, delivery.id)
    recalls = select(deliveries.c.report_uid).where(
        deliveries.c.study_id == delivery.study_id, deliveries.c.filed_as.is_not(None)
    )
    gone = set(connection.scalars(recalls))
    replaces = tuple(uid for uid in subject.replaces if uid not in gone)
    subject = replace(subject, study_uid=filing.study_uid, replaces=replaces)
    wanted = {number: _content(subject, number) for number in subject.nodule_numbers}
    there = [each for each in sent if each.delivered_to == address and each.report_uid not in gone]
    # One that a note has listed may be gone from the PACS, even if that note was never confirmed.
    shown = {each.content for each in there if each.rejected_by is None}
    # What a clinician signed stays on record. The report that amends it names it.
    superseded = [
        each
        for each in there
        if not (each.signed or each.rejected)
        and (each.rejected_by is not None or each.content not in wanted.values())
    ]
    missing = {number: content for number, content in wanted.items() if content not in shown}
    return Contents(filing, subject, missing, _rejection(row, RejectionReason.QUALITY, superseded))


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
) -> Rejection | None:
    objects = tuple(SentObject(row.report_uid, row.number, row.sop_uid, row.digest) for row in rows)
    return Rejection(delivery.report_uid, delivery.created_at, reason, objects) if objects else None


def _content(subject: Subject, number: int) -> str:
    state = subject.review, subject.bundle_id, subject.bundle_status, subject.synthetic
    shown = number, subject.nodules[number], subject.sides.get(number), state
    return hashlib.sha256(repr(shown).encode()).hexdigest()
