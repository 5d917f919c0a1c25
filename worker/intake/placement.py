"""Decides, file by file, whether an image is accepted, held or set aside, and builds its row."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import (
    Connection,
    bindparam,
    delete,
    exists,
    select,
    update,
)

from pipeline.core.outcomes import Reason
from worker.intake.conflicts import ConflictDecision, check_conflict
from worker.intake.copies import swap_files
from worker.intake.fingerprint import PixelFingerprint
from worker.intake.patient_updates import as_now_known
from worker.intake.receipt import Receipt
from worker.intake.rejections import rejected_among
from worker.intake.spooled_file import SpooledFile, identity_of
from worker.intake.study_updates import StudyChanges
from worker.store.conditions import file_removed
from worker.store.merges import Survivors
from worker.store.patients import DETAILS, Record, corrections, filled_in
from worker.store.states import ConflictReason, ImageState
from worker.store.tables import findings, images

MAX_FRAMES = 2**31 - 1
"""What the column holds. A header may claim any number, which the analysis will refuse."""

# Built once: a sender waits on this for every file, and building a statement costs more than running it.
_LOST = exists().where(findings.c.image_id == images.c.id, findings.c.reason == Reason.UNREADABLE)
_SAME_UID_IMAGES = select(images, _LOST.label("lost"), file_removed().label("removed")).where(
    images.c.sop_uid.in_(bindparam("uids", expanding=True))
)


class ImagePlacer:
    """Places the files of one transaction. The caller holds the locks, and inserts `new_rows` afterwards."""

    def __init__(
        self,
        connection: Connection,
        fingerprint: Callable[[str], PixelFingerprint],
        receipt: Receipt,
        changes: StudyChanges,
    ) -> None:
        self._connection = connection
        self._fingerprint = fingerprint
        self._receipt = receipt
        self._changes = changes
        self._by_uid: dict[str, list[dict[str, Any]]] = defaultdict(list)
        """Stored and newly placed images, by SOP Instance UID. Only the stored ones have an `id`."""
        self._rejected: set[tuple[str, str]] = set()
        self._survivors: Survivors = {}
        self.new_rows: list[dict[str, Any]] = []
        """Rows for `images`, in order of arrival, which is the order of the queue."""
        self.unused_stubs: list[str] = []
        """The digests of stubs that no row refers to."""
        self.resent_ids: list[int] = []
        """Stored images that were sent again, byte for byte."""
        self.attachments: list[tuple[SpooledFile, Record]] = []
        """Objects that are not ultrasound and join a study that has a result, each with its study."""

    def load_known_images(self, files: Sequence[SpooledFile], survivors: Survivors) -> None:
        """Load the rejection notes and the stored images that name these files' UIDs. Call it first."""
        self._survivors = survivors
        uids = [file.header.sop_uid for file in files]
        digests = {file.digest for file in files}
        self._rejected = rejected_among(self._connection, set(uids))
        for row in self._connection.execute(_SAME_UID_IMAGES, {"uids": uids}).mappings().all():
            # A file that was kept out of a routed study is checked afresh each time that it arrives.
            if row["objection"] == ConflictReason.ROUTED_STUDY and row["digest"] in digests:
                self._connection.execute(delete(images).where(images.c.id == row["id"]))
            else:
                self._by_uid[row["sop_uid"]].append(dict(row))

    def place(self, file: SpooledFile, study: dict[str, Any]) -> Record:
        """Place a file in its study, and return the row that represents it.

        The patient details in `study` are updated in place, so that the next file is checked against them.
        """
        same_uid_images = self._by_uid[file.header.sop_uid]
        routed = study["id"] in self._receipt.routed
        self._receipt.study_ids[study["id"]] = None
        for known in same_uid_images:
            if known["digest"] == file.digest:
                self._count_repeat(file, known, routed=routed)
                return known

        in_study = [other for other in same_uid_images if other["study_id"] == study["id"]]
        in_use = [other for other in in_study if other["state"] != ImageState.SET_ASIDE]
        if file.refusal and in_use:  # A failed resend does not affect the stored image.
            self.unused_stubs.append(file.digest)
            return in_use[0]

        image = _new_row(file, study["id"])
        stored = next((other for other in in_study if other["state"] == ImageState.ACCEPTED), None)
        # The rows keep the patient as received, and are compared as that patient is now known.
        new_details = as_now_known(image, study, self._survivors)
        old_details = stored and as_now_known(stored, study, self._survivors)
        decision = self._decide(file, new_details, study, old_details, routed=routed)
        reason = decision.reason
        if not routed and reason in {None, ConflictReason.DUPLICATE}:
            _merge_details(study, new_details, old_details)
        elif not routed and reason is ConflictReason.REJECTED and not in_study:
            self._changes.rejected_late.add(study["id"])
        state = reason.state if reason else ImageState.ACCEPTED
        image |= {"state": state, "objection": reason, "same_pixels": decision.same_pixels}
        self._count(file, study, image, same_uid_images)

        if stored and decision.replaces:
            self._set_aside(stored)
        elif stored and decision.newer_copy:
            if swap_files(self._connection, stored, image):
                self._changes.requeue.add(study["id"])
            if image["refused"]:  # It now has the old file, which was only a stub.
                self.unused_stubs.append(image["digest"])
                return {**stored, "file": file.file}
        same_uid_images.append(image)
        self.new_rows.append(image)
        return image

    def _decide(
        self, file: SpooledFile, image: Record, study: Record, stored: Record | None, *, routed: bool
    ) -> ConflictDecision:
        header = file.header
        if file.note:
            return ConflictDecision(ConflictReason.ROUTED_STUDY if routed else ConflictReason.REJECTION_NOTE)
        if (header.study_uid, header.sop_uid) in self._rejected:
            return ConflictDecision(ConflictReason.REJECTED)
        decision = check_conflict(image, study, stored, self._by_uid[header.sop_uid], self._fingerprint)
        if not routed:
            return decision
        # This sender must not change the study: it may not add an image, replace one or cause a hold.
        if decision.reason is None or decision.reason.state is ImageState.HELD:
            return ConflictDecision(ConflictReason.ROUTED_STUDY)
        return ConflictDecision(decision.reason)

    def _count_repeat(self, file: SpooledFile, known: Record, *, routed: bool) -> None:
        self._receipt.known += 1
        if not known.get("lost"):
            self._receipt.repeats.append(file)
        if "id" in known and not routed:
            self.resent_ids.append(known["id"])

    def _count(
        self, file: SpooledFile, study: Record, image: Record, same_uid_images: Sequence[Record]
    ) -> None:
        if image["state"] is ImageState.ACCEPTED:
            self._receipt.queued += 1
            self._receipt.frames += image["frames"]
            self._changes.gained_image.add(study["id"])
            is_attachment = file.header.not_ultrasound and not file.is_measurement_report
            if is_attachment and study["revision"] and study["bundle_id"]:
                self.attachments.append((file, study))
        elif image["state"] is ImageState.HELD:
            self._receipt.held += 1
            self._changes.held.add(study["id"])
        elif image["objection"] not in {ConflictReason.REJECTED, ConflictReason.REJECTION_NOTE}:
            self._receipt.known += 1
            self._changes.pruned.update(
                other["study_id"] for other in same_uid_images if other.get("removed")
            )

    def _set_aside(self, image: dict[str, Any]) -> None:
        reason = ConflictReason.DUPLICATE if image.get("lost") else ConflictReason.TRUNCATED
        change = {"state": ImageState.SET_ASIDE, "objection": reason}
        image |= change
        if "id" in image:
            self._changes.requeue.add(image["study_id"])
            self._connection.execute(update(images).where(images.c.id == image["id"]).values(change))


def _merge_details(study: dict[str, Any], image: Record, stored: Record | None) -> None:
    """Update a study's patient details: a resend corrects them, and any image fills in blanks."""
    if any(image[name] != study[name] for name in DETAILS):
        corrected = {**study, **(corrections(stored, image) if stored else {})}
        study |= filled_in(filled_in(corrected, study), image)


def _new_row(file: SpooledFile, study_id: int) -> dict[str, Any]:
    header = file.header
    return {
        "study_id": study_id,
        "digest": file.digest,
        "file": file.file,
        "sop_uid": header.sop_uid,
        "series_uid": header.series_uid,
        "sop_class_uid": header.sop_class_uid,
        "frames": min(max(header.frames, 1), MAX_FRAMES),
        "refused": file.refusal is not None,
        **identity_of(header),
    }
