"""Applies rejection notes (IHE IOCM) from the PACS. Listed images are set aside, even if they come later."""

from collections.abc import Collection, Iterable

import structlog
from sqlalchemy import Connection, bindparam, exists, select, update

from pipeline.dicom.rejection import RejectionNote, RejectionReason
from worker.store.audit import audit
from worker.store.conditions import uses_unaccepted_image
from worker.store.database import insert_if_absent
from worker.store.patients import Record, dicom_uid
from worker.store.recalls import recall_reports
from worker.store.states import Alert, ConflictReason, ImageState
from worker.store.studies import update_held
from worker.store.tables import deliveries, images, studies
from worker.store.tables.intake import rejections

_LISTED = select(*rejections.c["study_uid", "sop_uid"]).where(
    rejections.c.sop_uid.in_(bindparam("uids", expanding=True))
)

log = structlog.get_logger()


def apply_note(
    connection: Connection, note: RejectionNote, note_study_id: int, locked: Iterable[Record]
) -> set[int]:
    """Store the note's list, and set those images aside. Return the ids of the studies that lost an image."""
    rows = [
        {"sop_uid": sop_uid, "study_uid": study_uid, "study_id": note_study_id}
        for sop_uid, study_uid in sorted(note.studies.items())
    ]
    if rows:
        connection.execute(insert_if_absent(connection, rejections), rows)
    named = set(note.studies.values())
    changed = set()
    for study in locked:
        if dicom_uid(study) in named and _reject(connection, study, note):
            changed.add(study["id"])
    return changed


def rejected_among(connection: Connection, sop_uids: Collection[str]) -> set[tuple[str, str]]:
    """Return (study UID, SOP Instance UID) for each of these images that a note has listed."""
    return {(row.study_uid, row.sop_uid) for row in connection.execute(_LISTED, {"uids": list(sop_uids)})}


def _reject(connection: Connection, study: Record, note: RejectionNote) -> bool:
    listed = exists().where(
        rejections.c.sop_uid == images.c.sop_uid, rejections.c.study_uid == dicom_uid(study)
    )
    in_use = images.c.study_id == study["id"], images.c.state != ImageState.SET_ASIDE
    change = update(images).where(*in_use, listed).returning(images.c.id)
    image_ids = connection.scalars(
        change.values(state=ImageState.SET_ASIDE, objection=ConflictReason.REJECTED)
    ).all()
    if not image_ids:
        return False
    update_held(connection, [study["id"]])
    connection.execute(update(studies).where(studies.c.id == study["id"]).values(alert=Alert.IMAGES_REJECTED))
    # A poor image does not make a report another patient's. The next report replaces it.
    if note.reason is not RejectionReason.QUALITY:
        recall_reports(connection, study, uses_unaccepted_image(deliveries.c.revision_id), note.reason)
    reason = note.reason.name.lower()
    audit(connection, "PACS", "reject_images", {"reason": reason, "images": sorted(image_ids)}, study["id"])
    log.warning("images_rejected", study=study["id"], images=len(image_ids), reason=reason)
    return True
