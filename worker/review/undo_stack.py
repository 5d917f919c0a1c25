"""The undo stack: the actions since the study's last signature, with the nodules before and after."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, insert, select, update

from worker.review.state import Nodules, ReviewedNodule, ReviewedStudy
from worker.store.edits import Decision
from worker.store.report_entries import ReportEntries
from worker.store.states import ReviewStage
from worker.store.tables import reviews
from worker.store.tables.review import undo_steps

PATHOLOGY_ACTIONS = ("record_pathology", "retract_pathology")
_SNAPSHOT = TypeAdapter(list[ReviewedNodule])
_ENTRIES = TypeAdapter(tuple[ReportEntries, ReportEntries])


@dataclass(frozen=True)
class UndoStep:
    """One action that can be undone or redone. `stage` is the review's stage before it."""

    review_id: int
    revision_id: int
    action: str
    nodule: int | None
    reviewer: str
    stage: ReviewStage
    undone: bool
    touched: frozenset[int]
    items: frozenset[str] = frozenset()
    """The report entries that it changed. A step changes either those or nodules."""

    @property
    def is_pathology(self) -> bool:
        return self.action in PATHOLOGY_ACTIONS

    def overlaps(self, other: "UndoStep") -> bool:
        shared = self.touched & other.touched or self.items & other.items
        return self.is_pathology == other.is_pathology and bool(shared)


def push_step(
    connection: Connection,
    study: ReviewedStudy,
    review_id: int,
    before: Nodules,
    after: Iterable[ReviewedNodule],
) -> None:
    """Store how an action changed the nodules."""
    changed = list(after)
    acted_on = (reviewed for reviewed in before.values() if reviewed != _untouched(reviewed))
    change = {
        "touched": [reviewed.number for reviewed in changed],
        "before": _serialise(acted_on),
        "after": _serialise(changed),
    }
    _push(connection, study, review_id, change)


def push_report_step(
    connection: Connection, study: ReviewedStudy, review_id: int, entries: ReportEntries
) -> None:
    """Store how an action changed the report's entries."""
    before, after = study.entries.items, entries.items
    touched = [name for name in before | after if before.get(name) != after.get(name)]
    _push(connection, study, review_id, {"touched": touched, "before": study.entries, "after": entries})


def _push(connection: Connection, study: ReviewedStudy, review_id: int, change: dict[str, object]) -> None:
    """Add a step. Steps that were undone can no longer be redone."""
    connection.execute(delete(undo_steps).where(undo_steps.c.study_id == study.study_id, undo_steps.c.undone))
    step = {"review_id": review_id, "study_id": study.study_id, "stage": study.stage, "undone": False}
    connection.execute(insert(undo_steps), step | change)


def clear_steps(connection: Connection, study_id: int) -> None:
    connection.execute(delete(undo_steps).where(undo_steps.c.study_id == study_id))


def load_steps(connection: Connection, study_id: int) -> list[UndoStep]:
    """Load the study's steps, oldest first."""
    query = select(
        *reviews.c["id", "revision_id", "action", "nodule_number", "reviewer"],
        *undo_steps.c["stage", "undone", "touched"],
    ).join_from(undo_steps, reviews)
    rows = connection.execute(query.where(undo_steps.c.study_id == study_id).order_by(reviews.c.id))
    steps = []
    for review_id, revision_id, action, nodule, reviewer, stage, undone, touched in rows:
        items = frozenset(name for name in touched if isinstance(name, str))
        state = ReviewStage(stage), undone, frozenset(touched) - items, items
        steps.append(UndoStep(review_id, revision_id, action, nodule, reviewer, *state))
    return steps


def next_step(steps: Iterable[UndoStep], reader: str, *, redo: bool) -> UndoStep | None:
    """Return the step that this reader's undo, or redo, would take."""
    own = [step for step in steps if step.reviewer == reader and step.undone == redo]
    return own[0 if redo else -1] if own else None


def mark_step(connection: Connection, step: UndoStep, *, undone: bool) -> None:
    connection.execute(
        update(undo_steps).where(undo_steps.c.review_id == step.review_id).values(undone=undone)
    )


def snapshots(connection: Connection, step: UndoStep, by_model: Nodules) -> tuple[Nodules, Nodules]:
    """Return all nodules before and after the step. `by_model` are the model's of the step's revision."""
    query = select(undo_steps.c.before, undo_steps.c.after).where(undo_steps.c.review_id == step.review_id)
    row = connection.execute(query).one()
    before, after = _deserialise(row.before, by_model), _deserialise(row.after, by_model)
    untouched = {number: replace(reviewed, pathology=()) for number, reviewed in by_model.items()}
    return untouched | before, untouched | before | after


def entries_around(connection: Connection, step: UndoStep) -> tuple[ReportEntries, ReportEntries]:
    """Return the report's entries before and after a step that changed them."""
    query = select(undo_steps.c.before, undo_steps.c.after).where(undo_steps.c.review_id == step.review_id)
    return _ENTRIES.validate_python(tuple(connection.execute(query).one()))


def _deserialise(stored: object, by_model: Nodules) -> Nodules:
    nodules = {}
    for reviewed in _SNAPSHOT.validate_python(stored):
        model = by_model[reviewed.number].model if reviewed.number in by_model else None
        nodules[reviewed.number] = replace(reviewed, model=model)
    return nodules


def _untouched(reviewed: ReviewedNodule) -> ReviewedNodule | None:
    decision = Decision.POSSIBLE if reviewed.decision is Decision.POSSIBLE else Decision.UNDECIDED
    return (
        ReviewedNodule(reviewed.number, reviewed.model, reviewed.model, decision) if reviewed.model else None
    )


def _serialise(nodules: Iterable[ReviewedNodule]) -> object:
    """Serialise nodules without the model's versions, which are stored already."""
    return _SNAPSHOT.dump_python(
        [replace(reviewed, model=None) for reviewed in nodules], mode="json", by_alias=True
    )
