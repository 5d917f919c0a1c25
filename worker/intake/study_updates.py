"""Updates the rows of `studies` after a transaction's images have been placed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    func,
    update,
)

from pipeline.study.nodule import ADULT_YEARS
from worker.intake.accessions import flag_shared_accession, hold_for_accession
from worker.store.columns import Now
from worker.store.patients import DETAILS, Record
from worker.store.search import make_searchable
from worker.store.states import Alert, ConflictReason, ReviewStage
from worker.store.studies import queue_images
from worker.store.tables import images, revisions, studies

# Built once: a sender waits on this for every file, and building a statement costs more than running it.
_REOPEN = (
    update(studies)
    .where(studies.c.id.in_(bindparam("ids", expanding=True)))
    .values(due_at=Now(bindparam("quiet")), analysing=True)
)


@dataclass
class StudyChanges:
    """The ids of the studies that a transaction has affected, by the kind of change."""

    gained_image: set[int] = field(default_factory=set)
    requeue: set[int] = field(default_factory=set)
    """An earlier image now needs a job or no longer needs one, or the result is out of date."""
    held: set[int] = field(default_factory=set)
    pruned: set[int] = field(default_factory=set)
    """An image that retention had removed was sent again."""
    rejected_late: set[int] = field(default_factory=set)
    """An image arrived after the note that rejects it."""


def save_details(connection: Connection, before: Record, study: Record, changes: StudyChanges) -> None:
    """Save the patient details that new images have changed."""
    values = {name: study[name] for name in DETAILS if study[name] != before[name]}
    if not values:
        return
    connection.execute(update(studies).where(studies.c.id == study["id"]).values(values))
    make_searchable(connection, [study])
    if age_matters(before, study):
        changes.requeue.add(study["id"])


def age_matters(before: Record, study: Record) -> bool:
    """Whether a new age needs a new result. Learning that a patient is an adult undoes no signature."""
    unsigned = study["settled_stage"] != ReviewStage.SIGNED
    return before["age_years"] != study["age_years"] and (unsigned or _is_child(before) != _is_child(study))


def ask_for_new_signature(connection: Connection, study: Record, alert: Alert) -> None:
    """Alert the readers of a locked study, and have it revised even if its images are the same."""
    if not study["revision"]:
        return
    _update(connection, [study["id"]], {"alert": alert, "due_at": func.coalesce(studies.c.due_at, Now())})
    current = revisions.c.study_id == study["id"], revisions.c.number == study["revision"]
    connection.execute(update(revisions).where(*current).values(fingerprint="corrected"))


def discard_spare_copies(connection: Connection, study_id: int, which: ColumnElement[bool]) -> None:
    """Mark duplicates under another patient's details as discarded, so that purging them finds these."""
    spare = images.c.study_id == study_id, images.c.objection == ConflictReason.DUPLICATE, which
    connection.execute(update(images).where(*spare).values(objection=ConflictReason.DISCARDED))


def check_accession(
    connection: Connection, before: Record, study: Record, changes: StudyChanges, *, may_hold: bool
) -> int:
    """Flag a new or changed accession number that another patient has. Return how many images are held."""
    is_new = not before["has_images"] and study["id"] in changes.gained_image
    if not is_new and study["accession"] == before["accession"]:
        return 0
    shared = flag_shared_accession(connection, study)
    if not (shared and is_new and may_hold):
        return 0
    changes.held.add(study["id"])
    changes.requeue.add(study["id"])
    return hold_for_accession(connection, study["id"])


def make_deliverable(connection: Connection, locked: Iterable[Record]) -> None:
    """Let studies that so far came only from `thyrad grade`, or as priors, report to the PACS."""
    study_ids = [study["id"] for study in locked if not study["deliverable"]]
    if study_ids:
        # Aggregating again releases the revision that a study already has.
        _update(
            connection,
            study_ids,
            {"deliverable": True, "is_prior": False, "due_at": func.coalesce(studies.c.due_at, Now())},
        )


def apply_changes(connection: Connection, changes: StudyChanges, quiet_seconds: float) -> None:
    """Set holds and alerts, restart the quiet period of changed studies, and update their jobs."""
    if changes.held:
        _update(connection, changes.held, {"held": True})
    if changes.rejected_late:
        _update(connection, changes.rejected_late, {"alert": Alert.IMAGES_REJECTED})
    if reopened := changes.gained_image | changes.requeue:
        connection.execute(_REOPEN, {"ids": list(reopened), "quiet": quiet_seconds})
    if changes.requeue:
        queue_images(connection, changes.requeue)


def _update(connection: Connection, study_ids: Collection[int], values: dict[str, Any]) -> None:
    connection.execute(update(studies).where(studies.c.id.in_(study_ids)).values(values))


def _is_child(study: Record) -> bool:
    return study["age_years"] is not None and study["age_years"] < ADULT_YEARS
