"""The sample of studies for blinded reads, and the record of who has been shown which results.

A read is blinded only if it creates the first record that its reader has been shown the study.
"""

import unicodedata
from collections.abc import Collection, Iterable
from random import SystemRandom

from sqlalchemy import ColumnElement, Connection, exists, insert, literal, select

from pipeline.core.outcomes import Outcome, Reason
from worker.common.errors import UnknownStudyError
from worker.review.loading import has_study_uid
from worker.store.columns import Now
from worker.store.conditions import file_removed
from worker.store.database import insert_if_absent
from worker.store.states import ImageState
from worker.store.tables import deliveries, delivery_objects, findings, images, studies
from worker.store.tables.review import blinded_sample, showings

ALREADY_SHOWN = "You have been shown this study's result, so your read of it cannot be blinded."
SENT_TO_PACS = "A report of this study has gone to the PACS, so no read of it can be shown to be blinded."
PRUNED = "Only some of the images are still kept, and they were chosen by the model's result."
NOT_READY = "The study is held, or its images are still arriving or being analysed."
NO_IMAGE = "The study has no ultrasound image that can be shown, so there is nothing to read."


def draw_blinded_sample(connection: Connection, study_ids: Iterable[int], share: float) -> None:
    """Draw each new study for blinded reads with the probability `share`."""
    if drawn := [{"study_id": study_id} for study_id in study_ids if SystemRandom().random() < share]:
        connection.execute(insert(blinded_sample), drawn)


def record_shown(connection: Connection, study_ids: Collection[int], reader: str) -> list[int]:
    """Record that the reader is shown these studies' results, and return those not shown before.

    Commit it before the reader gets anything of the results.
    """
    rows = select(studies.c.id, literal(_normalise_name(reader)), Now()).where(studies.c.id.in_(study_ids))
    # Insert in order of id, or two requests of the same reader could deadlock.
    statement = insert_if_absent(connection, showings).from_select(
        ["study_id", "reader", "shown_at"], rows.order_by(studies.c.id)
    )
    return list(connection.scalars(statement.returning(showings.c.study_id)))


def hidden_from(reader: str) -> ColumnElement[bool]:
    """Match the rows of `studies` that wait for this reader's blinded read, whose results must not show."""
    readable = ~_shown_to(reader), ~_sent_to_pacs(), ~_pruned(), ~_ready() | _viewable()
    waiting = select(blinded_sample).join(studies).where(*readable).subquery()
    # It reads only the id of the outer row, so the worklist can still filter within its index.
    return exists().where(waiting.c.study_id == studies.c.id).correlate(studies)


def hidden_among(connection: Connection, study_ids: Collection[int], reader: str) -> set[int]:
    """Return those of the studies whose results are hidden from this reader."""
    return set(
        connection.scalars(select(studies.c.id).where(studies.c.id.in_(study_ids), hidden_from(reader)))
    )


def blind_read_obstacle(connection: Connection, study_uid: str, reader: str) -> str | None:
    """Return why this reader cannot submit a blinded read of the study now, or None."""
    obstacles = {
        ALREADY_SHOWN: _shown_to(reader),
        SENT_TO_PACS: _sent_to_pacs(),
        PRUNED: _pruned(),
        NOT_READY: ~_ready(),
        NO_IMAGE: ~_viewable(),
    }
    query = select(*obstacles.values()).select_from(studies).where(has_study_uid(study_uid))
    if (row := connection.execute(query).one_or_none()) is None:
        raise UnknownStudyError("There is no study with that UID.")
    return next((message for message, applies in zip(obstacles, row, strict=True) if applies), None)


def _normalise_name(reader: str) -> str:
    """Normalise a reader's name, so that letter case does not matter."""
    return unicodedata.normalize("NFKC", reader).casefold()


def _ready() -> ColumnElement[bool]:
    return ~studies.c.held & studies.c.due_at.is_(None)


def _shown_to(reader: str) -> ColumnElement[bool]:
    """Match the studies whose result this reader has been shown.

    Rows from before schema 0008 hold the name as it was typed, and cannot be changed.
    """
    names = showings.c.reader.in_([_normalise_name(reader), reader])
    return exists().where(showings.c.study_id == studies.c.id, names).correlate(studies)


def _viewable() -> ColumnElement[bool]:
    """Match the studies with a viewable image. Skipped images count: the reader may disagree."""
    no_picture = Reason.NOT_DICOM, Reason.NOT_ULTRASOUND, Reason.OWN_RESULT, Reason.MEASUREMENT_REPORT
    picture = findings.c.reason.not_in(no_picture)
    decoded = (findings.c.outcome == Outcome.ANALYSED) | ((findings.c.outcome == Outcome.SKIPPED) & picture)
    accepted = images.c.study_id == studies.c.id, images.c.state == ImageState.ACCEPTED
    return exists().where(*accepted, findings.c.image_id == images.c.id, decoded).correlate(studies)


def _pruned() -> ColumnElement[bool]:
    return exists().where(images.c.study_id == studies.c.id, file_removed()).correlate(studies)


def _sent_to_pacs() -> ColumnElement[bool]:
    """Match the studies with a rendered report, which may have reached the PACS without a reply."""
    made = delivery_objects.c.delivery_id == deliveries.c.id
    return exists().where(deliveries.c.study_id == studies.c.id, made).correlate(studies)
