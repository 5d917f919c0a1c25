"""Deletes one patient's rows, and orders their files removed, in one transaction."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    delete,
    exists,
    func,
    select,
    tuple_,
    union,
    update,
)

from pipeline.core.errors import ThyradError
from worker.retention.prior_links import remove_links_to
from worker.retention.removals import RemovalCause, order_removal
from worker.store.audit import PATIENT_COLUMNS, audit
from worker.store.columns import Now
from worker.store.merges import all_ids_of, forget_merges, of_patients
from worker.store.patients import PatientId
from worker.store.states import ConflictReason, ImageState, ReviewStage
from worker.store.studies import lock_studies, update_held
from worker.store.summaries import NO_RESULT, summarise
from worker.store.tables import (
    audit_events,
    deliveries,
    delivery_objects,
    images,
    revision_images,
    revisions,
    studies,
    transfers,
)


class PurgeError(ThyradError):
    """A patient cannot be erased yet. Running the command again loses nothing."""


class BusyError(PurgeError):
    """Another process blocks the purge for the moment. It can be retried."""


@dataclass(frozen=True)
class Person:
    """A patient, identified by issuer and id."""

    issuer: str
    id: str
    other_ids: tuple[PatientId, ...] = ()
    """Those that merges have joined to this one."""

    @property
    def ids(self) -> list[PatientId]:
        return [PatientId(self.id, self.issuer), *self.other_ids]

    def with_merged_ids(self, connection: Connection) -> "Person":
        """Return the surviving patient, with every id that was merged into them."""
        survivor, *others = all_ids_of(connection, self.ids[0])
        return Person(survivor.patient_issuer, survivor.patient_id, tuple(others))

    def of(self, table: Table) -> ColumnElement[bool]:
        """Match the rows of a table that carry one of this patient's ids."""
        return of_patients(table, self.ids)

    def of_unused_images(self) -> ColumnElement[bool]:
        """Match the patient's rows of `images` that are held or set aside.

        An image that a study uses belongs to that study, whatever id it came with.
        """
        apart = images.c.state != ImageState.ACCEPTED, images.c.objection != ConflictReason.DUPLICATE
        return and_(self.of(images), *apart)


class PatientData(NamedTuple):
    """What the database has on a patient."""

    names: list[str]
    own_studies: list[int]
    other_studies: list[int]
    """Other patients' studies, in which this patient's images are held or set aside."""
    images: int
    sent_to: dict[str, int]
    """How many objects each destination has taken."""

    @property
    def study_ids(self) -> list[int]:
        return [*self.own_studies, *self.other_studies]


def find_patient_data(
    connection: Connection, person: Person, among: Collection[int] | None = None
) -> PatientData:
    """Find the patient's studies, images and sent objects. Without `among`, it scans all of `images`."""
    own = connection.scalars(select(studies.c.id).where(person.of(studies))).all()
    theirs = images.c.study_id.in_(own) & person.of(images) | person.of_unused_images()
    query = select(images.c.study_id, images.c.patient_name).where(theirs)
    found = connection.execute(query if among is None else query.where(images.c.study_id.in_(among))).all()
    others = sorted({row.study_id for row in found} - set(own))
    sent = (
        select(delivery_objects.c.delivered_to, func.count())
        .join_from(delivery_objects, deliveries)
        .where(_their_deliveries(person, own, others), delivery_objects.c.delivered_to.is_not(None))
        .group_by(delivery_objects.c.delivered_to)
    )
    names = sorted({row.patient_name for row in found})
    return PatientData(names, list(own), others, len(found), dict(connection.execute(sent).all()))


def other_issuers(connection: Connection, person: Person) -> list[str]:
    """Return the other issuers under which the same patient id occurs."""
    query = select(studies.c.patient_issuer).where(studies.c.patient_id == person.id, ~person.of(studies))
    return sorted(connection.scalars(query.distinct()))


def erase(connection: Connection, person: Person, study_ids: Collection[int], actor: str) -> None:
    """Delete the patient's rows in these studies, and order their files removed.

    A worker that is analysing one of the images then finds its job gone, and stores nothing.
    """
    lock_studies(connection, studies.c.id.in_(study_ids))
    holdings = find_patient_data(connection, person, study_ids)
    own = [study_id for study_id in holdings.own_studies if study_id in study_ids]
    others = holdings.other_studies
    _require_no_other_patient(connection, person, own)
    _require_no_delivery_in_progress(connection, [*own, *others])
    their_images = images.c.study_id.in_(own) | (images.c.study_id.in_(others) & person.of_unused_images())
    objects = select(delivery_objects.c.digest).join_from(delivery_objects, deliveries)
    files = union(
        select(images.c.digest).where(their_images), objects.where(_their_deliveries(person, own, others))
    )
    order_removal(connection, connection.scalars(files).all(), RemovalCause.PURGE)
    _leave_studies(connection, person, others)
    _blank_events(connection, audit_events.c.study_id.in_(own) | person.of(audit_events))
    uids = connection.scalars(select(studies.c.study_uid).where(studies.c.id.in_(own))).all()
    connection.execute(delete(transfers).where(transfers.c.study_uid.in_(uids)))
    connection.execute(delete(studies).where(studies.c.id.in_(own)))
    remove_links_to(connection, uids, actor)
    audit(connection, actor, "purge", {"studies": len(own), "images": holdings.images})


def erase_ids(connection: Connection, person: Person) -> None:
    """Erase what names the patient apart from any study: merges, and their audit events."""
    _blank_events(connection, person.of(audit_events))
    forget_merges(connection, person.ids)


def _blank_events(connection: Connection, which: ColumnElement[bool]) -> None:
    connection.execute(update(audit_events).where(which).values(content={}, **dict.fromkeys(PATIENT_COLUMNS)))


def _revisions_using(person: Person, study_ids: Collection[int]) -> ColumnElement[bool]:
    """Match the revisions that used the patient's images before `resolve` gave the study to another."""
    theirs = exists().where(
        revision_images.c.revision_id == revisions.c.id,
        revision_images.c.image_id == images.c.id,
        person.of_unused_images(),
    )
    return revisions.c.study_id.in_(study_ids) & theirs


def _their_deliveries(person: Person, own: Collection[int], others: Collection[int]) -> ColumnElement[bool]:
    using = select(revisions.c.id).where(_revisions_using(person, others))
    filed = (deliveries.c.filed_as[name].as_string() for name in ("patient_id", "patient_issuer"))
    recalled = deliveries.c.study_id.in_(others) & tuple_(*filed).in_(person.ids)
    return deliveries.c.study_id.in_(own) | deliveries.c.revision_id.in_(using) | recalled


def _require_no_other_patient(connection: Connection, person: Person, own: Collection[int]) -> None:
    not_theirs = ~person.of(images) | (images.c.objection == ConflictReason.OTHER_PATIENT)
    other_patients = images.c.study_id.in_(own), images.c.state == ImageState.HELD, not_theirs
    if connection.scalar(select(exists().where(*other_patients))):
        raise PurgeError(
            "A study of this patient is held with another patient's images, which would be lost too. Nothing "
            "was erased. Find it with `thyrad results --status held`, and `thyrad resolve` it first."
        )


def _require_no_delivery_in_progress(connection: Connection, study_ids: Collection[int]) -> None:
    """Raise while a report is being sent: its sender may spool an object that no row refers to yet.

    The row locks keep any other sender from starting.
    """
    leased = deliveries.c.lease_token.is_not(None) & (deliveries.c.next_attempt_at > Now())
    if any(connection.scalars(select(leased).where(deliveries.c.study_id.in_(study_ids)).with_for_update())):
        raise BusyError("A report of this patient is being sent. Nothing was erased. Try again in a minute.")


def _leave_studies(connection: Connection, person: Person, study_ids: Collection[int]) -> None:
    """Take the person's images, and all that was made from them, out of other patients' studies."""
    connection.execute(delete(deliveries).where(_their_deliveries(person, (), study_ids)))
    gone = delete(revisions).where(_revisions_using(person, study_ids)).returning(revisions.c.study_id)
    once_theirs = set(connection.scalars(gone))
    connection.execute(delete(images).where(images.c.study_id.in_(study_ids), person.of_unused_images()))
    newest = select(func.max(revisions.c.number)).where(revisions.c.study_id == studies.c.id)
    revision = func.coalesce(newest.scalar_subquery(), 0)
    connection.execute(update(studies).where(studies.c.id.in_(study_ids)).values(revision=revision))
    update_held(connection, study_ids)
    # A study whose newest revision was deleted shows no result until it is aggregated again.
    unread = {
        "settled_status": None,
        "settled_stage": ReviewStage.UNREAD,
        "suspicion": NO_RESULT,
        "grade_bits": 0,
    }
    connection.execute(update(studies).where(studies.c.id.in_(once_theirs)).values(unread))
    summarise(connection, once_theirs)
