"""Undoes a wrong merge. Whatever was signed or sent while it lasted must be checked again."""

from dataclasses import asdict
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, select, true

from pipeline.dicom.rejection import RejectionReason
from worker.common.errors import MergeError
from worker.intake.patient_updates import write_details
from worker.intake.study_updates import ask_for_new_signature, discard_spare_copies
from worker.review.loading import SIGN
from worker.store.audit import audit, audit_patient
from worker.store.follow_ups import update_follow_ups
from worker.store.merges import lock_merges, merge_of, of_patients, survivor_of, update_survivors
from worker.store.patients import PatientDetails, PatientId, Record, is_placeholder
from worker.store.recalls import recall_reports
from worker.store.states import Alert, DeliveryState, ImageState
from worker.store.studies import lock_studies
from worker.store.tables import deliveries, delivery_objects, images, reviews, revisions, studies
from worker.store.tables.merges import patient_merges


class Unmerged(NamedTuple):
    """What undoing a merge did, as counts."""

    returned: int = 0
    """Studies that are under the old id again."""
    reopened: int = 0
    """Studies of either patient that need a new signature."""
    recalled: int = 0
    """Reports that the PACS or the RIS has under the wrong patient."""


def unmerge_patient(connection: Connection, old: PatientId, actor: str) -> Unmerged:
    """Undo the merge that retired an id, for every issuer that it named."""
    lock_merges(connection)
    operation = connection.scalar(select(patient_merges.c.operation).where(merge_of(old)))
    if operation is None:
        raise MergeError("No merge has retired that issuer and id. Give the id that was merged away.")
    query = select(patient_merges).where(patient_merges.c.operation == operation)
    counts = [
        _undo(connection, PatientId(row.old_id, row.old_issuer), row.created_at, actor)
        for row in connection.execute(query).all()
    ]
    return Unmerged(*map(sum, zip(*counts, strict=True)))


def _undo(connection: Connection, old: PatientId, merged_at: datetime, actor: str) -> Unmerged:
    survivor = survivor_of(connection, old)
    connection.execute(delete(patient_merges).where(merge_of(old)))
    update_survivors(connection, [survivor])
    locked = lock_studies(connection, of_patients(studies, [survivor]))
    returned, reopened, recalled = 0, set(), 0
    for study in locked:
        identities = _identities(connection, study)
        theirs = [survivor_of(connection, PatientId.of(asdict(one))) == old for one in identities]
        if not (theirs and theirs[0]):
            continue
        if _was_sent_since(connection, study, merged_at):
            recalled += recall_reports(connection, study, true(), RejectionReason.WRONG_WORKLIST_ENTRY)
            reopened.add(study["id"])
        *earlier, last = [one for one, is_theirs in zip(identities, theirs, strict=True) if is_theirs]
        if PatientId.of(asdict(last)) != old:  # It came under an id that is still merged into `old`.
            earlier.append(last)
        write_details(connection, study, asdict(last) | old._asdict() | {"former_identities": tuple(earlier)})
        discard_spare_copies(connection, study["id"], of_patients(images, [survivor]))
        audit(connection, actor, "unmerge_patient", {"retired_id": True}, study["id"])
        returned += 1
    if not returned:
        audit_patient(connection, actor, "unmerge_patient", {"retired_id": True}, old)
    audit_patient(connection, actor, "unmerge_patient", {"surviving_id": True, "studies": returned}, survivor)
    for study in locked:
        # A report that was signed meanwhile may compare one person's nodules with the other's.
        if returned and (study["id"] in reopened or _was_signed_since(connection, study, merged_at)):
            ask_for_new_signature(connection, study, Alert.MERGE_UNDONE)
            reopened.add(study["id"])
    update_follow_ups(connection, [study["id"] for study in locked])
    return Unmerged(returned, len(reopened), recalled)


def _identities(connection: Connection, study: Record) -> list[PatientDetails]:
    """Return whose study it has been, oldest first. If it has not changed, the first image's id tells."""
    former = [one for one in study["former_identities"] or () if not is_placeholder(one.patient_id)]
    if former:
        return former
    query = select(images).where(images.c.study_id == study["id"], images.c.state == ImageState.ACCEPTED)
    rows = connection.execute(query.order_by(images.c.id)).mappings()
    return [PatientDetails.of(row) for row in rows if not is_placeholder(row["patient_id"])][:1]


def _was_sent_since(connection: Connection, study: Record, moment: datetime) -> bool:
    """Whether a report was signed or sent since the moment, or was rendered and is still to be sent."""
    unsent = delivery_objects.c.delivered_at.is_(None) & (
        (deliveries.c.state != DeliveryState.WITHDRAWN) | (delivery_objects.c.unanswered > 0)
    )
    sent = exists().where(
        deliveries.c.study_id == study["id"],
        deliveries.c.filed_as.is_(None),
        delivery_objects.c.delivery_id == deliveries.c.id,
        (delivery_objects.c.delivered_at >= moment) | unsent,
    )
    return bool(connection.scalar(select(sent))) or _was_signed_since(connection, study, moment)


def _was_signed_since(connection: Connection, study: Record, moment: datetime) -> bool:
    signed = exists().where(
        revisions.c.study_id == study["id"],
        reviews.c.revision_id == revisions.c.id,
        reviews.c.action == SIGN,
        reviews.c.created_at >= moment,
    )
    return bool(connection.scalar(select(signed)))
