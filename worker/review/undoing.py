"""Undoes and redoes a reader's own actions. Each is logged like any other, so the history stays whole."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, delete, select

from worker.common.errors import ReviewError
from worker.review.carry_forward import discarded_since
from worker.review.loading import read_nodules
from worker.review.matching import carried, is_gone
from worker.review.pathology import write_pathology
from worker.review.revision_context import RevisionContext
from worker.review.selection import without_limit
from worker.review.state import Nodules, ReviewedStudy, listed
from worker.review.steps import Step, mark_step, next_step, read_steps, snapshots
from worker.review.writing import append, arranged, result_of, write_state
from worker.store.states import ReviewStage
from worker.store.tables.review import readings, reviewed_revisions


def take_step(
    connection: Connection, study: ReviewedStudy, basis: RevisionContext, reader: str, *, redo: bool
) -> None:
    """Undo the reader's last action, or redo the last that was undone. The study is locked."""
    verb, steps = "redo" if redo else "undo", read_steps(connection, study.study_id)
    step = next_step(steps, reader, redo=redo)
    if step is None:
        raise ReviewError(f"You have nothing to {verb} since the study arrived or was last signed.")
    _check_unchanged(step, steps)
    mark_step(connection, step, undone=not redo)
    by_model = read_nodules(connection, dict.fromkeys((step.revision_id, basis.revision_id), study.study_id))
    before, after = snapshots(connection, step, by_model[step.revision_id][0])
    # The highest number, since one that an undo frees must never be used again.
    logged = append(
        connection, study, verb, reader, {"of": step.action, "review": step.review_id}, max(step.touched)
    )
    start, end = (before, after) if redo else (after, before)
    if step.is_pathology:
        _restore_pathology(connection, study, step, start, end, logged.id)
        return
    if step.revision_id != basis.revision_id:
        fresh, discarded = by_model[basis.revision_id][0], discarded_since(connection, step.revision_id)
        start, end = (
            {each.number: each for each in carried(state, fresh, discarded, basis.terms)}
            for state in (start, end)
        )
    nodules = arranged(_restored(without_limit(study.nodules, basis.terms), start, end).values())
    stage = None if redo else _stage_regained(step, steps, basis.revision_id)
    if stage is ReviewStage.UNREAD:
        for table in (readings, reviewed_revisions):
            connection.execute(delete(table).where(table.c.revision_id == basis.revision_id))
        return
    signature = None
    if stage is ReviewStage.SIGNED:
        ours = reviewed_revisions.c.revision_id == basis.revision_id
        signature = connection.scalar(select(reviewed_revisions.c.last_signature_id).where(ours))
    marks = {"version": logged.id, "signature_id": signature}
    write_state(connection, basis.revision_id, nodules, result_of(basis, nodules), marks)


def _check_unchanged(step: Step, steps: Sequence[Step]) -> None:
    """An undo must not take another reader's work with it, nor a redo bring back what one took back."""
    for other in steps:
        in_the_way = other.review_id < step.review_id if step.undone else other.review_id > step.review_id
        if in_the_way and other.undone == step.undone and step.overlaps(other):
            shared = listed(sorted(step.touched & other.touched))
            raise ReviewError(f"{other.reviewer} has changed {shared} since. Correct it by hand instead.")


def _restored(current: Nodules, start: Nodules, end: Nodules) -> Nodules:
    """Make the change from `start` to `end`, and leave the other nodules and all pathology as they are."""
    nodules = dict(current)
    for number in start.keys() | end.keys():
        if start.get(number) == (wanted := end.get(number)):
            continue
        sampled = nodules.pop(number).pathology if number in nodules else ()
        if sampled and not (wanted and wanted.stands):
            raise ReviewError(f"Nodule {number} has a pathology result. Retract that first.")
        if wanted:
            nodules[number] = replace(wanted, pathology=sampled)
    return nodules


def _restore_pathology(
    connection: Connection, study: ReviewedStudy, step: Step, start: Nodules, end: Nodules, review_id: int
) -> None:
    (number,) = step.touched
    # A nodule in other pixels may have come to bear its number.
    if is_gone(start[number], discarded_since(connection, step.revision_id)):
        raise ReviewError(f"The images of the earlier nodule {number} have been set aside since.")
    now = study.standing.get(number)
    if now is None or now.pathology != start[number].pathology:
        raise ReviewError(f"Nodule {number} or its pathology has changed since. Correct it by hand instead.")
    for kind in {each.kind for each in {*start[number].pathology} ^ {*end[number].pathology}}:
        result = next((each for each in end[number].pathology if each.kind is kind), None)
        write_pathology(connection, study.study_id, number, kind, result, review_id)


def _stage_regained(step: Step, steps: Sequence[Step], revision_id: int) -> ReviewStage | None:
    """With every edit undone, the revision is unread again, or exactly what was signed."""
    edits = [each for each in steps if not each.is_pathology and each.revision_id == revision_id]
    if step in edits and all(each.undone or each == step for each in edits):
        return edits[0].stage
    return None
