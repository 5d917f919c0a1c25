"""Analyses finished studies again with another bundle, behind all other work. Nothing stored is changed."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, case, delete, exists, func, insert, select, update

from pipeline.core.errors import ThyradError
from worker.store.audit import audit_each
from worker.store.conditions import file_removed
from worker.store.database import Database
from worker.store.states import ImageState, Priority, ReviewStage
from worker.store.studies import lock_studies, move_to_bundle
from worker.store.tables import bundles, findings, images, jobs, studies, workers
from worker.store.tables.upkeep import reprocessings
from worker.store.worker_registry import alive

STUDIES_PER_COMMIT = 100
POLL_SECONDS = 0.5


class ReprocessError(ThyradError):
    """It is not clear which bundle is to be used."""


class Eligibility(StrEnum):
    """What reprocessing does with a study in the range."""

    WANTED = "wanted"
    CURRENT = "current"
    UNFINISHED = "unfinished"
    REVIEWED = "reviewed"
    PRUNED = "thinned"


@dataclass(frozen=True)
class ReprocessRequest:
    since: date
    until: date
    bundle_id: str
    actor: str
    reviewed: bool = False
    """Also studies that a reader has begun or signed."""
    send: bool = False
    """The new revisions go to the PACS as a new study's would."""

    def in_range(self) -> ColumnElement[bool]:
        """Return the condition for studies in the date range. One with no date uses its day of arrival."""
        first = datetime.combine(self.since, datetime.min.time(), UTC)
        last = datetime.combine(self.until, datetime.max.time(), UTC)
        undated = studies.c.study_date.is_(None) & studies.c.received_at.between(first, last)
        return studies.c.study_date.between(self.since, self.until) | undated

    def eligibility(self) -> ColumnElement[str]:
        analysed = exists().where(findings.c.image_id == images.c.id, findings.c.bundle_id == self.bundle_id)
        lacks_pixels = exists().where(
            images.c.study_id == studies.c.id,
            images.c.state == ImageState.ACCEPTED,
            file_removed(),
            ~analysed,
        )
        rules = [
            (studies.c.bundle_id == self.bundle_id, Eligibility.CURRENT),
            (studies.c.due_at.is_not(None) | studies.c.held, Eligibility.UNFINISHED),
            (lacks_pixels, Eligibility.PRUNED),
        ]
        if not self.reviewed:
            rules.append((studies.c.review_stage != ReviewStage.UNREAD, Eligibility.REVIEWED))
        return case(*rules, else_=Eligibility.WANTED)


def choose_bundle(connection: Connection, named: str | None, lease_seconds: float) -> str:
    """Return the bundle to reprocess with. Workers must serve it, as they take over any other's studies."""
    served = sorted(connection.scalars(select(workers.c.bundle_id).where(alive(lease_seconds)).distinct()))
    # A fleet that has scaled to nothing wakes with whichever bundle the operator has given it.
    choices = served or sorted(connection.scalars(select(bundles.c.id)))
    if named in choices or (named is None and len(served) == 1):
        return named or served[0]
    if not served:
        known = (
            f", or name the one that they will have with --bundle: {', '.join(choices)}" if choices else ""
        )
        raise ReprocessError(f"No worker is running. Start one with the bundle that you want{known}.")
    raise ReprocessError(f"The running workers serve {' and '.join(served)}. Name one with --bundle.")


def count_by_eligibility(connection: Connection, request: ReprocessRequest) -> dict[Eligibility, int]:
    classified = select(request.eligibility().label("eligibility")).where(request.in_range()).subquery()
    counts = connection.execute(
        select(classified.c.eligibility, func.count()).group_by(classified.c.eligibility)
    )
    return dict.fromkeys(Eligibility, 0) | {Eligibility(eligibility): count for eligibility, count in counts}


def reprocess(
    database: Database, request: ReprocessRequest, at_once: int, queued: Callable[[int], None]
) -> None:
    """Queue the eligible studies, at most `at_once` at a time, since a queued study cannot be signed."""
    wanted = request.in_range() & (request.eligibility() == Eligibility.WANTED)
    in_progress: list[int] = []
    last = 0
    while True:
        with database.reading() as connection:
            unfinished = select(studies.c.id).where(
                studies.c.id.in_(in_progress), studies.c.due_at.is_not(None)
            )
            in_progress = list(connection.scalars(unfinished))
            query = select(studies.c.id).where(wanted, studies.c.id > last).order_by(studies.c.id)
            following = connection.scalars(query.limit(STUDIES_PER_COMMIT)).all()
        if not following:
            return
        if not (found := following[: at_once - len(in_progress)]):
            time.sleep(POLL_SECONDS)
            continue
        with database.writing() as connection:
            lock_studies(connection, studies.c.id.in_(found))
            if study_ids := connection.scalars(query.where(studies.c.id.in_(found))).all():
                _queue(connection, study_ids, request)
        in_progress, last = [*in_progress, *study_ids], found[-1]
        queued(len(study_ids))


def _queue(connection: Connection, study_ids: Collection[int], request: ReprocessRequest) -> None:
    connection.execute(delete(reprocessings).where(reprocessings.c.study_id.in_(study_ids)))
    if not request.send:
        last_image = select(func.max(images.c.id)).where(images.c.study_id == studies.c.id).scalar_subquery()
        marks = select(studies.c.id, studies.c.revision, func.coalesce(last_image, 0))
        columns = ["study_id", "revision", "last_image_id"]
        connection.execute(
            insert(reprocessings).from_select(columns, marks.where(studies.c.id.in_(study_ids)))
        )
    move_to_bundle(connection, study_ids, request.bundle_id)
    # Only the jobs get a low priority: the study stays as urgent as it was, for its readers and its report.
    connection.execute(update(jobs).where(jobs.c.study_id.in_(study_ids)).values(priority=Priority.LOW.rank))
    content = {"bundle": request.bundle_id, "send": request.send}
    audit_each(connection, request.actor, "reprocess", content, study_ids)
