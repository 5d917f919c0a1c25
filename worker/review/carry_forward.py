"""Carries a review forward to a study's next revision. `matching` decides what is still valid."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select, update

from pipeline.core.descriptors import System
from pipeline.study.result import Nodule, StudyResult
from worker.review.loading import load_nodules
from worker.review.matching import carry_nodules, is_gone
from worker.review.revision_context import RevisionContext
from worker.review.writing import rank_nodules, result_of, write_state
from worker.store.states import ConflictReason, ImageState
from worker.store.tables import images, revision_images, revisions, studies
from worker.store.tables.review import pathology, readings, reviewed_revisions

NOT_CARRIED = "The earlier review could not be carried onto this revision. Its history is kept."


def carry_reviews(connection: Connection, systems: Mapping[int, System | None]) -> None:
    """Carry the reviews of locked studies whose next revision is written, and not yet marked as current.

    `systems` holds each study's primary system, by its id.
    """
    for row in _transitions(connection, systems):
        _carry(connection, row, systems[row.study_id])


def mark_not_carried(connection: Connection, study_id: int, result: StudyResult) -> None:
    """Mark a revision that the review could not be carried to.

    The last signature stays visible. The review stays on its old revision, for a later one to take.
    """
    for row in _transitions(connection, [study_id]):
        marks = _carried_columns(row, discarded_since(connection, row.old_id))
        write_state(connection, row.new_id, {}, replace(result, notes=(*result.notes, NOT_CARRIED)), marks)


def _transitions(connection: Connection, study_ids: Collection[int]) -> Sequence[Row[Any]]:
    """Return, for each reviewed study, the ids of its last reviewed revision and of its new one."""
    if not study_ids:
        return []
    old, new, read = revisions.alias(), revisions.alias(), revisions.alias()
    # The last reviewed revision is older than `old` if the review could not be carried to `old`.
    state = reviewed_revisions.alias()
    acted_on = exists().where(state.c.revision_id == read.c.id, state.c.version > 0)
    has_review = exists().where(readings.c.revision_id == read.c.id) | acted_on
    last_read = select(func.max(read.c.id)).where(read.c.study_id == studies.c.id, has_review)
    sampled = exists().where(pathology.c.study_id == studies.c.id)
    return connection.execute(
        select(
            studies.c.id.label("study_id"),
            func.coalesce(last_read.scalar_subquery(), old.c.id).label("old_id"),
            new.c.id.label("new_id"),
            *reviewed_revisions.c["version", "last_signature_id", "report_entries"],
        )
        .join_from(studies, old, (old.c.study_id == studies.c.id) & (old.c.number == studies.c.revision))
        .join(new, (new.c.study_id == studies.c.id) & (new.c.number == studies.c.revision + 1))
        .outerjoin(reviewed_revisions, reviewed_revisions.c.revision_id == old.c.id)
        .where(studies.c.id.in_(study_ids), reviewed_revisions.c.version.is_not(None) | sampled)
    ).all()


def load_reviewed_nodules(
    connection: Connection, study_ids: Collection[int]
) -> Iterator[tuple[int, int, Nodule]]:
    """Yield the study id, number and nodule of each reviewed nodule, newest revision first.

    The numbering of the model's nodules needs them, so that it never reuses a reader's number.
    """
    query = select(revisions.c.study_id, readings.c.number, readings.c.document).join_from(
        readings, revisions
    )
    rows = connection.execute(
        query.where(revisions.c.study_id.in_(study_ids)).order_by(revisions.c.number.desc())
    )
    return ((study_id, number, nodule) for study_id, number, nodule in rows)


def _carry(connection: Connection, row: Row[Any], system: System | None) -> None:
    study_id, old_id, new_id = row.study_id, row.old_id, row.new_id
    found = load_nodules(connection, {old_id: study_id, new_id: study_id})
    (_, before), (fresh, _) = found[old_id], found[new_id]
    revision = RevisionContext.load(connection, new_id, [*fresh.values(), *before.values()], system)
    discarded = discarded_since(connection, old_id)
    gone = [
        number
        for number, reviewed in before.items()
        if reviewed.has_review_data and is_gone(reviewed, discarded)
    ]
    notes = [
        f"{before[number].title} of the earlier review is gone: its images were set aside." for number in gone
    ]
    nodules = rank_nodules(carry_nodules(before, fresh, discarded, revision.grading))
    for number in gone:
        if before[number].pathology:
            _detach_pathology(connection, study_id, number)
            notes.append(f"{before[number].title}'s pathology is kept with the study, without a nodule.")
    if row.version is not None or notes or any(reviewed.recheck_reason for reviewed in nodules.values()):
        result = result_of(revision, nodules)
        result = replace(result, notes=(*result.notes, *notes))
        write_state(connection, new_id, nodules, result, _carried_columns(row, discarded))


def _carried_columns(row: Row[Any], discarded: Collection[str]) -> dict[str, Any]:
    """Return the last signature and the report's entries, which may describe an image that is gone."""
    entries = row.report_entries
    if discarded and entries and entries.items:
        entries = replace(entries, images_discarded=True)
    return {"version": 0, "last_signature_id": row.last_signature_id, "report_entries": entries}


def _detach_pathology(connection: Connection, study_id: int, number: int) -> None:
    """Give a nodule's pathology a negative number, since a different nodule may reuse the old one."""
    of_study = pathology.c.study_id == study_id
    lowest = connection.execute(select(func.min(pathology.c.nodule_number)).where(of_study)).scalar_one()
    change = update(pathology).where(of_study, pathology.c.nodule_number == number)
    connection.execute(change.values(nodule_number=min(lowest, 0) - 1))


def discarded_since(connection: Connection, revision_id: int) -> set[str]:
    """Return the SOP UIDs of the revision's images that an operator has set aside.

    Different images may have the same UIDs by now.
    """
    query = select(images.c.sop_uid).join_from(revisions, images, images.c.study_id == revisions.c.study_id)
    listed = exists().where(
        revision_images.c.revision_id == revisions.c.id, revision_images.c.image_id == images.c.id
    )
    unlisted = (revisions.c.images == 0) & (images.c.objection == ConflictReason.DISCARDED)
    gone = revisions.c.id == revision_id, images.c.state != ImageState.ACCEPTED, listed | unlisted
    return set(connection.scalars(query.where(*gone)))
