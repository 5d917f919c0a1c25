"""A clinician's signature, which makes a revision final and releases it to the PACS."""

from sqlalchemy import Connection, exists, insert, select

from worker.delivery.release import SIGN, release
from worker.errors import SigningError
from worker.store.studies import lock_studies
from worker.store.tables import reviews, revisions, studies


def sign_revision(connection: Connection, study_uid: str, number: int, reviewer: str) -> None:
    """`number` is the revision that the reviewer saw, and must still be the study's result."""
    if not reviewer.strip():
        raise SigningError("A signature needs the reviewer's name.")
    locked = lock_studies(connection, studies.c.study_uid == study_uid)
    if not locked:
        raise SigningError("There is no study with that UID.")
    (study,) = locked
    if study["held"]:
        raise SigningError("The study is held. An operator must resolve it first.")
    if study["due_at"] is not None or study["revision"] != number:
        raise SigningError("Images have arrived since that revision. Review the newest one.")
    signed = exists().where(reviews.c.revision_id == revisions.c.id, reviews.c.action == SIGN)
    query = select(revisions.c.id, signed).where(
        revisions.c.study_id == study["id"], revisions.c.number == number
    )
    revision_id, already = connection.execute(query).one()
    if already:
        raise SigningError("That revision has been signed already.")
    review = {"revision_id": revision_id, "action": SIGN, "reviewer": reviewer, "content": {}}
    connection.execute(insert(reviews), review)
    release(connection, [study["id"]])
