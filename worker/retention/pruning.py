"""Prunes finished studies to the image files that their results show. Rows are never deleted."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from sqlalchemy import ColumnElement, Connection, Select, delete, exists, func, insert, or_, select

from pipeline.core.outcomes import Outcome, Reason
from pipeline.study.result import Status
from worker.retention.removals import (
    DAY_SECONDS,
    RemovalCause,
    execute_removals,
    order_removal,
    require_site_spool,
)
from worker.review.retained_images import reviewed_sop_uids
from worker.settings import Settings
from worker.store.columns import Now
from worker.store.conditions import in_transfer
from worker.store.database import Database
from worker.store.spool import Spool
from worker.store.states import DeliveryState, ImageState, ReviewStage
from worker.store.studies import lock_studies
from worker.store.tables import (
    deliveries,
    findings,
    images,
    nodules,
    possible_findings,
    reviews,
    revisions,
    studies,
)
from worker.store.tables.upkeep import thinnings

STUDIES_PER_COMMIT = 8

_FINDINGS = (findings.c.image_id == images.c.id) & (findings.c.bundle_id == studies.c.bundle_id)


def prune_by_age(settings: Settings, database: Database, spool: Spool, stopping: Callable[[], bool]) -> int:
    """Prune the finished studies that are older than the retention period. Return the files removed."""
    if settings.retention_days is None:
        return 0
    return _prune(database, spool, prunable(settings) & idle_for(settings.retention_days), stopping)


def prune_for_space(
    settings: Settings, database: Database, spool: Spool, stopping: Callable[[], bool]
) -> int:
    """Prune finished studies, oldest first, until enough space is free. Return the files removed."""
    if (wanted := settings.retention_free_mb) is None or settings.spool_url:
        return 0
    return _prune(database, spool, prunable(settings), lambda: stopping() or spool.free_megabytes() >= wanted)


def prunable(settings: Settings) -> ColumnElement[bool]:
    """Match the rows of `studies` that are finished and not yet pruned.

    A study is finished when it waits for no sender, worker, operator, reader or PACS.
    """
    read = studies.c.review_stage == ReviewStage.SIGNED
    read |= studies.c.is_prior & (studies.c.status != Status.FAILED)
    if settings.retention_unsigned:
        # One that has failed has no key images yet, and `retry` may give it some.
        read |= (studies.c.review_stage == ReviewStage.UNREAD) & (studies.c.status != Status.FAILED)
    has_ultrasound = exists().where(images.c.study_id == studies.c.id, _FINDINGS, _is_ultrasound())
    unsent = deliveries.c.state.in_([DeliveryState.WAITING, DeliveryState.FAILED])
    return (
        studies.c.due_at.is_(None)
        & ~studies.c.held
        & (read | ~has_ultrasound)
        & ~exists().where(thinnings.c.study_id == studies.c.id, thinnings.c.revision == studies.c.revision)
        & ~exists().where(deliveries.c.study_id == studies.c.id, unsent)
        & ~in_transfer()
    )


def idle_for(days: float) -> ColumnElement[bool]:
    """Match the rows of `studies` that have had no image, revision or review for this many days."""
    then = Now(-days * DAY_SECONDS)
    its_revision = revisions.c.study_id == studies.c.id
    recent = (
        exists().where(images.c.study_id == studies.c.id, images.c.received_at > then),
        exists().where(its_revision, revisions.c.created_at > then),
        exists().where(its_revision, reviews.c.revision_id == revisions.c.id, reviews.c.created_at > then),
        exists().where(thinnings.c.study_id == studies.c.id, thinnings.c.changed_at > then),
    )
    return (studies.c.received_at <= then) & ~or_(*recent)


def _is_ultrasound() -> ColumnElement[bool]:
    return func.coalesce(findings.c.reason, "") != Reason.NOT_ULTRASOUND


def _prune(database: Database, spool: Spool, which: ColumnElement[bool], enough: Callable[[], bool]) -> int:
    removed, last = 0, 0
    while not enough():
        with database.reading() as connection:
            found = connection.scalars(_ids(which & (studies.c.id > last)).limit(STUDIES_PER_COMMIT)).all()
        if not found:
            break
        if not last:
            require_site_spool(database, spool)
        with database.writing() as connection:
            lock_studies(connection, studies.c.id.in_(found))
            # Check again under the lock, in a statement that sees what the previous holder committed.
            if study_ids := connection.scalars(_ids(which & studies.c.id.in_(found))).all():
                _order_pruning(connection, study_ids)
        removed += execute_removals(database, spool)
        last = found[-1]
    return removed


def _ids(which: ColumnElement[bool]) -> Select[int]:
    return select(studies.c.id).where(which).order_by(studies.c.id)


def _order_pruning(connection: Connection, study_ids: Collection[int]) -> None:
    order_removal(connection, set(_removable_files(connection, study_ids)), RemovalCause.RETENTION)
    connection.execute(delete(thinnings).where(thinnings.c.study_id.in_(study_ids)))
    reached = select(studies.c.id, studies.c.revision).where(studies.c.id.in_(study_ids))
    connection.execute(insert(thinnings).from_select(["study_id", "revision"], reached))


def _removable_files(connection: Connection, study_ids: Collection[int]) -> Iterator[str]:
    """Yield the digests that may be removed.

    A failed image is kept for `retry`. So are a measurement report, and a file that another study has too.
    """
    shown, twin = _retained_sop_uids(connection, study_ids), images.alias()
    shared = exists().where(twin.c.digest == images.c.digest, twin.c.study_id != images.c.study_id)
    query = (
        select(*images.c["study_id", "sop_uid", "digest", "state"], *findings.c["outcome", "reason"])
        .add_columns(_is_ultrasound().label("ultrasound"), shared.label("shared"))
        .join_from(images, studies)
        .outerjoin(findings, _FINDINGS)
        .where(images.c.study_id.in_(study_ids))
        .order_by(findings.c.outcome != Outcome.ANALYSED, images.c.id)
    )
    rows = connection.execute(query).all()
    for row in rows:
        if not shown[row.study_id] and row.state == ImageState.ACCEPTED and row.ultrasound:
            shown[row.study_id].add(row.sop_uid)  # An amended report is filed by an image's header.
    for row in rows:
        needed = row.outcome == Outcome.FAILED or row.reason == Reason.MEASUREMENT_REPORT
        if not (row.sop_uid in shown[row.study_id] or row.shared or needed):
            yield row.digest


def _retained_sop_uids(connection: Connection, study_ids: Collection[int]) -> dict[int, set[str]]:
    """Return the SOP Instance UIDs of every revision's key images, and of all that readers drew on."""
    shown = defaultdict(set, reviewed_sop_uids(connection, study_ids))
    for table in (nodules, possible_findings):
        keys = select(revisions.c.study_id, table.c.key_sop_uid).join_from(revisions, table)
        keys = keys.where(revisions.c.study_id.in_(study_ids), table.c.key_sop_uid != "")
        for study_id, sop_uid in connection.execute(keys):
            shown[study_id].add(sop_uid)
    return shown
