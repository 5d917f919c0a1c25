"""Closes studies: decides which are due for a result, and finalises many in one transaction.

A study is due when its quiet period has ended, no sender is still transferring it, and every image has been
analysed. Intake sets the end of the quiet period, in `studies.due_at`.
"""

from collections.abc import Callable, Sequence
from functools import cache

import structlog
from sqlalchemy import Connection, Executable, Select, select, text
from sqlalchemy.exc import OperationalError

from pipeline.core.descriptors import System
from pipeline.study.result import LYMPH_NODES_NOTE, Status, StudyResult
from pipeline.study.risk import DEFAULT_PREVALENCE
from worker.jobs.aggregation import DueStudy, next_revisions
from worker.jobs.revisions import Revision, mark_current, write_revisions
from worker.review.carry_forward import carry_reviews, mark_not_carried
from worker.store.columns import Now
from worker.store.conditions import in_transfer
from worker.store.database import prefer_indexes
from worker.store.outbox import release
from worker.store.scope import Scope, within
from worker.store.tables import (
    studies,
)

STUDIES_PER_AGGREGATION = 32
AGGREGATION_FAILED = StudyResult(
    Status.FAILED,
    complete=False,
    summary="No result: the findings could not be combined, so a nodule cannot be ruled out.",
    notes=(LYMPH_NODES_NOTE,),
    nodules=(),
)

log = structlog.get_logger()


@cache
def due_studies(scope: Scope = None) -> Select[int]:
    """Select the ids of the studies that are due for a result, the most urgent first."""
    # Spelled as in the index, or SQLite would not use it.
    closed = text("due_at IS NOT NULL AND NOT analysing"), studies.c.due_at <= Now()
    due = select(studies.c.id).where(*closed, ~in_transfer(), within(scope, studies.c.id))
    return due.order_by(studies.c.priority, studies.c.due_at)


@cache
def _lock_due(scope: Scope) -> Executable:
    query = due_studies(scope).add_columns(*studies.c["revision", "bundle_id", "system", "age_years"])
    return query.limit(STUDIES_PER_AGGREGATION).with_for_update(key_share=True, skip_locked=True)


def finalise_due_studies(
    connection: Connection,
    bundle_id: str,
    system: System | None,
    scope: Scope = None,
    prevalence: float = DEFAULT_PREVALENCE,
) -> int:
    """Write the due studies' revisions and queue their deliveries. Return how many studies were due.

    `bundle_id` is used only for a study that has no findings to pin a bundle.
    """
    prefer_indexes(connection)
    due = []
    for study_id, revision, pinned, own_system, age_years in connection.execute(_lock_due(scope)):
        study_system = System(own_system) if own_system else system
        due.append(DueStudy(study_id, revision, pinned or bundle_id, study_system, age_years, prevalence))
    if due:
        _aggregate_or_fail(connection, due)
        study_ids = [study.id for study in due]
        mark_current(connection, study_ids)
        release(connection, study_ids)
    return len(due)


def _aggregate_or_fail(connection: Connection, due: Sequence[DueStudy]) -> None:
    """Write the studies' revisions. One that raises gets a failed result, or it would block the queue."""

    def carry() -> None:
        carry_reviews(connection, {study.id: study.system for study in due if study.revision})

    def aggregate() -> None:
        write_revisions(connection, next_revisions(connection, due))
        carry()

    if (error := _try_in_savepoint(connection, aggregate)) is None:
        return
    if len(due) > 1:
        for study in due:
            _aggregate_or_fail(connection, [study])
        return
    (study,) = due
    log.error("fold_failed", study=study.id, exc_info=error)
    write_revisions(connection, [Revision(study.id, study.revision + 1, study.bundle_id, AGGREGATION_FAILED)])
    if error := _try_in_savepoint(connection, carry):
        log.error("carry_failed", study=study.id, exc_info=error)
        mark_not_carried(connection, study.id, AGGREGATION_FAILED)


def _try_in_savepoint(connection: Connection, work: Callable[[], None]) -> Exception | None:
    """Run `work` in a savepoint and return what it raised. An outage is no study's fault, and is raised."""
    try:
        with connection.begin_nested():
            work()
    except Exception as error:
        if isinstance(error, OperationalError) or connection.invalidated:
            raise
        return error
    return None
