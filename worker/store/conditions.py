"""SQL conditions that queries in several packages share."""

from sqlalchemy import ColumnElement, exists, func

from worker.store.columns import Now
from worker.store.states import ImageState
from worker.store.tables import images, revision_images, revisions, studies, transfers
from worker.store.tables.upkeep import removals, reprocessings

DICOM_UID = func.coalesce(studies.c.source_uid, studies.c.study_uid)
"""The Study Instance UID in a study's files, as a column of `studies`."""


def newest_revision() -> ColumnElement[bool]:
    """Join each row of `studies` to its newest row of `revisions`."""
    return (revisions.c.study_id == studies.c.id) & (revisions.c.number == studies.c.revision)


def in_transfer() -> ColumnElement[bool]:
    """Match the rows of `studies` for which a sender's transfer is still open."""
    return exists().where(transfers.c.study_uid == DICOM_UID, transfers.c.expires_at > Now())


def uses_unaccepted_image(revision_id: ColumnElement[int]) -> ColumnElement[bool]:
    """Match a revision that uses an image which is no longer accepted."""
    return exists().where(
        revision_images.c.revision_id == revision_id,
        images.c.id == revision_images.c.image_id,
        images.c.state != ImageState.ACCEPTED,
    )


def file_removed() -> ColumnElement[bool]:
    """Match the rows of `images` whose file retention has removed."""
    return exists().where(removals.c.digest == images.c.digest, removals.c.cause == "retention")


def made_by_reprocessing() -> ColumnElement[bool]:
    """Match the rows of `revisions` that reprocessing made, and that have no image received since."""
    newer_image = exists().where(
        revision_images.c.revision_id == revisions.c.id,
        revision_images.c.image_id > reprocessings.c.last_image_id,
    )
    since = reprocessings.c.study_id == revisions.c.study_id, reprocessings.c.revision < revisions.c.number
    return (
        exists().where(*since, ~newer_image.correlate_except(revision_images)).correlate_except(reprocessings)
    )
