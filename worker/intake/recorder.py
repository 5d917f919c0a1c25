"""Records spooled files in the database and queues them, many files to a transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import (
    BindParameter,
    Connection,
    Executable,
    Insert,
    bindparam,
    delete,
    insert,
    select,
)

from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from worker.intake.accessions import has_images
from worker.intake.fingerprint import PixelFingerprint
from worker.intake.patient_updates import as_now_known, follow_merge
from worker.intake.placement import ImagePlacer
from worker.intake.receipt import Receipt, rejection_of
from worker.intake.rejections import apply_note
from worker.intake.spooled_file import SpooledFile, identity_of
from worker.intake.study_updates import (
    StudyChanges,
    apply_changes,
    check_accession,
    make_deliverable,
    save_details,
)
from worker.results.file_names import base_name
from worker.retention.removals import RemovalCause, cancel_removal, order_removal, restart_retention_period
from worker.review.blinding import draw_blinded_sample
from worker.settings import Settings
from worker.store.database import insert_if_absent
from worker.store.merges import Survivors, load_survivors
from worker.store.patients import PatientId, Record, dicom_uid, may_be_another_person
from worker.store.prior_requests import add_requests
from worker.store.search import SEARCHED, make_searchable
from worker.store.spool import Spool
from worker.store.states import ImageState, Priority
from worker.store.studies import raise_priority, select_for_update
from worker.store.tables import destination, findings, images, jobs, studies

# Built once: a sender waits on these for every file, and building a statement costs more than running it.
_UIDS: BindParameter[str] = bindparam("uids", expanding=True)
_IDS: BindParameter[int] = bindparam("ids", expanding=True)
_LOCK_STUDIES = select_for_update(
    studies.c.study_uid.in_(_UIDS) | studies.c.source_uid.in_(_UIDS)
).add_columns(has_images().label("has_images"))
_ADD_IMAGES = insert(images).returning(images.c.id)
_QUEUE_IMAGES = insert(jobs).from_select(
    ["image_id", "study_id", "priority"],
    select(images.c.id, images.c.study_id, studies.c.priority)
    .join(studies)
    .where(images.c.id.in_(_IDS), images.c.state == ImageState.ACCEPTED),
)

_StudiesByUid = Mapping[str, Sequence[dict[str, Any]]]
"""Studies by the Study Instance UID in their files. After a split, the one that kept the UID comes first."""


@dataclass(frozen=True)
class IntakeOptions:
    """How a sender's studies are to be handled."""

    priority: Priority = Priority.ROUTINE
    deliverable: bool = True
    """Whether their results may be sent to the PACS."""
    is_prior: bool = False
    """thyrad fetched them, only for comparison."""


AS_PRIOR = IntakeOptions(Priority.LOW, deliverable=False, is_prior=True)


class ImageRecorder:
    """Records the files of one transaction. Make a new one for each transaction."""

    def __init__(
        self,
        connection: Connection,
        spool: Spool,
        options: IntakeOptions,
        fingerprint: Callable[[str], PixelFingerprint],
        settings: Settings,
    ) -> None:
        self._settings = settings
        self._blinded_share = 0 if options.is_prior else settings.blinded_share
        self._connection = connection
        self._spool = spool
        self._options = options
        self._receipt = Receipt()
        self._changes = StudyChanges()
        self._placer = ImagePlacer(connection, fingerprint, self._receipt, self._changes)

    def record(
        self, files: Sequence[SpooledFile], quiet_seconds: float, *, studies_exist: bool = False
    ) -> Receipt:
        """Add the files to their studies, and queue the accepted ones.

        A study that gains an image stays open for `quiet_seconds`. An identical resend changes nothing.
        `studies_exist` saves a statement if every file's study was recorded before. It may be wrong.
        """
        connection, placer = self._connection, self._placer
        locked = self._lock_studies(files, create=not studies_exist)
        if not self._options.deliverable:
            self._receipt.routed = routed_among(connection, locked)
        working = [dict(study) for study in locked]  # Copies, whose details change as files are placed.
        writable = [study for study in working if study["id"] not in self._receipt.routed]
        by_uid = _group_by_uid(working)
        survivors = _survivors_among(connection, files, by_uid)

        self._apply_notes(files, by_uid, survivors, writable)
        placer.load_known_images(files, survivors)
        placed = [placer.place(file, _study_of(file, by_uid, survivors)) for file in files]
        if placer.new_rows:
            image_ids = connection.scalars(_ADD_IMAGES, placer.new_rows).all()
            connection.execute(_QUEUE_IMAGES, {"ids": image_ids})
        self._skip_attachments()
        self._retry_lost_files()

        self._save_details(list(zip(locked, working, strict=True)))
        raise_priority(connection, writable, self._options.priority)
        if self._options.deliverable:
            self._route(files, by_uid, survivors, writable)
        apply_changes(connection, self._changes, quiet_seconds)

        cancel_removal(connection, self._spool, [file.digest for file in files])
        order_removal(connection, placer.unused_stubs, RemovalCause.ORPHAN)
        if self._changes.pruned:
            restart_retention_period(connection, self._changes.pruned)

        for file, image in zip(files, placed, strict=True):
            if rejected := rejection_of(file, image):
                self._receipt.rejected.append(rejected)
        return self._receipt

    def _lock_studies(self, files: Sequence[SpooledFile], *, create: bool) -> Sequence[Record]:
        """Create the studies that are new, and lock every study that the files or their notes name."""
        firsts = {file.header.study_uid: file for file in reversed(files)}
        uids = set(firsts)
        for file in files:
            if file.note:
                uids.update(file.note.studies.values())
        if create:
            self._create_studies(firsts)
        while True:
            locked = self._connection.execute(_LOCK_STUDIES, {"uids": list(uids)}).mappings().all()
            if firsts.keys() <= {study["study_uid"] for study in locked}:
                return locked
            self._create_studies(firsts)  # A study has been split or purged meanwhile.

    def _create_studies(self, firsts: Mapping[str, SpooledFile]) -> None:
        """Insert the studies that are absent, each from its first file."""
        options = {
            "priority": self._options.priority.rank,
            "deliverable": self._options.deliverable,
            "is_prior": self._options.is_prior,
        }
        rows = [{"study_uid": uid, **identity_of(firsts[uid].header), **options} for uid in sorted(firsts)]
        received = {row["study_uid"]: PatientId.of(row) for row in rows}
        survivors = load_survivors(self._connection, received.values(), lock=True)
        new = self._connection.execute(_returning_study(insert_if_absent(self._connection, studies)), rows)
        added = [{**row, "file_name": base_name(firsts[row["study_uid"]].file)} for row in new.mappings()]
        make_searchable(self._connection, added)
        for study in added:
            if survivor := survivors.get(received[study["study_uid"]]):
                follow_merge(self._connection, study["id"], survivor)
        draw_blinded_sample(self._connection, [study["id"] for study in added], self._blinded_share)

    def _route(
        self,
        files: Sequence[SpooledFile],
        by_uid: _StudiesByUid,
        survivors: Survivors,
        writable: Sequence[Record],
    ) -> None:
        """Make the studies ordinary ones, which are reported and get priors of their own.

        A prior stays one until a sender sends an image of it: a note or a reader's report is no request.
        """
        scanned = {
            _study_of(file, by_uid, survivors)["id"] for file in files if not file.header.not_ultrasound
        }
        promoted = [study["id"] for study in writable if study["is_prior"] and study["id"] in scanned]
        ordinary = [study for study in writable if not study["is_prior"] or study["id"] in promoted]
        make_deliverable(self._connection, ordinary)
        draw_blinded_sample(self._connection, promoted, self._blinded_share)
        if self._settings.priors_source:
            add_requests(self._connection, scanned)

    def _apply_notes(
        self,
        files: Sequence[SpooledFile],
        by_uid: _StudiesByUid,
        survivors: Survivors,
        writable: Sequence[Record],
    ) -> None:
        for file in files:
            if not file.note:
                continue
            study_id = _study_of(file, by_uid, survivors)["id"]
            if study_id not in self._receipt.routed:
                changed = apply_note(self._connection, file.note, study_id, writable)
                self._changes.requeue |= changed
                self._receipt.study_ids |= dict.fromkeys(changed)

    def _skip_attachments(self) -> None:
        """Record attachments as skipped, without a job.

        A job would move a signed study to another bundle, if no worker runs the study's own bundle any more.
        """
        for file, study in self._placer.attachments:
            which = images.c.study_id == study["id"], images.c.digest == file.digest
            image_id = self._connection.execute(select(images.c.id).where(*which)).scalar_one()
            found = ImageFindings(Outcome.SKIPPED, Reason.NOT_ULTRASOUND, file.header.not_ultrasound)
            row = {
                "outcome": found.outcome,
                "reason": found.reason,
                "detail": found.detail,
                "document": found,
            }
            stamp = {"bundle_id": study["bundle_id"], "worker_id": "intake", "backend": "none"}
            self._connection.execute(insert(findings), {"image_id": image_id, **row, **stamp})
            self._connection.execute(delete(jobs).where(jobs.c.image_id == image_id))
            self._changes.requeue.add(study["id"])

    def _retry_lost_files(self) -> None:
        """Analyse again any resent image that had failed because the spool had lost its file."""
        if not self._placer.resent_ids:
            return
        lost = delete(findings).where(
            findings.c.image_id.in_(self._placer.resent_ids), findings.c.reason == Reason.UNREADABLE
        )
        if image_ids := self._connection.scalars(lost.returning(findings.c.image_id)).all():
            self._changes.requeue.update(
                self._connection.scalars(select(images.c.study_id).where(images.c.id.in_(image_ids)))
            )

    def _save_details(self, before_and_after: Sequence[tuple[Record, Record]]) -> None:
        for before, study in before_and_after:
            save_details(self._connection, before, study, self._changes)
        # `grade` files nothing under a patient, and anonymised sets often repeat one accession number.
        may_hold = self._options.deliverable
        # The newest first, so that of two studies that arrive together the later one is held.
        for before, study in reversed(before_and_after):
            held = check_accession(self._connection, before, study, self._changes, may_hold=may_hold)
            self._receipt.queued -= held
            self._receipt.held += held


@cache
def _returning_study(statement: Insert) -> Executable:
    return statement.returning(*studies.c["id", "study_uid", *SEARCHED])


def routed_among(connection: Connection, locked: Iterable[Record]) -> set[int]:
    """Return the ids of the studies whose next revision would be sent to a PACS."""
    deliverable = {study["id"] for study in locked if study["deliverable"]}
    if deliverable and connection.scalar(select(destination.c.id)) is not None:
        return deliverable
    return set()


def _group_by_uid(working: Iterable[dict[str, Any]]) -> _StudiesByUid:
    by_uid = defaultdict(list)
    for study in sorted(working, key=lambda study: study["source_uid"] is not None):
        by_uid[dicom_uid(study)].append(study)
    return by_uid


def _survivors_among(
    connection: Connection, files: Sequence[SpooledFile], by_uid: _StudiesByUid
) -> Survivors:
    """Look up the merges of ids that differ from their study's. Usually none does, and no query runs."""
    differing = set()
    for file in files:
        patient = PatientId(file.header.patient.id, file.header.patient.issuer)
        if any(patient != PatientId.of(study) for study in by_uid[file.header.study_uid]):
            differing.add(patient)
    return load_survivors(connection, differing, lock=False) if differing else {}


def _study_of(file: SpooledFile, by_uid: _StudiesByUid, survivors: Survivors) -> dict[str, Any]:
    """Choose a file's study. After a split, each patient's late images go to that patient's study."""
    candidates = by_uid[file.header.study_uid]
    if len(candidates) > 1:
        identity = identity_of(file.header)
        for study in candidates:
            if not may_be_another_person(as_now_known(identity, study, survivors), study):
                return study
    return candidates[0]
