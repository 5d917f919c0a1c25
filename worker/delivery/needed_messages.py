"""Works out what a delivery must tell the RIS, given what the RIS may already have."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, select

from pipeline.dicom.rejection import RejectionReason
from worker.delivery.leases import REPORT, Delivery
from worker.delivery.needed_objects import DeliveryContents, RejectionNoteData, SentObject
from worker.delivery.report_data import load_report_data
from worker.delivery.report_wording import Wording, load_wording
from worker.settings import Settings
from worker.store.patients import ReportIdentity
from worker.store.recalls import may_have_arrived
from worker.store.states import Priority
from worker.store.tables import deliveries, delivery_objects, studies

DeliveryRow = Row[*tuple[Any, ...]]


class ResultStatus(StrEnum):
    """OBR-25 and OBX-11."""

    # Not P, which IHE's profile lacks, and which dcm4chee files as verified.
    PRELIMINARY = "R"
    FINAL = "F"
    CORRECTED = "C"


@dataclass(frozen=True, kw_only=True)
class MessageContents(DeliveryContents):
    """The one message that a delivery must send: a report, or the recall of earlier ones."""

    status: ResultStatus
    wording: Wording | None = None
    """None for a recall."""
    urgent: bool = False
    replaces: bool = True
    """Whether the RIS may have an earlier message for this order."""


def load_message_contents(connection: Connection, delivery: Delivery, settings: Settings) -> DeliveryContents:
    """Work out a delivery's message. The contents are empty if it is no longer needed."""
    study = connection.execute(select(studies).where(studies.c.id == delivery.study_id)).mappings().one()
    ours = deliveries.c.study_id == delivery.study_id, deliveries.c.channel == delivery.channel
    query = select(deliveries, may_have_arrived().label("arrived")).where(*ours).order_by(deliveries.c.id)
    rows = connection.execute(query).all()
    own = next(row for row in rows if row.id == delivery.id)
    current = ReportIdentity.of(study)
    filing = own.filed_as or current
    same_order = [row for row in rows if _order_of(row.filed_as or current) == _order_of(filing)]
    earlier = [row for row in same_order if row.id < own.id and row.arrived]
    was_final = any(row.review_id for row in earlier)

    if own.rejection:
        later = [row for row in same_order if row.id > own.id]
        status = ResultStatus.CORRECTED if was_final else ResultStatus.PRELIMINARY
        return MessageContents(filing, rejection=_recall(connection, own, later), status=status)
    data = load_report_data(connection, delivery.id)
    if data.signature:
        status = ResultStatus.CORRECTED if was_final else ResultStatus.FINAL
    else:
        status = ResultStatus.PRELIMINARY
    if (wording := load_wording(connection, own.review_id, data, settings)) is None:
        return DeliveryContents(filing)
    urgent = own.priority <= Priority.URGENT.rank
    return MessageContents(
        filing, data, status=status, wording=wording, urgent=urgent, replaces=bool(earlier)
    )


def _order_of(filing: ReportIdentity) -> tuple[str, ...]:
    """What a RIS files a report by: the accession number, or else the patient."""
    return (filing.accession,) if filing.accession else (filing.patient_id, filing.patient_issuer)


def _recall(
    connection: Connection, own: DeliveryRow, later: Sequence[DeliveryRow]
) -> RejectionNoteData | None:
    """Return what to recall, or None if the RIS has none of it. It must never replace a later report."""
    if any(row.arrived or row.lease_token for row in later):
        return None
    recalled = (
        select(deliveries.c.report_uid, *delivery_objects.c["number", "sop_uid", "digest"])
        .join_from(delivery_objects, deliveries)
        .where(deliveries.c.study_id == own.study_id, delivery_objects.c.rejected_by == own.id)
        .where(delivery_objects.c.number == REPORT, may_have_arrived().correlate(deliveries))
    )
    sent = tuple(SentObject(*row) for row in connection.execute(recalled.order_by(deliveries.c.id)))
    return (
        RejectionNoteData(own.report_uid, own.created_at, RejectionReason(own.rejection), sent)
        if sent
        else None
    )
