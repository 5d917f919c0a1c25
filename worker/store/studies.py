"""Changes to studies that intake, jobs and operators share. Each needs the study's row locked."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    RowMapping,
    Select,
    bindparam,
    delete,
    exists,
    false,
    func,
    insert,
    select,
    update,
)

from worker.store.columns import Now
from worker.store.patients import LAST_PLACEHOLDER_DAY, is_placeholder
from worker.store.states import ImageState, Priority
from worker.store.tables import findings, images, jobs, studies

# Every batch runs this, and building a statement costs more than running it.
_A_JOB = select(jobs.c.image_id).where(jobs.c.study_id == studies.c.id).limit(1).scalar_subquery()
_UPDATE_ANALYSING = (
    update(studies)
    .where(studies.c.id.in_(bindparam("ids", expanding=True)))
    .values(analysing=_A_JOB.is_not(None))
)


def select_for_update(which: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """Select and lock studies, in id order. Lock them before any job, so that nothing deadlocks."""
    return select(studies).where(which).order_by(studies.c.id).with_for_update(key_share=True)


def lock_studies(connection: Connection, which: ColumnElement[Any]) -> Sequence[RowMapping]:
    """Lock the matching studies until the transaction ends, and return their rows."""
    return connection.execute(select_for_update(which)).mappings().all()


def other_studies_of_patient(connection: Connection, study_id: int) -> Select[int]:
    """Select the ids of the studies that have this one's issuer and id, and no other birth date.

    A placeholder such as `--` is many people's id, so it matches none.
    """
    study = studies.c
    query = select(study.patient_id, study.patient_issuer, study.birth_date).where(study.id == study_id)
    own = connection.execute(query).first()
    if own is None or is_placeholder(own.patient_id):
        return select(study.id).where(false())
    alike = [study.patient_id == own.patient_id, study.patient_issuer == own.patient_issuer]
    if own.birth_date and own.birth_date > LAST_PLACEHOLDER_DAY:
        unknown = study.birth_date.is_(None) | (study.birth_date <= LAST_PLACEHOLDER_DAY)
        alike.append(unknown | (study.birth_date == own.birth_date))
    return select(study.id).where(study.id != study_id, *alike)


def close_studies(connection: Connection, which: ColumnElement[bool]) -> None:
    """End the studies' quiet periods now."""
    still_open = which & (studies.c.due_at > Now())
    lock_studies(connection, still_open)
    connection.execute(update(studies).where(still_open).values(due_at=Now()))


def raise_priority(connection: Connection, locked: Iterable[Mapping[Any, Any]], priority: Priority) -> None:
    """Raise the priority of locked studies and their jobs. It is never lowered."""
    if raised := [study["id"] for study in locked if study["priority"] > priority.rank]:
        connection.execute(update(studies).where(studies.c.id.in_(raised)).values(priority=priority.rank))
        connection.execute(update(jobs).where(jobs.c.study_id.in_(raised)).values(priority=priority.rank))


def queue_images(connection: Connection, study_ids: Collection[int]) -> None:
    """Give a job to each accepted image that lacks findings from its study's bundle, and to no other."""
    accepted = images.c.state == ImageState.ACCEPTED
    state_of_job = select(images.c.state).where(images.c.id == jobs.c.image_id).scalar_subquery()
    connection.execute(
        delete(jobs).where(jobs.c.study_id.in_(study_ids), state_of_job != ImageState.ACCEPTED)
    )
    analysed = exists().where(findings.c.image_id == images.c.id, findings.c.bundle_id == studies.c.bundle_id)
    queued = exists().where(jobs.c.image_id == images.c.id, jobs.c.study_id.in_(study_ids))
    unanalysed = (
        select(images.c.id, images.c.study_id, studies.c.priority)
        .join(studies)
        .where(images.c.study_id.in_(study_ids), studies.c.id.in_(study_ids), accepted, ~analysed, ~queued)
    )
    connection.execute(insert(jobs).from_select(["image_id", "study_id", "priority"], unanalysed))
    update_analysing(connection, study_ids)


def update_held(connection: Connection, study_ids: Collection[int]) -> None:
    """Set each study's `held` flag: true if any of its images is held."""
    held = exists().where(images.c.study_id == studies.c.id, images.c.state == ImageState.HELD)
    connection.execute(update(studies).where(studies.c.id.in_(study_ids)).values(held=held))


def update_analysing(connection: Connection, study_ids: Collection[int]) -> None:
    """Set each study's `analysing` flag: true while it has a job."""
    connection.execute(_UPDATE_ANALYSING, {"ids": list(study_ids)})


def move_to_bundle(connection: Connection, study_ids: Collection[int], bundle_id: str) -> None:
    """Queue whole studies for another bundle. Their old jobs are deleted, so late results are dropped."""
    connection.execute(delete(jobs).where(jobs.c.study_id.in_(study_ids)))
    connection.execute(
        update(studies)
        .where(studies.c.id.in_(study_ids))
        .values(bundle_id=bundle_id, due_at=func.coalesce(studies.c.due_at, Now()))
    )
    queue_images(connection, study_ids)
