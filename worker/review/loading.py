"""Loads reviewed studies from the database."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from pipeline.bundle.manifest import BundleStatus
from pipeline.study.result import LYMPH_NODES_NOTE, RecordedStructure, Status, StudyResult
from worker.common.errors import UnknownStudyError
from worker.results.structures import load_structures
from worker.review.linking import linked_uids, with_earlier_scans
from worker.review.state import Nodules, ReviewedNodule, ReviewedStudy, ReviewSignature, ShownVersion
from worker.store.conditions import newest_revision
from worker.store.edits import Decision, Pathology, PathologyKind, PathologyResult
from worker.store.entries import with_entries
from worker.store.report_entries import ReportEntries
from worker.store.states import Alert, ReviewStage
from worker.store.studies import lock_studies, other_studies_of_patient
from worker.store.tables import bundles, nodules, possible_findings, reviews, revisions, studies
from worker.store.tables.review import pathology, readings, reviewed_revisions

SIGN = "sign"
NO_RESULT = StudyResult(Status.PENDING, False, "There is no result yet.", (LYMPH_NODES_NOTE,), ())


@dataclass(frozen=True)
class HistoryEntry:
    """One logged action of a reader."""

    id: int
    action: str
    reviewer: str
    at: datetime
    revision: int
    nodule: int | None
    content: dict[str, Any]


def load_study(connection: Connection, study_uid: str) -> ReviewedStudy:
    """Load a study by its UID, or raise `UnknownStudyError`."""
    found = _load(connection, has_study_uid(study_uid))
    if not found:
        raise UnknownStudyError("There is no study with that UID.")
    return found[0]


def lock_study(connection: Connection, study_uid: str) -> ReviewedStudy:
    """Lock and load a study. Intake and aggregation take the same lock, so neither can change it."""
    lock_studies(connection, has_study_uid(study_uid))
    return load_study(connection, study_uid)


def load_studies(connection: Connection, study_ids: Collection[int]) -> dict[int, ReviewedStudy]:
    return {study.study_id: study for study in _load(connection, studies.c.id.in_(study_ids))}


def has_study_uid(study_uid: str) -> ColumnElement[bool]:
    """Match the row of `studies` with this UID."""
    # PostgreSQL refuses a NUL in a query.
    return studies.c.study_uid == (study_uid if study_uid.isprintable() else "")


def load_history(connection: Connection, study_id: int) -> list[HistoryEntry]:
    """Load the actions on all revisions, oldest first. A signature's content is cut to its text."""
    query = select(
        *reviews.c["id", "action", "reviewer", "created_at"], revisions.c.number, reviews.c.nodule_number
    ).add_columns(reviews.c.content)
    rows = connection.execute(
        query.join(revisions).where(revisions.c.study_id == study_id).order_by(reviews.c.id)
    )
    entries = (HistoryEntry(*row) for row in rows)
    return [
        replace(entry, content={"text": entry.content.get("text", "")}) if entry.action == SIGN else entry
        for entry in entries
    ]


def _load(connection: Connection, which: ColumnElement[bool]) -> list[ReviewedStudy]:
    """Load studies, each with the earlier scans of its linked nodules."""
    found = _load_alone(connection, which)
    known = {study.study_id: study for study in found}
    for place, study in enumerate(found):
        if linked_uids(study):
            earlier = other_studies_of_patient(connection, study.study_id)
            ids = set(
                connection.scalars(earlier.where(studies.c.study_date < (study.study_date or date.min)))
            )
            if missing := ids - known.keys():
                known |= {
                    other.study_id: other for other in _load_alone(connection, studies.c.id.in_(missing))
                }
            found[place] = with_earlier_scans(
                study, {known[id_].study_uid: known[id_] for id_ in ids & known.keys()}
            )
    return found


def _load_alone(connection: Connection, which: ColumnElement[bool]) -> list[ReviewedStudy]:
    signed, reviewed = revisions.alias(), reviewed_revisions.c
    rows = connection.execute(
        select(
            *studies.c[
                "id", "study_uid", "study_date", "age_years", "synthetic", "held", "due_at", "revision"
            ],
            *studies.c["review_stage", "alert", "is_prior"],
            revisions.c.id.label("revision_id"),
            *revisions.c["bundle_id", "status", "complete", "summary", "notes"],
            bundles.c.status.label("bundle_status"),
            *reviewed["version", "report_entries"],
            *(column.label(f"reviewed_{column.name}") for column in reviewed["status", "summary", "notes"]),
            reviews.c.reviewer,
            reviews.c.created_at.label("signed_at"),
            reviews.c.content["text"].as_string().label("signed_text"),
            reviews.c.content["impression"].as_string().is_not(None).label("is_whole"),
            signed.c.number.label("signed_revision"),
        )
        .outerjoin_from(studies, revisions, newest_revision())
        .outerjoin(bundles, bundles.c.id == revisions.c.bundle_id)
        .outerjoin(reviewed_revisions, reviewed.revision_id == revisions.c.id)
        .outerjoin(reviews, reviews.c.id == reviewed.last_signature_id)
        .outerjoin(signed, signed.c.id == reviews.c.revision_id)
        .where(which)
    ).all()
    by_revision = load_nodules(connection, {row.revision_id: row.id for row in rows if row.revision_id})
    structures = load_structures(connection, by_revision)
    return [
        _study(row, *by_revision.get(row.revision_id, ({}, {})), structures.get(row.revision_id, ()))
        for row in rows
    ]


def load_nodules(connection: Connection, study_of: dict[int, int]) -> dict[int, tuple[Nodules, Nodules]]:
    """Load the model's nodules and the reviewed ones, by revision. `study_of` maps revision to study id."""
    by_model: dict[int, Nodules] = defaultdict(dict)
    reviewed: dict[int, Nodules] = defaultdict(dict)
    results = _pathology(connection, list(study_of.values()))
    for table, order, decision in (
        (nodules, "rank", Decision.UNDECIDED),
        (possible_findings, "number", Decision.POSSIBLE),
    ):
        query = select(*table.c["revision_id", "number", "name", "document"]).order_by(table.c[order])
        for revision_id, number, name, nodule in connection.execute(
            query.where(table.c.revision_id.in_(study_of))
        ):
            sampled = results.get((study_of[revision_id], number), ())
            by_model[revision_id][number] = ReviewedNodule(
                number, nodule, nodule, decision, pathology=sampled, name=name
            )
    in_order = select(readings).order_by(readings.c.rank.is_(None), readings.c.rank, readings.c.number)
    for row in connection.execute(in_order.where(readings.c.revision_id.in_(study_of))):
        model = by_model[row.revision_id].get(row.number)
        reviewed[row.revision_id][row.number] = ReviewedNodule(
            row.number,
            with_entries(row.document, row.edits),
            model.nodule if model else None,
            Decision(row.decision),
            row.merged_into,
            row.look,
            row.edits,
            row.reviewer,
            row.reviewed_at,
            results.get((study_of[row.revision_id], row.number), ()),
            name=row.name,
        )
    return {
        revision_id: (by_model[revision_id], reviewed[revision_id] or by_model[revision_id])
        for revision_id in study_of
    }


def _pathology(connection: Connection, study_ids: list[int]) -> dict[tuple[int, int], tuple[Pathology, ...]]:
    found: dict[tuple[int, int], tuple[Pathology, ...]] = defaultdict(tuple)
    query = select(pathology).where(pathology.c.study_id.in_(study_ids)).order_by(pathology.c.kind)
    for row in connection.execute(query):
        kind, result = PathologyKind(row.kind), PathologyResult(row.result)
        found[row.study_id, row.nodule_number] += (
            Pathology(kind, result, row.bethesda, row.diagnosis, row.sampled_on),
        )
    return found


def _study(
    row: Row[*tuple[Any, ...]],
    by_model: Nodules,
    reviewed: Nodules,
    structures: tuple[RecordedStructure, ...],
) -> ReviewedStudy:
    model = result = NO_RESULT
    if row.revision_id:
        model = result = _result(row.status, row.complete, row.summary, row.notes, by_model)
    if row.version is not None:
        result = _result(
            row.reviewed_status, row.complete, row.reviewed_summary, row.reviewed_notes, reviewed
        )
    signature = None
    if row.signed_at:
        signature = ReviewSignature(
            row.reviewer, row.signed_at, row.signed_revision, row.signed_text or "", row.is_whole
        )
    return ReviewedStudy(
        study_id=row.id,
        study_uid=row.study_uid,
        study_date=row.study_date,
        age_years=row.age_years,
        synthetic=row.synthetic,
        held=row.held,
        is_prior=row.is_prior,
        pending=row.due_at is not None,
        shown=ShownVersion(row.revision, row.version or 0),
        revision_id=row.revision_id,
        bundle_id=row.bundle_id,
        bundle_status=BundleStatus(row.bundle_status) if row.bundle_status else None,
        stage=ReviewStage(row.review_stage),
        signature=signature,
        alert=Alert(row.alert) if row.alert else None,
        model=replace(model, structures=structures),
        result=replace(result, structures=structures),
        nodules=reviewed,
        entries=row.report_entries or ReportEntries(),
    )


def _result(status: str, complete: bool, summary: str, notes: str, all_nodules: Nodules) -> StudyResult:
    active = tuple(reviewed.nodule for reviewed in all_nodules.values() if reviewed.is_active)
    possible = tuple(found.nodule for found in all_nodules.values() if found.decision is Decision.POSSIBLE)
    return StudyResult(Status(status), complete, summary, tuple(notes.splitlines()), active, possible)
