"""Keeps the follow-up entries' progress up to date, so that the open ones are found by an index."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import BindParameter, Connection, Row, bindparam, select, union, update

from pipeline.study.result import Status
from worker.common.chunks import chunks
from worker.store.conditions import newest_revision
from worker.store.edits import PathologyResult
from worker.store.follow_up_rules import Entry, LabResult, PatientStudy, Progress, progress_of
from worker.store.patients import is_placeholder
from worker.store.states import Alert, RecommendationKind, ReviewStage
from worker.store.tables import revisions, studies
from worker.store.tables.follow_up import follow_up_entries as entries
from worker.store.tables.review import pathology

STUDIES_PER_BATCH = 500
BOOKING_DAYS = 30
"""A rescan is `due` for this long before its date."""

_WAS_SIGNED = {ReviewStage.SIGNED, ReviewStage.AMENDING, ReviewStage.REOPENED}
_SIGNATURE_VOID = {Alert.PATIENT_CORRECTED, Alert.IMAGES_REJECTED, Alert.MERGE_UNDONE}

# Every aggregation runs the first, and building a statement costs more than running it.
_IDS: BindParameter[int] = bindparam("ids", expanding=True)
_CHANGED = studies.alias("changed")
_OWNERS = select(studies.c.id, studies.c.patient_id).join_from(entries, studies)
_AFFECTED = union(
    _OWNERS.where(entries.c.study_id.in_(_IDS)),
    # The later study may have become another patient's.
    _OWNERS.where(entries.c.later_study_id.in_(_IDS)),
    _OWNERS.where(entries.c.patient_key.in_(select(_CHANGED.c.patient_id).where(_CHANGED.c.id.in_(_IDS)))),
)
_UPDATE = update(entries).where(
    entries.c.study_id == bindparam("study"), entries.c.nodule == bindparam("number")
)


def update_follow_ups(connection: Connection, study_ids: Collection[int]) -> None:
    """Update the entries of these studies' patients.

    Call it after any change to the studies' results, signatures, pathology, dates or patients.
    """
    affected = connection.execute(_AFFECTED, {"ids": list(study_ids)}).all()
    if not affected:
        return
    patient_ids = {row.patient_id for row in affected if not is_placeholder(row.patient_id)}
    wanted = studies.c.patient_id.in_(patient_ids) | studies.c.id.in_([row.id for row in affected])
    keys = {
        row.id: row.patient_id if row.patient_id in patient_ids else None
        for row in connection.execute(select(studies.c.id, studies.c.patient_id).where(wanted))
    }
    ids = list(keys)
    # The lock comes first, so that what is read next includes the work of whoever had it before.
    locking = select(entries).where(entries.c.study_id.in_(ids)).order_by(*entries.primary_key)
    rows = connection.execute(locking.with_for_update()).all()
    progress = _progress(connection, ids, rows)
    changes = []
    for row in rows:
        now = vars(progress[row.study_id, row.nodule]) | {"patient_key": keys[row.study_id]}
        if any(getattr(row, name) != value for name, value in now.items()):
            changes.append({"study": row.study_id, "number": row.nodule, **now})
    if changes:
        connection.execute(_UPDATE, changes)


def update_all_follow_ups(connection: Connection) -> None:
    """Update every entry, as an upgrade must."""
    owners = connection.scalars(select(entries.c.study_id).distinct()).all()
    for batch in chunks(owners, STUDIES_PER_BATCH):
        update_follow_ups(connection, batch)


def _progress(
    connection: Connection, study_ids: Sequence[int], rows: Sequence[Row[*tuple[Any, ...]]]
) -> dict[tuple[int, int], Progress]:
    """Return each entry's progress, by its study's id and its nodule."""
    by_patient = _studies_by_patient(connection, study_ids)
    by_id = {study.id: study for own in by_patient for study in own}
    entries_of, results_of = defaultdict(list), defaultdict(list)
    for row in rows:
        entries_of[row.study_id].append(_entry(row, by_id[row.study_id]))
    for row in connection.execute(select(pathology).where(pathology.c.study_id.in_(by_id))):
        study = by_id[row.study_id]
        nodule, day = (study.uid, row.nodule_number), row.sampled_on or study.day
        results_of[study.id].append(LabResult(nodule, PathologyResult(row.result), row.review_id, day))
    progress: dict[tuple[int, int], Progress] = {}
    for own in by_patient:
        own_entries = [entry for study in own for entry in entries_of[study.id]]
        found = progress_of(own_entries, own, [result for study in own for result in results_of[study.id]])
        progress |= {(entry.study.id, entry.nodule): found[entry.key] for entry in own_entries}
    return progress


def _studies_by_patient(connection: Connection, study_ids: Sequence[int]) -> list[list[PatientStudy]]:
    query = select(
        *studies.c["id", "study_uid", "study_date", "birth_date", "patient_id", "patient_issuer"],
        *studies.c["settled_status", "settled_stage", "alert"],
        revisions.c.images_analysed,
    ).outerjoin_from(studies, revisions, newest_revision())
    patients: dict[object, list[PatientStudy]] = defaultdict(list)
    for row in connection.execute(query.where(studies.c.id.in_(study_ids))):
        # The images of another examination are skipped, by its description or by their pixels.
        is_thyroid = bool(row.images_analysed) or row.settled_status == Status.GRADED
        is_signed = row.settled_stage in _WAS_SIGNED and row.alert not in _SIGNATURE_VOID
        patient = row.id if is_placeholder(row.patient_id) else (row.patient_issuer, row.patient_id)
        patients[patient].append(
            PatientStudy(row.id, row.study_uid, row.study_date, row.birth_date, is_thyroid, is_signed)
        )
    return list(patients.values())


def _entry(row: Row[*tuple[Any, ...]], study: PatientStudy) -> Entry:
    return Entry(
        study,
        row.nodule,
        RecommendationKind(row.kind),
        row.kind == RecommendationKind.BIOPSY and row.reason == "table",
        [(uid, number) for uid, number in row.priors],
        row.scanned_on,
        row.due_on,
        pathology_after=row.signature_id if row.knew_pathology else 0,
        closed_by_reader=row.closed_at is not None,
    )
