"""Finds orphans: files that no row refers to, because a crash came before the row was committed.

Their sender was never told that they had been stored.
"""

import time
from collections.abc import Callable, Iterator

import structlog
from sqlalchemy import delete

from worker.common.chunks import chunks
from worker.retention.removals import DAY_SECONDS, RemovalCause, order_removal, referenced_digests
from worker.store.columns import Now
from worker.store.database import Database
from worker.store.spool import Spool
from worker.store.spool.spool import StoredFile
from worker.store.tables.upkeep import removals

FILES_PER_QUERY = 1000
MIN_KNOWN_FILES_PER_ORPHAN = 20

log = structlog.get_logger()


def list_files(database: Database, spool: Spool) -> Iterator[tuple[StoredFile, bool]]:
    """Yield each file in the spool, and whether a row refers to it."""
    for chunk in chunks(spool.listing(), FILES_PER_QUERY):
        with database.reading() as connection:
            known = referenced_digests(connection, [file.digest for file in chunk])
        yield from ((file, file.digest in known) for file in chunk)


def order_orphan_removals(
    database: Database, spool: Spool, stopping: Callable[[], bool] = lambda: False
) -> int:
    """Order the removal of orphans older than a day, and return their number.

    Crashes leave few. Many mean a restored database or another site's spool, and then none is removed.
    """
    known = 0
    orphans = []
    a_day_ago = time.time() - DAY_SECONDS
    for file, is_referenced in list_files(database, spool):
        if stopping():
            return 0
        known += is_referenced
        if not is_referenced and file.written_at < a_day_ago:
            orphans.append(file.digest)
    if len(orphans) * MIN_KNOWN_FILES_PER_ORPHAN > known:
        log.warning("unknown_files_kept", unknown=len(orphans), known=known)
        return 0
    with database.writing() as connection:
        expired = (
            removals.c.cause == RemovalCause.ORPHAN,
            removals.c.done,
            removals.c.ordered_at < Now(-DAY_SECONDS),
        )
        connection.execute(delete(removals).where(*expired))
        order_removal(connection, orphans, RemovalCause.ORPHAN)
    return len(orphans)
