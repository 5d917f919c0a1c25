"""Applies an operator's decision on a held study. No file is deleted, and the decision is audited."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, true, update

from pipeline.dicom.identity import derived_uid
from pipeline.dicom.rejection import RejectionReason
from worker.common.errors import ResolveError
from worker.intake.accessions import clear_accession_alerts
from worker.intake.copies import swap_files
from worker.intake.patient_updates import as_now_known
from worker.intake.study_updates import ask_for_new_signature, discard_spare_copies
from worker.store import patients
from worker.store.audit import audit
from worker.store.columns import Now
from worker.store.conditions import uses_unaccepted_image
from worker.store.merges import load_survivors
from worker.store.patients import DETAILS, PatientId, Record
from worker.store.prior_requests import search_again
from worker.store.recalls import recall_reports
from worker.store.search import make_searchable
from worker.store.states import Alert, ConflictReason, ImageState, Keep, ReviewStage
from worker.store.studies import lock_studies, queue_images
from worker.store.tables import deliveries, images, studies

_WAS_SIGNED = {ReviewStage.SIGNED, ReviewStage.REOPENED, ReviewStage.AMENDING}


class Effect(StrEnum):
    """What resolving a held study does."""

    DISCARD = "discard"
    """The held images are set aside."""
    REPLACE = "replace"
    """The held images join the study, in place of any with their UIDs."""
    CORRECT = "correct"
    """As REPLACE, and the study takes another patient or accession number."""
    SPLIT = "split"
    """The held images are another person's, and become a study of their own."""


class Resolution(NamedTuple):
    """What `resolve_study` did: counts of images and reports, and a message for the operator."""

    kept: int
    discarded: int
    recalled: int
    """Reports that had reached the PACS or the RIS, and for which a rejection note is queued."""
    message: str


@dataclass(frozen=True)
class _Plan:
    effect: Effect
    study: Record
    accepted: Sequence[Record]
    chosen_images: Sequence[Record]
    """The held images to keep, oldest first, one for each SOP Instance UID."""
    other_images: Sequence[Record]
    """The held images to set aside."""

    def describe(self) -> str:
        first = _describe_patient(self.study)
        last = _describe_patient(self.chosen_images[-1]) if self.chosen_images else ""
        signed = self.study["settled_stage"] in _WAS_SIGNED
        study = f"the signed study of {first}" if signed else f"the study of {first}"
        if self.effect is Effect.DISCARD:
            return f"The held images are set aside, and {study} stays as it is."
        if self.effect is Effect.SPLIT:
            return (
                f"The held images become a new study of {last}, which takes the study UID. With its images "
                f"and review, {study} stays under the UID {_uid_after_split(self.study)}."
            )
        again = " It must be signed again." if signed else ""
        if self.effect is Effect.REPLACE:
            return f"The held images join {study}, in place of any with their UIDs.{again}"
        return f"With all its images, its review and its pathology, {study} becomes that of {last}.{again}"


def preview_resolution(connection: Connection, study_uid: str, keep: Keep) -> str:
    """Say what `resolve_study` would do, naming the patients."""
    found = connection.execute(select(studies).where(studies.c.study_uid == study_uid)).mappings().all()
    return _plan(connection, found, keep).describe()


def resolve_study(connection: Connection, study_uid: str, keep: Keep, actor: str) -> Resolution:
    """Resolve a held study. `first` discards the held images; other choices trust the newest held image."""
    found = lock_studies(connection, studies.c.study_uid == study_uid)
    if keep is Keep.FIRST and found and found[0]["alert"] and not found[0]["held"]:
        return _dismiss_alert(connection, found[0], actor)
    plan = _plan(connection, found, keep)
    study, study_ids = plan.study, [plan.study["id"]]
    event = {"keep": keep, "effect": plan.effect}
    discarded, recalled = [row["id"] for row in plan.other_images], 0
    _set_aside(connection, discarded)
    if plan.effect is Effect.SPLIT:
        study_ids.append(_split(connection, plan))
    elif plan.effect is not Effect.DISCARD:
        discarded += _join(connection, plan)
    elif any(row["objection"] == ConflictReason.OTHER_ORDER for row in plan.other_images):
        clear_accession_alerts(connection, study)
    accepted = images.c.study_id == study_ids[-1], images.c.state == ImageState.ACCEPTED
    kept = connection.scalars(select(images.c.id).where(*accepted).order_by(images.c.id)).all()
    for study_id in study_ids:
        audit(
            connection,
            actor,
            "resolve",
            event | {"kept_images": kept, "discarded_images": discarded},
            study_id,
        )
    if plan.effect is Effect.CORRECT:
        recalled = _correct(connection, plan, actor)
    elif plan.effect is Effect.REPLACE:
        _set_details(connection, study, reduce(patients.filled_in, plan.chosen_images, dict(study)))
        outdated = uses_unaccepted_image(deliveries.c.revision_id)
        recalled = recall_reports(connection, study, outdated, RejectionReason.PATIENT_SAFETY)
    settled = {"held": False, "due_at": func.coalesce(studies.c.due_at, Now())}
    connection.execute(update(studies).where(studies.c.id.in_(study_ids)).values(settled))
    queue_images(connection, study_ids)
    message = f"{plan.describe()} Images kept: {len(kept):,}. Set aside: {len(discarded):,}."
    if recalled:
        message += (
            f" Reports that the PACS or the RIS already has: {recalled:,}. A rejection note is queued for "
            "them. Not every system acts on one, so check the study's reports there."
        )
    return Resolution(len(kept), len(discarded), recalled, message)


def _dismiss_alert(connection: Connection, study: Record, actor: str) -> Resolution:
    """Clear the alert of a study that nobody will sign, or sign again."""
    connection.execute(update(studies).where(studies.c.id == study["id"]).values(alert=None))
    audit(connection, actor, "dismiss", {"alert": study["alert"]}, study["id"])
    return Resolution(
        0, 0, 0, f"The alert is cleared, and the study of {_describe_patient(study)} stays as it is."
    )


def _plan(connection: Connection, found: Sequence[Record], keep: Keep) -> _Plan:
    if not found or not found[0]["held"]:
        problem = "That study is not held" if found else "There is no study with that UID"
        raise ResolveError(f"{problem}. `thyrad results --status held` lists the held ones.")
    study = found[0]
    query = select(images).where(images.c.study_id == study["id"]).order_by(images.c.id)
    rows = connection.execute(query).mappings().all()
    accepted = [row for row in rows if row["state"] == ImageState.ACCEPTED]
    received = [row for row in rows if row["state"] == ImageState.HELD]
    survivors = load_survivors(connection, [PatientId.of(row) for row in received], lock=False)
    held = [as_now_known(row, study, survivors) for row in received]
    if keep is Keep.FIRST:
        return _Plan(Effect.DISCARD, study, accepted, [], held)
    newest = held[-1]
    candidates = [row for row in held if keep is Keep.BOTH or not patients.may_be_another_person(row, newest)]
    chosen_ids = {row["sop_uid"]: row["id"] for row in candidates}.values()
    chosen_images = [row for row in held if row["id"] in chosen_ids]
    other_images = [row for row in held if row["id"] not in chosen_ids]
    if patients.may_be_another_person(newest, study):
        # The same pixels under other details are a correction at the PACS, and show no second person.
        resent = any(row["same_pixels"] for row in chosen_images)
        one_person = keep is Keep.BOTH or resent or patients.share_id_and_birth_date(newest, study)
        empty = not accepted and study["settled_stage"] == ReviewStage.UNREAD
        effect = Effect.CORRECT if one_person or empty else Effect.SPLIT
    else:
        reordered = patients.values_conflict(newest["accession"], study["accession"])
        effect = Effect.CORRECT if reordered else Effect.REPLACE
    return _Plan(effect, study, accepted, chosen_images, other_images)


def _join(connection: Connection, plan: _Plan) -> list[int]:
    """Accept the chosen images into the study. Return the ids of the images that they displace."""
    stored_by_uid, displaced = {row["sop_uid"]: row for row in plan.accepted}, []
    corrected = any(row["same_pixels"] for row in plan.chosen_images)
    for row in plan.chosen_images:
        first = stored_by_uid.get(row["sop_uid"])
        # A copy that retention has removed cannot be compared, and is treated like the other images.
        if first and corrected and row["same_pixels"] is not False:
            connection.execute(delete(images).where(images.c.id == row["id"]))
            swap_files(connection, dict(first), old := dict(row))
            connection.execute(insert(images), old)
            _set_aside(connection, [row["id"]])
            displaced.append(row["id"])
            continue
        if first:  # Before the other is accepted, since a study never has two images with one UID.
            _set_aside(connection, [first["id"]])
            displaced.append(first["id"])
        _accept(connection, [row["id"]], plan.study["id"])
    return displaced


def _correct(connection: Connection, plan: _Plan, actor: str) -> int:
    """Give the study its new details. Return how many reports had reached the PACS under the old ones."""
    study, newest = plan.study, plan.chosen_images[-1]
    recalled = recall_reports(connection, study, true(), RejectionReason.WRONG_WORKLIST_ENTRY)
    agreeing = [
        row for row in (*plan.chosen_images, study) if not patients.may_be_another_person(row, newest)
    ]
    if patients.may_be_another_person(newest, study):  # What earlier merges knew is of the other person.
        study = {**study, "former_identities": None}
        connection.execute(update(studies).where(studies.c.id == study["id"]).values(former_identities=None))
    _set_details(connection, study, reduce(patients.filled_in, agreeing, dict(newest)))
    audit(connection, actor, "correct_patient", study_id=study["id"])
    discard_spare_copies(connection, study["id"], true())
    ask_for_new_signature(connection, study, Alert.PATIENT_CORRECTED)
    return recalled


def _split(connection: Connection, plan: _Plan) -> int:
    """Move the chosen images to a new study, and return its id. The old study keeps all its history."""
    study = plan.study
    shared = {"source_uid": patients.dicom_uid(study), "alert": Alert.UID_SHARED}
    connection.execute(
        update(studies).where(studies.c.id == study["id"]).values(study_uid=_uid_after_split(study), **shared)
    )
    details = reduce(patients.filled_in, plan.chosen_images, dict(plan.chosen_images[-1]))
    kept = "study_uid", "source_uid", "priority", "deliverable", "is_prior", "system"
    inherited = {name: study[name] for name in kept}
    row = {**details, **inherited, "alert": Alert.UID_SHARED}
    study_id: int = connection.execute(insert(studies).values(row).returning(studies.c.id)).scalar_one()
    make_searchable(connection, [{"id": study_id, **details}])
    _accept(connection, [image["id"] for image in plan.chosen_images], study_id)
    return study_id


def _uid_after_split(study: Record) -> str:
    return derived_uid("split study", f"{study['study_uid']} {study['id']}".encode())


def _set_details(connection: Connection, study: Record, details: dict[str, Any]) -> None:
    values = {name: details[name] for name in DETAILS}
    connection.execute(update(studies).where(studies.c.id == study["id"]).values(values))
    make_searchable(connection, [{**study, **values}])
    search_again(connection, [study["id"]])


def _accept(connection: Connection, image_ids: Collection[int], study_id: int) -> None:
    change = update(images).where(images.c.id.in_(image_ids))
    connection.execute(change.values(state=ImageState.ACCEPTED, objection=None, study_id=study_id))


def _set_aside(connection: Connection, image_ids: Collection[int]) -> None:
    change = update(images).where(images.c.id.in_(image_ids))
    connection.execute(change.values(state=ImageState.SET_ASIDE, objection=ConflictReason.DISCARDED))


def _describe_patient(record: Record) -> str:
    facts = {
        "id": record["patient_id"],
        "issuer": record["patient_issuer"],
        "born": record["birth_date"],
        "accession": record["accession"],
    }
    known = ", ".join(f"{label} {value}" for label, value in facts.items() if value)
    name = patients.display_name(record["patient_name"]) if record["patient_name"] else "an unnamed patient"
    return f"{name} ({known})" if known else name
