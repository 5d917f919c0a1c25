"""Records pathology results. They arrive weeks after the report, and never change what was signed."""

from dataclasses import replace

from sqlalchemy import Connection, delete, insert, select

from worker.common.errors import ReviewError
from worker.review.actions import BETHESDA_RESULTS, RecordPathology, RetractPathology
from worker.review.editing import get_active_nodule
from worker.review.loading import lock_study
from worker.review.undo_stack import push_step
from worker.review.writing import log_action
from worker.store.columns import Now
from worker.store.edits import Pathology, PathologyKind
from worker.store.follow_ups import update_follow_ups
from worker.store.tables.review import pathology

DAY_SECONDS = 86_400


def record_pathology(
    connection: Connection,
    study_uid: str,
    action: RecordPathology | RetractPathology,
    reader: str,
    *,
    undoable: bool = False,
) -> None:
    """Record or retract a result in the caller's transaction. Nothing is written if it raises."""
    study = lock_study(connection, study_uid)
    if study.held or study.revision_id is None:
        raise ReviewError(study.blocked_reason)
    reviewed = get_active_nodule(study.nodules, action.nodule)
    results = [known for known in reviewed.pathology if known.kind != action.kind]
    new = None
    if isinstance(action, RecordPathology):
        _check_date(connection, action)
        result = action.result or BETHESDA_RESULTS[action.bethesda or 0]
        results.append(
            new := Pathology(action.kind, result, action.bethesda, action.diagnosis, action.sampled_on)
        )
    elif len(results) == len(reviewed.pathology):
        raise ReviewError(f"{reviewed.title} has no {action.kind} result.")
    content = action.model_dump(exclude={"action", "nodule"})
    logged = log_action(connection, study, action.action, reader, content, reviewed.number)
    write_pathology(connection, study.study_id, reviewed.number, action.kind, new, logged.id)
    if undoable:
        after = replace(reviewed, pathology=tuple(sorted(results, key=lambda known: known.kind)))
        push_step(connection, study, logged.id, {reviewed.number: reviewed}, [after])


def write_pathology(
    connection: Connection,
    study_id: int,
    number: int,
    kind: PathologyKind,
    new: Pathology | None,
    review_id: int,
) -> None:
    """Replace a nodule's result of this kind, or remove it if `new` is None."""
    key = {"study_id": study_id, "nodule_number": number, "kind": kind}
    connection.execute(delete(pathology).filter_by(**key))
    if new:
        connection.execute(insert(pathology), {**vars(new), **key, "review_id": review_id})
    update_follow_ups(connection, [study_id])


def _check_date(connection: Connection, action: RecordPathology) -> None:
    tomorrow = connection.execute(select(Now(DAY_SECONDS))).scalar_one().date()
    if action.sampled_on and action.sampled_on > tomorrow:
        raise ReviewError("The sample's date lies in the future.")
