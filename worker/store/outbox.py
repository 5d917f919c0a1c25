"""Decides which reports are sent, and queues them in the transaction that makes or signs them."""

import uuid
from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, exists, func, insert, or_, select

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.outcomes import Reason
from worker.settings.delivery import Channel, DeliveryMode
from worker.store.conditions import made_by_reprocessing, newest_revision
from worker.store.restores import predates_restore
from worker.store.states import DeliveryState, ImageState
from worker.store.tables import (
    bundles,
    deliveries,
    destination,
    findings,
    images,
    revisions,
    studies,
)
from worker.store.tables.review import reviewed_revisions

MISROUTED = (Reason.NOT_ULTRASOUND, Reason.OTHER_EXAMINATION)


def goes_unsigned(channel: Channel) -> ColumnElement[bool]:
    """Match the rows of `revisions` that may be sent as preliminary reports."""
    mode = select(destination.c.mode).where(destination.c.channel == channel).scalar_subquery()
    status = select(bundles.c.status).where(bundles.c.id == revisions.c.bundle_id).scalar_subquery()
    allowed = or_(
        func.coalesce(mode, "") == DeliveryMode.ALL, mode.is_(None) & (status == BundleStatus.VALIDATED)
    )
    return allowed & ~predates_restore()


def _expects_a_report() -> ColumnElement[bool]:
    """Match the rows of `studies` that get a report. A forwarded CT or obstetric scan gets none."""
    may_be_thyroid = exists().where(
        images.c.study_id == studies.c.id,
        images.c.state == ImageState.ACCEPTED,
        findings.c.image_id == images.c.id,
        func.coalesce(findings.c.reason, "").not_in(MISROUTED),
    )
    earlier = deliveries.alias()
    return may_be_thyroid | exists().where(earlier.c.study_id == studies.c.id, earlier.c.filed_as.is_(None))


def release(connection: Connection, study_ids: Collection[int]) -> None:
    """Queue the report of each study's newest revision, if one is due. The studies must be locked."""
    for channel in connection.scalars(select(destination.c.channel).order_by(destination.c.id)).all():
        _release_to(connection, Channel(channel), study_ids)


def _release_to(connection: Connection, channel: Channel, study_ids: Collection[int]) -> None:
    # A preliminary report must never replace one that a clinician has signed.
    never_signed = reviewed_revisions.c.last_signature_id.is_(None)
    # A screenshot belongs to no study in any PACS.
    from_dicom = exists().where(
        images.c.study_id == studies.c.id, images.c.state == ImageState.ACCEPTED, images.c.sop_class_uid != ""
    )
    newest = (
        select(
            revisions.c.study_id,
            revisions.c.id.label("revision_id"),
            reviewed_revisions.c.signature_id.label("review_id"),
            studies.c.priority,
            (goes_unsigned(channel) & never_signed & ~made_by_reprocessing() & _expects_a_report()).label(
                "goes_unsigned"
            ),
        )
        .select_from(revisions)
        .join(studies, newest_revision())
        .outerjoin(reviewed_revisions, reviewed_revisions.c.revision_id == revisions.c.id)
        .where(studies.c.id.in_(study_ids), studies.c.deliverable, from_dicom)
        .subquery()
    )
    released = exists().where(
        deliveries.c.revision_id == newest.c.revision_id,
        deliveries.c.review_id.is_not_distinct_from(newest.c.review_id),
        deliveries.c.rejection.is_(None),
        deliveries.c.channel == channel,
    )
    due = select(*newest.c["study_id", "revision_id", "review_id", "priority"]).where(
        newest.c.review_id.is_not(None) | newest.c.goes_unsigned, ~released
    )
    rows = [
        {**row, "channel": channel, "report_uid": f"2.25.{uuid.uuid4().int}", "state": DeliveryState.WAITING}
        for row in connection.execute(due).mappings()
    ]
    if rows:
        connection.execute(insert(deliveries), rows)
