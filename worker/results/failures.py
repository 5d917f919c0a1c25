"""Failed analyses and deliveries by study, for an operator to retry or dismiss."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    Subquery,
    and_,
    case,
    exists,
    false,
    func,
    literal,
    select,
    true,
    union_all,
)

from pipeline.core.outcomes import Outcome
from pipeline.study.result import Status
from worker.results.file_names import FILE_NAME
from worker.store.conditions import newest_revision
from worker.store.states import DeliveryState, ImageState
from worker.store.tables import audit_events, deliveries, findings, images, jobs, revisions, studies
from worker.store.tables.upkeep import dismissals

STUDIES_LISTED = 25
NOT_COMBINED = "not_combined"
"""The cause of a study whose findings could not be combined into a result."""
_IDENTITY = "id", "study_uid", "patient_name", "patient_id", "patient_issuer", "accession", "study_date"


class FailureKind(StrEnum):
    """What failed: the analysis of images, or the delivery of reports."""

    IMAGES = "images"
    DELIVERIES = "deliveries"


class FailureCause(NamedTuple):
    """The images or reports of one study that failed in one way."""

    cause: str
    detail: str | None
    retrying: bool
    failures: int
    channel: str
    """Of reports: where they were to go."""


class FailedStudy(NamedTuple):
    """A study and the causes of its failures."""

    study: Row[*tuple[Any, ...]]
    """Its identity, `failed_at` of its newest failure, and `retried_at` of an operator's last retry."""
    causes: list[FailureCause]


class Failures(NamedTuple):
    """The newest studies that have failures, and the count of all of them."""

    listed: list[FailedStudy]
    total: int


def read_failures(connection: Connection, kind: FailureKind, *, dismissed: bool = False) -> Failures:
    """Return the studies with failures of this kind that have, or have not, been dismissed."""
    failures = _failures(kind)
    failed = _failed_studies(kind, dismissed).subquery()
    retried_at = select(func.max(audit_events.c.created_at)).where(_retry_of(studies.c.id, kind))
    query = select(
        *studies.c[_IDENTITY], FILE_NAME, failed.c.failed_at, retried_at.scalar_subquery().label("retried_at")
    )
    query = query.join_from(failed, studies, studies.c.id == failed.c.study_id)
    rows = connection.execute(
        query.order_by(failed.c.failed_at.desc(), studies.c.id).limit(STUDIES_LISTED)
    ).all()

    alike = failures.c["study_id", "cause", "retrying", "channel"]
    counts = select(*alike, func.min(failures.c.detail).label("detail"), func.count().label("failures"))
    counts = counts.where(failures.c.study_id.in_([row.id for row in rows])).group_by(*alike).order_by(*alike)
    causes = defaultdict(list)
    for row in connection.execute(counts):
        causes[row.study_id].append(
            FailureCause(row.cause, row.detail, row.retrying, row.failures, row.channel)
        )
    total = connection.execute(select(func.count()).select_from(failed)).scalar_one()
    return Failures([FailedStudy(row, causes[row.id]) for row in rows], total)


def failed_study_uids(connection: Connection, kind: FailureKind) -> Sequence[str]:
    """Return every study with a failure of this kind that has not been dismissed."""
    failed = _failed_studies(kind, dismissed=False).subquery()
    return connection.scalars(
        select(studies.c.study_uid).join(failed, studies.c.id == failed.c.study_id)
    ).all()


def _failed_studies(kind: FailureKind, dismissed: bool) -> Select[int, datetime]:
    failures = _failures(kind)
    newest = (
        select(failures.c.study_id, func.max(failures.c.at).label("failed_at"))
        .group_by(failures.c.study_id)
        .subquery()
    )
    covered = exists().where(
        dismissals.c.study_id == newest.c.study_id,
        dismissals.c.kind == kind,
        dismissals.c.up_to >= newest.c.failed_at,
    )
    return select(newest.c.study_id, newest.c.failed_at).where(covered if dismissed else ~covered)


def _failures(kind: FailureKind) -> Subquery:
    """One row for each failure: `study_id`, `cause`, `detail`, `retrying`, `at` and `channel`."""
    return _failed_images() if kind is FailureKind.IMAGES else _failed_deliveries()


def _failed_images() -> Subquery:
    current = findings.c.bundle_id == studies.c.bundle_id, images.c.state == ImageState.ACCEPTED
    failed = (
        select(
            images.c.study_id,
            findings.c.reason.label("cause"),
            findings.c.detail,
            false().label("retrying"),
            findings.c.created_at.label("at"),
        )
        .select_from(findings.join(images).join(studies))
        .where(findings.c.outcome == Outcome.FAILED, *current)
    )
    not_combined = (
        select(studies.c.id, literal(NOT_COMBINED), literal(""), false(), revisions.c.created_at)
        .join_from(studies, revisions, newest_revision())
        .where(studies.c.status == Status.FAILED, revisions.c.fingerprint == "")
    )
    # A retry deletes the failed findings, so only its audit event tells that these images had failed.
    retried = exists().where(
        _retry_of(jobs.c.study_id, FailureKind.IMAGES), audit_events.c.created_at >= jobs.c.queued_at
    )
    queued_again = select(jobs.c.study_id, literal(""), literal(""), true(), jobs.c.queued_at).where(retried)
    every = union_all(failed, not_combined, queued_again).subquery()
    return select(every, literal("").label("channel")).subquery()


def _failed_deliveries() -> Subquery:
    waiting = deliveries.c.state == DeliveryState.WAITING
    what = case(
        (deliveries.c.rejection.is_not(None), "rejection note"),
        (deliveries.c.review_id.is_not(None), "signed report"),
        else_="preliminary report",
    )
    refusal = case((deliveries.c.refusal != "", ": " + deliveries.c.refusal), else_="")
    return (
        select(
            deliveries.c.study_id,
            what.label("cause"),
            (deliveries.c.last_error + refusal).label("detail"),
            waiting.label("retrying"),
            deliveries.c.created_at.label("at"),
            deliveries.c.channel,
        )
        .where(waiting | (deliveries.c.state == DeliveryState.FAILED), deliveries.c.last_error.is_not(None))
        .subquery()
    )


def _retry_of(study_id: ColumnElement[int], kind: FailureKind) -> ColumnElement[bool]:
    event = audit_events.c
    return and_(event.study_id == study_id, event.action == "retry", event.content[kind.value].as_boolean())
