"""Folds the studies that are closed and analysed, many to a transaction."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import structlog
from sqlalchemy import Connection, Executable, Select, select, text
from sqlalchemy.exc import OperationalError

from pipeline.bundle.manifest import LabelScale
from pipeline.core.descriptors import System
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.study.result import LYMPH_NODES_NOTE, Nodule, Status, StudyResult
from pipeline.study.risk import DEFAULT_PREVALENCE
from worker.jobs.revisions import Revision, mark_current, write_revisions
from worker.results.numbering import number_nodules
from worker.review.carry_forward import carry_reviews, note_not_carried, reviewed_places
from worker.store.columns import Now
from worker.store.conditions import in_transfer
from worker.store.database import prefer_indexes
from worker.store.outbox import release
from worker.store.scope import Scope, within
from worker.store.states import ImageState
from worker.store.tables import (
    bundles,
    findings,
    images,
    nodules,
    revision_images,
    revisions,
    studies,
)

STUDIES_PER_AGGREGATION = 32
FOLD_FAILED = StudyResult(
    Status.FAILED,
    complete=False,
    summary="No result: the findings could not be combined, so a nodule cannot be ruled out.",
    notes=(LYMPH_NODES_NOTE,),
    nodules=(),
)

log = structlog.get_logger()


@dataclass(frozen=True)
class _Study:
    id: int
    revision: int
    bundle_id: str
    system: System | None
    age_years: int | None
    prevalence: float


@dataclass
class _Evidence:
    """What a study's fold is given, and what came of the folds before."""

    image_ids: list[int] = field(default_factory=list)
    findings: dict[str, ImageFindings] = field(default_factory=dict)
    last_fingerprint: str | None = None
    earlier: dict[int, Nodule] = field(default_factory=dict)
    folded_before: set[int] = field(default_factory=set)
    """Image ids."""


@cache
def due_studies(scope: Scope = None) -> Select[int]:
    # Spelled as in the index, or SQLite would not use it.
    closed = text("due_at IS NOT NULL AND NOT analysing"), studies.c.due_at <= Now()
    due = select(studies.c.id).where(*closed, ~in_transfer(), within(scope, studies.c.id))
    return due.order_by(studies.c.priority, studies.c.due_at)


@cache
def _lock_due(scope: Scope) -> Executable:
    query = due_studies(scope).add_columns(*studies.c["revision", "bundle_id", "system", "age_years"])
    return query.limit(STUDIES_PER_AGGREGATION).with_for_update(key_share=True, skip_locked=True)


def fold_due_studies(
    connection: Connection,
    bundle_id: str,
    system: System | None,
    scope: Scope = None,
    prevalence: float = DEFAULT_PREVALENCE,
) -> int:
    """Returns how many studies were due. `bundle_id` is only for a study that has no findings to pin one."""
    prefer_indexes(connection)
    due = [
        _Study(study_id, revision, pinned or bundle_id, System(own) if own else system, age_years, prevalence)
        for study_id, revision, pinned, own, age_years in connection.execute(_lock_due(scope))
    ]
    if due:
        _fold_or_fail(connection, due)
        study_ids = [study.id for study in due]
        mark_current(connection, study_ids)
        release(connection, study_ids)
    return len(due)


def _fold_or_fail(connection: Connection, due: Sequence[_Study]) -> None:
    """A study that cannot be folded fails alone, or it would be first in line for ever."""

    def carry() -> None:
        carry_reviews(connection, {study.id: study.system for study in due if study.revision})

    def fold() -> None:
        write_revisions(connection, _revise(connection, due))
        carry()

    if (error := _attempt(connection, fold)) is None:
        return
    if len(due) > 1:
        for study in due:
            _fold_or_fail(connection, [study])
        return
    (study,) = due
    log.error("fold_failed", study=study.id, exc_info=error)
    write_revisions(connection, [Revision(study.id, study.revision + 1, study.bundle_id, FOLD_FAILED)])
    if error := _attempt(connection, carry):
        log.error("carry_failed", study=study.id, exc_info=error)
        note_not_carried(connection, study.id, FOLD_FAILED)


def _attempt(connection: Connection, work: Callable[[], None]) -> Exception | None:
    """Run it in a savepoint, and return what it raised. An outage is no study's fault, and goes on up."""
    try:
        with connection.begin_nested():
            work()
    except Exception as error:
        if isinstance(error, OperationalError) or connection.invalidated:
            raise
        return error
    return None


def _revise(connection: Connection, due: Sequence[_Study]) -> list[Revision]:
    evidence = {study.id: _Evidence() for study in due}
    _load_findings(connection, {study.id: study.bundle_id for study in due}, evidence)
    _load_history(connection, [study.id for study in due if study.revision], evidence)
    query = select(bundles.c.id, bundles.c.labels).where(bundles.c.id.in_({study.bundle_id for study in due}))
    scales = {row.id: row.labels for row in connection.execute(query)}
    revised = (_next_revision(study, evidence[study.id], scales[study.bundle_id]) for study in due)
    return [revision for revision in revised if revision]


def _next_revision(study: _Study, evidence: _Evidence, labels: LabelScale) -> Revision | None:
    """None if the last revision was folded from the same, or all that has come since is not ultrasound.

    A router forwards what readers add to a study, such as their report, which must not undo a signature.
    """
    from pipeline.study.aggregate import aggregate_study

    by_id = dict(zip(evidence.image_ids, evidence.findings.values(), strict=True))
    telling = {
        image_id: each
        for image_id, each in by_id.items()
        if each.reason is not Reason.NOT_ULTRASOUND or image_id in evidence.folded_before
    }
    if evidence.last_fingerprint in _fingerprints(study, labels, telling):
        return None
    result = aggregate_study(
        evidence.findings, labels, system=study.system, age_years=study.age_years, prevalence=study.prevalence
    )
    return Revision(
        study.id,
        study.revision + 1,
        study.bundle_id,
        result,
        fingerprint=_fingerprints(study, labels, by_id)[0],
        image_ids=evidence.image_ids,
        images_analysed=sum(each.outcome is Outcome.ANALYSED for each in by_id.values()),
        nodule_numbers=number_nodules(result.nodules, evidence.earlier),
    )


def _fingerprints(study: _Study, labels: LabelScale, by_image_id: dict[int, ImageFindings]) -> list[str]:
    """Hash what the fold is given; then also as schema 0007 did, so that an upgrade reopens no study."""
    outcomes = sorted((image_id, str(each.outcome)) for image_id, each in by_image_id.items())
    prevalence = labels.prevalence and study.prevalence
    forms = (
        (study.bundle_id, str(study.system or System.ACR), study.age_years, outcomes, prevalence),
        (study.bundle_id, str(study.system or labels.system), study.age_years, outcomes),
    )
    return [hashlib.sha256(repr(given).encode()).hexdigest() for given in forms]


def _load_findings(
    connection: Connection, bundle_ids: dict[int, str], evidence: dict[int, _Evidence]
) -> None:
    rows = connection.execute(
        select(images.c.study_id, images.c.id, images.c.sop_uid, findings.c.bundle_id, findings.c.document)
        .join(findings)
        .where(images.c.study_id.in_(bundle_ids), images.c.state == ImageState.ACCEPTED)
    )
    for study_id, image_id, sop_uid, bundle_id, document in rows:
        if bundle_id == bundle_ids[study_id]:
            evidence[study_id].image_ids.append(image_id)
            evidence[study_id].findings[sop_uid] = document


def _load_history(connection: Connection, study_ids: Sequence[int], evidence: dict[int, _Evidence]) -> None:
    if not study_ids:
        return
    rows = connection.execute(
        select(revisions.c.study_id, revisions.c.fingerprint, nodules.c.number, nodules.c.document)
        .outerjoin(nodules)
        .where(revisions.c.study_id.in_(study_ids))
        .order_by(revisions.c.study_id, revisions.c.number)
    )
    for study_id, fingerprint, number, nodule in rows:
        evidence[study_id].last_fingerprint = fingerprint
        if nodule:
            evidence[study_id].earlier[number] = nodule
    for study_id, number, nodule in reviewed_places(connection, study_ids):
        evidence[study_id].earlier.setdefault(number, nodule)
    listed = select(revisions.c.study_id, revision_images.c.image_id).join_from(revisions, revision_images)
    for study_id, image_id in connection.execute(listed.where(revisions.c.study_id.in_(study_ids))):
        evidence[study_id].folded_before.add(image_id)
