"""Removes files from the spool: an order is committed first, and then executed under its row's lock.

Intake takes the same lock, so a file that is resent at that moment is either kept or requested again.
"""

from collections.abc import Collection, Iterable
from enum import StrEnum
from itertools import islice

from sqlalchemy import BindParameter, Connection, bindparam, delete, exists, select, text, union, update

from worker.common.errors import SpoolError
from worker.store.columns import Now
from worker.store.database import Database, insert_if_absent
from worker.store.spool import ABANDONED_SECONDS, Spool
from worker.store.tables import delivery_objects, images
from worker.store.tables.upkeep import removals, thinnings

DAY_SECONDS = 86_400
FILES_PER_COMMIT = 64
NEWEST_FILES = 32

_DIGESTS: BindParameter[str] = bindparam("digests", expanding=True)
_REVOKE = delete(removals).where(removals.c.digest.in_(_DIGESTS)).returning(removals.c.digest)


class RemovalCause(StrEnum):
    """Why a file is removed."""

    RETENTION = "retention"
    """The image's row stays, and so does the order, to say why the file is gone."""
    ORPHAN = "orphan"
    PURGE = "purge"


def order_removal(connection: Connection, digests: Collection[str], cause: RemovalCause) -> None:
    """Record that these files are to be removed. The spool is not touched yet."""
    if cause is RemovalCause.PURGE:  # It overrules an order that would wait, or stay.
        connection.execute(delete(removals).where(removals.c.digest.in_(digests)))
    if digests:
        rows = [{"digest": digest, "cause": cause} for digest in sorted(set(digests))]
        connection.execute(insert_if_absent(connection, removals), rows)


def cancel_removal(connection: Connection, spool: Spool, digests: Iterable[str]) -> None:
    """Cancel the removal of files that were received again.

    Call it in the transaction that records them, with their studies locked.
    """
    if not (revoked := connection.scalars(_REVOKE, {"digests": list(digests)}).all()):
        return
    if not all(map(spool.has, revoked)):
        raise SpoolError("A file was removed from the spool just as it came again. Send it once more.")
    restart_retention_period(
        connection, connection.scalars(select(images.c.study_id).where(images.c.digest.in_(revoked)))
    )


def restart_retention_period(connection: Connection, study_ids: Iterable[int]) -> None:
    """Restart the retention period of studies that were received again."""
    theirs = thinnings.c.study_id.in_(set(study_ids))
    connection.execute(update(thinnings).where(theirs).values(revision=None, changed_at=Now()))


def require_site_spool(database: Database, spool: Spool) -> None:
    """Raise unless the spool has the database's newest files.

    In the wrong spool every file is missing, so a removal would succeed and remove nothing.
    """
    ordered = exists().where(removals.c.digest == images.c.digest)
    newest = select(images.c.digest).where(~ordered).order_by(images.c.id.desc()).limit(NEWEST_FILES)
    with database.reading() as connection:
        digests = connection.scalars(newest).all()
    half = (len(digests) + 1) // 2  # A trial's spool may have been sent a few of the same.
    if len(list(islice(filter(spool.has, digests), half))) < half:
        raise SpoolError(
            f"The spool in {spool} lacks most of the database's newest files. Give every command that shares "
            "a database the same THYRAD_HOME, or the same THYRAD_SPOOL_URL."
        )


def referenced_digests(connection: Connection, digests: Collection[str]) -> set[str]:
    """Return those of the digests that an image or a delivery refers to."""
    columns = images.c.digest, delivery_objects.c.digest
    return set(connection.scalars(union(*(select(column).where(column.in_(digests)) for column in columns))))


def execute_removals(database: Database, spool: Spool) -> int:
    """Remove the files whose orders are due, and return their number."""
    with database.reading() as connection:
        if not connection.scalar(select(exists().select_from(removals).where(text("NOT done")))):
            return 0
    require_site_spool(database, spool)
    removed = 0
    while True:
        with database.writing() as connection:
            if not (due := _lock_due(connection)):
                return removed
            spared = referenced_digests(
                connection, [digest for digest in due if due[digest] != RemovalCause.RETENTION]
            )
            spool.remove(due.keys() - spared)
            # Even the hash of a purged file would tell that the patient had been here.
            forgotten = spared | {digest for digest in due if due[digest] == RemovalCause.PURGE}
            connection.execute(delete(removals).where(removals.c.digest.in_(forgotten)))
            connection.execute(update(removals).where(removals.c.digest.in_(due)).values(done=True))
        removed += len(due) - len(spared)


def _lock_due(connection: Connection) -> dict[str, str]:
    """Lock a batch of orders. An orphan's order waits an hour, in case its row was about to commit."""
    ready = (removals.c.cause != RemovalCause.ORPHAN) | (removals.c.ordered_at < Now(-ABANDONED_SECONDS))
    # Spelled as in the index, or SQLite would not use it.
    query = select(removals.c.digest, removals.c.cause).where(text("NOT done"), ready).limit(FILES_PER_COMMIT)
    return {row.digest: row.cause for row in connection.execute(query.with_for_update(skip_locked=True))}
