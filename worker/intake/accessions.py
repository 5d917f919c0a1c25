"""Detects one accession number under two patients, as when a PACS moves a study and gives it new UIDs."""

import structlog
from sqlalchemy import ColumnElement, Connection, bindparam, exists, select, update

from worker.store.patients import Record, is_placeholder, may_be_another_person
from worker.store.states import Alert, ConflictReason, ImageState
from worker.store.tables import images, studies

MAX_STUDIES_COMPARED = 16

log = structlog.get_logger()


def has_images() -> ColumnElement[bool]:
    """Match the rows of `studies` that have an accepted image."""
    return exists().where(images.c.study_id == studies.c.id, images.c.state == ImageState.ACCEPTED)


# Numbers are reused over the years and between sites, so only those of one day count.
_SAME_ORDER = (
    studies.c.accession == bindparam("number"),
    studies.c.study_date.is_not_distinct_from(bindparam("day", type_=studies.c.study_date.type)),
)
_OTHERS = (
    select(studies)
    .where(*_SAME_ORDER, studies.c.id != bindparam("own"), has_images())
    .limit(MAX_STUDIES_COMPARED)
)


def flag_shared_accession(connection: Connection, study: Record) -> bool:
    """Return whether other patients have a locked study's accession number, and if so flag every study."""
    if is_placeholder(study["accession"]):
        return False
    order = {"number": study["accession"], "day": study["study_date"], "own": study["id"]}
    others = connection.execute(_OTHERS, order).mappings().all()
    if not (other_patients := [other["id"] for other in others if may_be_another_person(other, study)]):
        return False
    _set_alert(
        connection,
        studies.c.id.in_([study["id"], *other_patients]) & studies.c.alert.is_(None),
        Alert.ACCESSION_CONFLICT,
    )
    log.warning("accession_conflict", study=study["id"], others=other_patients)
    return True


def hold_for_accession(connection: Connection, study_id: int) -> int:
    """Hold a locked study's images, and return how many they are."""
    change = update(images).where(images.c.study_id == study_id, images.c.state == ImageState.ACCEPTED)
    return connection.execute(
        change.values(state=ImageState.HELD, objection=ConflictReason.OTHER_ORDER)
    ).rowcount


def clear_accession_alerts(connection: Connection, study: Record) -> None:
    """Clear the flags once a study that was held for its accession number has been set aside."""
    alike = (studies.c.accession == study["accession"]) & (studies.c.study_date == study["study_date"])
    _set_alert(connection, alike & (studies.c.alert == Alert.ACCESSION_CONFLICT), None)


def _set_alert(connection: Connection, which: ColumnElement[bool], alert: Alert | None) -> None:
    # The other studies are not locked in order, so waiting for one could deadlock.
    free = select(studies.c.id).where(which).with_for_update(key_share=True, skip_locked=True)
    connection.execute(
        update(studies).where(studies.c.id.in_(connection.scalars(free).all())).values(alert=alert)
    )
