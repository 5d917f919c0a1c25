"""Records spooled files and queues them, many to a transaction."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
    exists,
    func,
    insert,
    select,
    update,
)

from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.study.nodule import ADULT_YEARS
from worker.intake.conflicts import Verdict, judge
from worker.intake.copies import swap_files
from worker.intake.fingerprint import PixelFingerprint
from worker.intake.orders import flag_shared_accession, has_images, hold_for_accession
from worker.intake.patients import identity_of
from worker.intake.receipt import Receipt, stray_of
from worker.intake.rejections import apply_note, rejected_among
from worker.intake.spooled_file import SpooledFile
from worker.results.file_names import base_name
from worker.retention.removals import Cause, order_removal, reprieve, thin_again
from worker.review.blinding import draw_sample
from worker.store.columns import Now
from worker.store.conditions import removed
from worker.store.database import insert_if_absent
from worker.store.patients import DETAILS, Record, corrections, dicom_uid, filled_in, may_be_another_person
from worker.store.search import SEARCHED, make_searchable
from worker.store.spool import Spool
from worker.store.states import Alert, ConflictReason, ImageState, Priority, ReviewStage
from worker.store.studies import hurry_studies, locking, queue_images
from worker.store.tables import destination, findings, images, jobs, studies

MAX_FRAMES = 2**31 - 1
"""What the column holds. A header may claim any number, which the analysis will refuse."""

# A sender waits on these for every file, and building a statement costs more than running it.
_UIDS: BindParameter[str] = bindparam("uids", expanding=True)
_IDS: BindParameter[int] = bindparam("ids", expanding=True)
_LOCK_STUDIES = locking(studies.c.study_uid.in_(_UIDS) | studies.c.source_uid.in_(_UIDS)).add_columns(
    has_images().label("has_images")
)
_LOST = exists().where(findings.c.image_id == images.c.id, findings.c.reason == Reason.UNREADABLE)
_NAMESAKES = select(images, _LOST.label("lost"), removed().label("removed")).where(
    images.c.sop_uid.in_(_UIDS)
)
_ADD_IMAGES = insert(images).returning(images.c.id)
_QUEUE_IMAGES = insert(jobs).from_select(
    ["image_id", "study_id", "priority"],
    select(images.c.id, images.c.study_id, studies.c.priority)
    .join(studies)
    .where(images.c.id.in_(_IDS), images.c.state == ImageState.ACCEPTED),
)
_REOPEN = update(studies).where(studies.c.id.in_(_IDS)).values(due_at=Now(bindparam("quiet")), analysing=True)

_Sharing = Mapping[str, Sequence[dict[str, Any]]]
"""The studies whose files have each Study Instance UID. The one that bears it comes first."""


@dataclass(frozen=True)
class IntakeOptions:
    """What a sender asks for."""

    priority: Priority = Priority.ROUTINE
    deliverable: bool = True


class ImageRecorder:
    """One transaction's worth of arrivals."""

    def __init__(
        self,
        connection: Connection,
        spool: Spool,
        terms: IntakeOptions,
        likeness: Callable[[str], PixelFingerprint],
        blinded_share: float,
    ) -> None:
        self._blinded_share = blinded_share
        self._connection = connection
        self._spool = spool
        self._terms = terms
        self._likeness = likeness
        self._receipt = Receipt()
        self._by_uid: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._rejected: set[tuple[str, str]] = set()
        self._new: list[dict[str, Any]] = []
        """Rows for `images`, in order of arrival, which is the order of the queue."""
        self._spent_stubs: list[str] = []
        self._resent: list[int] = []
        self._changed: set[int] = set()
        self._unsettled: set[int] = set()
        """Studies in which an earlier image has lost or regained its need of a job."""
        self._held: set[int] = set()
        self._thinned: set[int] = set()
        self._rejected_late: set[int] = set()
        """Studies to which an image has come after the note that rejects it."""
        self._attachments: list[tuple[SpooledFile, Record]] = []
        """Objects that are not ultrasound, and the studies that they join after a result."""

    def admit(self, arrivals: Sequence[SpooledFile], quiet_seconds: float) -> Receipt:
        """Studies that gain an image stay open for `quiet_seconds`. An identical resend changes nothing."""
        locked = self._lock_studies(arrivals)
        if not self._terms.deliverable:
            self._receipt.routed = routed_among(self._connection, locked)
        # Each study's details change as its files are placed, so that the next file is judged against them.
        working = [dict(study) for study in locked]
        ours = [study for study in working if study["id"] not in self._receipt.routed]
        sharing: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for study in sorted(working, key=lambda study: study["source_uid"] is not None):
            sharing[dicom_uid(study)].append(study)
        self._apply_notes(arrivals, sharing, ours)
        self._load_namesakes(arrivals)
        placed = [(arrival, self._place(arrival, _study_of(arrival, sharing))) for arrival in arrivals]
        if self._new:
            image_ids = self._connection.scalars(_ADD_IMAGES, self._new).all()
            self._connection.execute(_QUEUE_IMAGES, {"ids": image_ids})
        self._skip_attachments()
        self._forgive_lost_files()
        self._store_details(list(zip(locked, working, strict=True)))
        self._update_studies(ours, quiet_seconds)
        reprieve(self._connection, self._spool, [arrival.digest for arrival in arrivals])
        order_removal(self._connection, self._spent_stubs, Cause.ORPHAN)
        if self._thinned:
            thin_again(self._connection, self._thinned)
        self._receipt.rejected = [stray for arrival, image in placed if (stray := stray_of(arrival, image))]
        return self._receipt

    def _lock_studies(self, arrivals: Sequence[SpooledFile]) -> Sequence[Record]:
        firsts = {arrival.header.study_uid: arrival for arrival in reversed(arrivals)}
        terms = {"priority": self._terms.priority.rank, "deliverable": self._terms.deliverable}
        rows = [{"study_uid": uid, **identity_of(firsts[uid].header), **terms} for uid in sorted(firsts)]
        uids = {*firsts, *(uid for each in arrivals if each.note for uid in each.note.studies.values())}
        while True:  # Again if a study was split or purged while this waited for its lock.
            new = self._connection.execute(_adding(insert_if_absent(self._connection, studies)), rows)
            added = [{**row, "file_name": base_name(firsts[row["study_uid"]].file)} for row in new.mappings()]
            make_searchable(self._connection, added)
            draw_sample(self._connection, [study["id"] for study in added], self._blinded_share)
            locked = self._connection.execute(_LOCK_STUDIES, {"uids": list(uids)}).mappings().all()
            if firsts.keys() <= {study["study_uid"] for study in locked}:
                return locked

    def _apply_notes(
        self, arrivals: Sequence[SpooledFile], sharing: _Sharing, ours: Sequence[Record]
    ) -> None:
        for arrival in arrivals:
            if arrival.note and (study := _study_of(arrival, sharing))["id"] not in self._receipt.routed:
                changed = apply_note(self._connection, arrival.note, study["id"], ours)
                self._unsettled |= changed
                self._receipt.study_ids |= dict.fromkeys(changed)
        self._rejected = rejected_among(self._connection, {each.header.sop_uid for each in arrivals})

    def _load_namesakes(self, arrivals: Sequence[SpooledFile]) -> None:
        """A file that was kept out of a routed study is judged afresh each time that it comes."""
        uids, digests = [each.header.sop_uid for each in arrivals], {each.digest for each in arrivals}
        for row in self._connection.execute(_NAMESAKES, {"uids": uids}).mappings().all():
            if row["objection"] == ConflictReason.ROUTED_STUDY and row["digest"] in digests:
                self._connection.execute(delete(images).where(images.c.id == row["id"]))
            else:
                self._by_uid[row["sop_uid"]].append(dict(row))

    def _place(self, arrival: SpooledFile, study: dict[str, Any]) -> Record:
        """Return the row that stands for the file."""
        header, namesakes = arrival.header, self._by_uid[arrival.header.sop_uid]
        routed = study["id"] in self._receipt.routed
        self._receipt.study_ids[study["id"]] = None
        for known in namesakes:
            if known["digest"] == arrival.digest:
                self._receipt.known += 1
                self._receipt.repeats += [] if known.get("lost") else [arrival]
                self._resent += [known["id"]] if "id" in known and not routed else []
                return known
        own = [other for other in namesakes if other["study_id"] == study["id"]]
        if arrival.refusal and (in_use := [each for each in own if each["state"] != ImageState.SET_ASIDE]):
            self._spent_stubs.append(arrival.digest)
            return in_use[0]
        image = _row(arrival, study["id"])
        first = next((other for other in own if other["state"] == ImageState.ACCEPTED), None)
        if arrival.note:
            verdict = Verdict(ConflictReason.ROUTED_STUDY if routed else ConflictReason.REJECTION_NOTE)
        elif (header.study_uid, header.sop_uid) in self._rejected:
            verdict = Verdict(ConflictReason.REJECTED)
        else:
            verdict = judge(image, study, first, namesakes, self._likeness)
        objection = verdict.objection
        if routed:
            kept_out = objection is None or objection.state is ImageState.HELD
            verdict = Verdict(objection := ConflictReason.ROUTED_STUDY if kept_out else objection)
        elif objection in {None, ConflictReason.DUPLICATE} and any(
            image[name] != study[name] for name in DETAILS
        ):
            newer = corrections(first, image) if first else {}
            study |= filled_in(filled_in({**study, **newer}, study), image)
        elif objection is ConflictReason.REJECTED and not own:
            self._rejected_late.add(study["id"])
        state = objection.state if objection else ImageState.ACCEPTED
        image |= {"state": state, "objection": objection, "same_pixels": verdict.same_pixels}
        self._count(arrival, study, image, namesakes)
        if first and verdict.replaces:
            self._set_aside(first)
        elif first and verdict.newer_copy:
            if swap_files(self._connection, first, image):
                self._unsettled.add(study["id"])
            if image["refused"]:
                self._spent_stubs.append(image["digest"])
                return {**first, "file": arrival.file}
        namesakes.append(image)
        self._new.append(image)
        return image

    def _count(self, arrival: SpooledFile, study: Record, image: Record, namesakes: Sequence[Record]) -> None:
        if image["state"] is ImageState.ACCEPTED:
            self._receipt.queued += 1
            self._receipt.frames += image["frames"]
            self._changed.add(study["id"])
            if arrival.header.not_ultrasound and study["revision"] and study["bundle_id"]:
                self._attachments.append((arrival, study))
        elif image["state"] is ImageState.HELD:
            self._receipt.held += 1
            self._held.add(study["id"])
        elif image["objection"] not in {ConflictReason.REJECTED, ConflictReason.REJECTION_NOTE}:
            self._receipt.known += 1
            self._thinned.update(other["study_id"] for other in namesakes if other.get("removed"))

    def _set_aside(self, image: dict[str, Any]) -> None:
        objection = ConflictReason.DUPLICATE if image.get("lost") else ConflictReason.TRUNCATED
        change = {"state": ImageState.SET_ASIDE, "objection": objection}
        image |= change
        if "id" in image:
            self._unsettled.add(image["study_id"])
            self._connection.execute(update(images).where(images.c.id == image["id"]).values(change))

    def _skip_attachments(self) -> None:
        """As a job, one would move a signed study to another bundle, once its own has no worker."""
        for arrival, study in self._attachments:
            its = images.c.study_id == study["id"], images.c.digest == arrival.digest
            image_id = self._connection.execute(select(images.c.id).where(*its)).scalar_one()
            found = ImageFindings(Outcome.SKIPPED, Reason.NOT_ULTRASOUND, arrival.header.not_ultrasound)
            row = {
                "outcome": found.outcome,
                "reason": found.reason,
                "detail": found.detail,
                "document": found,
            }
            stamp = {"bundle_id": study["bundle_id"], "worker_id": "intake", "backend": "none"}
            self._connection.execute(insert(findings), {"image_id": image_id, **row, **stamp})
            self._connection.execute(delete(jobs).where(jobs.c.image_id == image_id))
            self._unsettled.add(study["id"])

    def _forgive_lost_files(self) -> None:
        """An image that failed because the spool had lost its file is back, and is analysed after all."""
        if not self._resent:
            return
        lost = delete(findings).where(
            findings.c.image_id.in_(self._resent), findings.c.reason == Reason.UNREADABLE
        )
        if image_ids := self._connection.scalars(lost.returning(findings.c.image_id)).all():
            self._unsettled.update(
                self._connection.scalars(select(images.c.study_id).where(images.c.id.in_(image_ids)))
            )

    def _store_details(self, before_and_after: Sequence[tuple[Record, Record]]) -> None:
        for before, study in before_and_after:
            if changes := {name: study[name] for name in DETAILS if study[name] != before[name]}:
                self._connection.execute(update(studies).where(studies.c.id == study["id"]).values(changes))
                make_searchable(self._connection, [study])
            # The result turns on the age, but learning that a patient is an adult undoes no signature.
            unsigned = study["settled_stage"] != ReviewStage.SIGNED
            if "age_years" in changes and (unsigned or _is_child(before) != _is_child(study)):
                self._unsettled.add(study["id"])
        # The newest first, so that of two studies that come together the later one is held.
        for before, study in reversed(before_and_after):
            begun = not before["has_images"] and study["id"] in self._changed
            if not (begun or study["accession"] != before["accession"]):
                continue
            # `grade` files nothing under a patient, and anonymised sets often repeat one number.
            if flag_shared_accession(self._connection, study) and begun and self._terms.deliverable:
                held = hold_for_accession(self._connection, study["id"])
                self._receipt.queued -= held
                self._receipt.held += held
                self._held.add(study["id"])
                self._unsettled.add(study["id"])

    def _update_studies(self, locked: Collection[Record], quiet_seconds: float) -> None:
        def change(study_ids: Collection[int], values: dict[str, Any]) -> None:
            if study_ids:
                self._connection.execute(update(studies).where(studies.c.id.in_(study_ids)).values(values))

        hurry_studies(self._connection, locked, self._terms.priority)
        if self._terms.deliverable and (
            private := [each["id"] for each in locked if not each["deliverable"]]
        ):
            # Folding again is what releases a revision that it already has.
            change(private, {"deliverable": True, "due_at": func.coalesce(studies.c.due_at, Now())})
        change(self._held, {"held": True})
        change(self._rejected_late, {"alert": Alert.IMAGES_REJECTED})
        if changed := self._changed | self._unsettled:
            self._connection.execute(_REOPEN, {"ids": list(changed), "quiet": quiet_seconds})
        if self._unsettled:
            queue_images(self._connection, self._unsettled)


@cache
def _adding(statement: Insert) -> Executable:
    return statement.returning(*studies.c["id", "study_uid", *SEARCHED])


def routed_among(connection: Connection, locked: Iterable[Record]) -> set[int]:
    """The studies whose next revision would go to a PACS."""
    deliverable = {study["id"] for study in locked if study["deliverable"]}
    return deliverable if deliverable and connection.scalar(select(destination.c.id)) is not None else set()


def _study_of(arrival: SpooledFile, sharing: _Sharing) -> dict[str, Any]:
    """After a split, each person's late images go to that person's study."""
    candidates = sharing[arrival.header.study_uid]
    if len(candidates) == 1:
        return candidates[0]
    identity = identity_of(arrival.header)
    return next((each for each in candidates if not may_be_another_person(identity, each)), candidates[0])


def _row(arrival: SpooledFile, study_id: int) -> dict[str, Any]:
    header = arrival.header
    return {
        "study_id": study_id,
        "digest": arrival.digest,
        "file": arrival.file,
        "sop_uid": header.sop_uid,
        "series_uid": header.series_uid,
        "sop_class_uid": header.sop_class_uid,
        "frames": min(max(header.frames, 1), MAX_FRAMES),
        "refused": arrival.refusal is not None,
        **identity_of(header),
    }


def _is_child(study: Record) -> bool:
    return study["age_years"] is not None and study["age_years"] < ADULT_YEARS
