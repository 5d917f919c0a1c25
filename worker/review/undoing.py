"""Undoes and redoes a reader's own actions. Both are logged as actions, so the history is complete."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, delete, select

from worker.common.errors import ReviewError
from worker.review.carry_forward import discarded_since
from worker.review.loading import load_nodules
from worker.review.matching import carry_nodules, is_gone
from worker.review.pathology import write_pathology
from worker.review.revision_context import RevisionContext
from worker.review.selection import remove_biopsy_limit
from worker.review.state import Nodules, ReviewedStudy, nodule_list
from worker.review.undo_stack import UndoStep, entries_around, load_steps, mark_step, next_step, snapshots
from worker.review.writing import (
    log_action,
    rank_nodules,
    result_of,
    write_entries,
    write_state,
    write_structures,
)
from worker.store.states import ReviewStage
from worker.store.tables.review import readings, reviewed_revisions


def undo_or_redo(
    connection: Connection, study: ReviewedStudy, revision: RevisionContext, reader: str, *, redo: bool
) -> None:
    """Undo the reader's last action, or redo the last that was undone. The study is locked."""
    verb, steps = "redo" if redo else "undo", load_steps(connection, study.study_id)
    step = next_step(steps, reader, redo=redo)
    if step is None:
        raise ReviewError(f"You have nothing to {verb} since the study arrived or was last signed.")
    _check_unchanged(step, steps, study.nodules)
    mark_step(connection, step, undone=not redo)
    stage = None if redo else _stage_regained(step, steps, revision.revision_id)
    if step.items:
        logged = log_action(connection, study, verb, reader, {"of": step.action, "review": step.review_id})
        wanted = entries_around(connection, step)[redo].items
        entries = study.entries
        for name in step.items:
            entries = entries.with_item(name, wanted.get(name))
        if versions := _versions(connection, revision.revision_id, logged.id, stage):
            write_entries(connection, study, revision, entries, versions)
        return
    by_model = load_nodules(
        connection, dict.fromkeys((step.revision_id, revision.revision_id), study.study_id)
    )
    before, after = snapshots(connection, step, by_model[step.revision_id][0])
    # The highest number, since one that an undo frees must never be used again.
    logged = log_action(
        connection, study, verb, reader, {"of": step.action, "review": step.review_id}, max(step.touched)
    )
    start, end = (before, after) if redo else (after, before)
    if step.is_pathology:
        _restore_pathology(connection, study, step, start, end, logged.id)
        return
    if step.revision_id != revision.revision_id:
        fresh, discarded = by_model[revision.revision_id][0], discarded_since(connection, step.revision_id)
        start, end = (
            {
                reviewed.number: reviewed
                for reviewed in carry_nodules(state, fresh, discarded, revision.grading)
            }
            for state in (start, end)
        )
    nodules = rank_nodules(
        _restored(remove_biopsy_limit(study.nodules, revision.grading), start, end).values()
    )
    if versions := _versions(connection, revision.revision_id, logged.id, stage):
        write_state(connection, revision.revision_id, nodules, result_of(revision, nodules), versions)


def _versions(
    connection: Connection, revision_id: int, version: int, stage: ReviewStage | None
) -> dict[str, int | None] | None:
    """Return the version and signature to write. If the revision is unread again, delete its review."""
    if stage is ReviewStage.UNREAD:
        for table in (readings, reviewed_revisions):
            connection.execute(delete(table).where(table.c.revision_id == revision_id))
        write_structures(connection, revision_id, {})
        return None
    signature = None
    if stage is ReviewStage.SIGNED:
        ours = reviewed_revisions.c.revision_id == revision_id
        signature = connection.scalar(select(reviewed_revisions.c.last_signature_id).where(ours))
    return {"version": version, "signature_id": signature}


def _check_unchanged(step: UndoStep, steps: Sequence[UndoStep], nodules: Nodules) -> None:
    """Refuse an undo that would remove another reader's work, or a redo that would restore what one undid."""
    for other in steps:
        in_the_way = other.review_id < step.review_id if step.undone else other.review_id > step.review_id
        if in_the_way and other.undone == step.undone and step.overlaps(other):
            numbers = sorted(step.touched & other.touched)
            shared = nodule_list(
                [nodules[number].name if number in nodules else number for number in numbers]
            )
            shared = "that part of the report" if step.items else shared
            raise ReviewError(f"{other.reviewer} has changed {shared} since. Correct it by hand instead.")


def _restored(current: Nodules, start: Nodules, end: Nodules) -> Nodules:
    """Make the change from `start` to `end`, and leave the other nodules and all pathology as they are."""
    nodules = dict(current)
    for number in start.keys() | end.keys():
        if start.get(number) == (wanted := end.get(number)):
            continue
        sampled = nodules.pop(number).pathology if number in nodules else ()
        if sampled and not (wanted and wanted.is_active):
            raise ReviewError(f"{current[number].title} has a pathology result. Retract that first.")
        if wanted:
            nodules[number] = replace(wanted, pathology=sampled)
    return nodules


def _restore_pathology(
    connection: Connection, study: ReviewedStudy, step: UndoStep, start: Nodules, end: Nodules, review_id: int
) -> None:
    (number,) = step.touched
    # A nodule in different images may have the same number by now.
    if is_gone(start[number], discarded_since(connection, step.revision_id)):
        raise ReviewError(f"The images of the earlier nodule {number} have been set aside since.")
    now = study.active_nodules.get(number)
    if now is None or now.pathology != start[number].pathology:
        title = study.nodules.get(number, start[number]).title
        raise ReviewError(f"{title} or its pathology has changed since. Correct it by hand instead.")
    for kind in {sample.kind for sample in {*start[number].pathology} ^ {*end[number].pathology}}:
        result = next((sample for sample in end[number].pathology if sample.kind is kind), None)
        write_pathology(connection, study.study_id, number, kind, result, review_id)


def _stage_regained(step: UndoStep, steps: Sequence[UndoStep], revision_id: int) -> ReviewStage | None:
    """Return the stage to go back to if this undoes the revision's last edit: unread, or as signed."""
    edits = [other for other in steps if not other.is_pathology and other.revision_id == revision_id]
    if step in edits and all(other.undone or other == step for other in edits):
        return edits[0].stage
    return None
