"""An operator's request to try again what has failed, or to give it up."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, true, update

from pipeline.core.outcomes import Outcome
from worker.common.chunks import chunks
from worker.settings.delivery import Channel
from worker.store.audit import audit_each
from worker.store.columns import Now
from worker.store.database import Database
from worker.store.states import DeliveryState, ImageState
from worker.store.studies import lock_studies, queue_images
from worker.store.tables import deliveries, findings, images, revisions, studies

STUDIES_PER_COMMIT = 500


class Retried(NamedTuple):
    images: int = 0
    results: int = 0
    """Studies whose findings could not be combined."""
    deliveries: int = 0


def retry_failures(
    database: Database, study_uids: Sequence[str], actor: str, *, analyses: bool, reports: bool
) -> Retried:
    """Queue failed analyses and deliveries again, for the named studies or, with none named, for all."""
    wanted = studies.c.study_uid.in_(study_uids) if study_uids else true()
    failed_image = exists().where(images.c.study_id == studies.c.id, _failed_findings())
    stuck = exists().where(deliveries.c.study_id == studies.c.id, _stuck_deliveries())
    kinds: list[ColumnElement[bool]] = []
    if analyses:
        kinds += [failed_image, _aggregation_failed()]
    if reports:
        kinds.append(stuck)
    found: set[int] = set()
    with database.reading() as connection:
        for kind in kinds:
            found.update(connection.scalars(select(studies.c.id).where(wanted, kind)))
    image_count = result_count = delivery_count = 0
    for chunk in chunks(sorted(found), STUDIES_PER_COMMIT):
        with database.writing() as connection:
            lock_studies(connection, studies.c.id.in_(chunk))
            if analyses:
                requeued, reopened = _analyse_again(connection, chunk)
                image_count += requeued
                result_count += reopened
            if reports:
                delivery_count += _deliver_again(connection, chunk)
            audit_each(connection, actor, "retry", {"images": analyses, "deliveries": reports}, chunk)
    return Retried(image_count, result_count, delivery_count)


def withdraw_failed_deliveries(
    connection: Connection, study_uids: Sequence[str], actor: str, channel: Channel | None = None
) -> int:
    """Give up these studies' failed deliveries, on one channel or both, and return how many there were."""
    study_ids = [study["id"] for study in lock_studies(connection, studies.c.study_uid.in_(study_uids))]
    failed = deliveries.c.study_id.in_(study_ids), deliveries.c.state == DeliveryState.FAILED
    change = update(deliveries).where(*failed).values(state=DeliveryState.WITHDRAWN)
    if channel:
        change = change.where(deliveries.c.channel == channel)
    if withdrawn := connection.scalars(change.returning(deliveries.c.study_id)).all():
        audit_each(connection, actor, "withdraw", {"deliveries": True}, set(withdrawn))
    return len(withdrawn)


def _failed_findings() -> ColumnElement[bool]:
    return (
        (findings.c.image_id == images.c.id)
        & (findings.c.bundle_id == studies.c.bundle_id)
        & (findings.c.outcome == Outcome.FAILED)
        & (images.c.state == ImageState.ACCEPTED)
    )


def _aggregation_failed() -> ColumnElement[bool]:
    newest = (revisions.c.study_id == studies.c.id) & (revisions.c.number == studies.c.revision)
    return exists().where(newest, revisions.c.fingerprint == "")


def _stuck_deliveries() -> ColumnElement[bool]:
    """Return the condition for deliveries that have failed, or are waiting after a failure."""
    waiting = (deliveries.c.state == DeliveryState.WAITING) & deliveries.c.lease_token.is_(None)
    return (deliveries.c.state == DeliveryState.FAILED) | (waiting & (deliveries.c.failures > 0))


def _analyse_again(connection: Connection, study_ids: Collection[int]) -> tuple[int, int]:
    """Requeue failed images and results, and count each. An image that fails again makes no new revision."""
    ours = studies.c.id.in_(study_ids)
    query = select(images.c.id, studies.c.id, studies.c.bundle_id).where(
        ours, images.c.study_id == studies.c.id, _failed_findings()
    )
    failed = connection.execute(query).all()
    for image_id, _, bundle_id in failed:
        connection.execute(
            delete(findings).where(findings.c.image_id == image_id, findings.c.bundle_id == bundle_id)
        )
    without_result = connection.scalars(select(studies.c.id).where(ours, _aggregation_failed())).all()
    reopened = {*without_result, *(study_id for _, study_id, _ in failed)}
    due = func.coalesce(studies.c.due_at, Now())
    connection.execute(update(studies).where(studies.c.id.in_(reopened)).values(due_at=due))
    queue_images(connection, reopened)
    return len(failed), len(without_result)


def _deliver_again(connection: Connection, study_ids: Collection[int]) -> int:
    change = update(deliveries).where(deliveries.c.study_id.in_(study_ids), _stuck_deliveries())
    fresh = {"state": DeliveryState.WAITING, "failures": 0, "next_attempt_at": Now()}
    return connection.execute(change.values(fresh)).rowcount
