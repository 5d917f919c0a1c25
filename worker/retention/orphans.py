"""Files that no row names: a crash came between the two, and the sender was never told that they were in."""

import time
from collections.abc import Callable, Iterator

import structlog
from sqlalchemy import delete

from worker.common.chunks import chunks
from worker.retention.removals import DAY_SECONDS, Cause, named, order_removal
from worker.store.columns import Now
from worker.store.database import Database
from worker.store.spool import Spool
from worker.store.spool.spool import Stored
from worker.store.tables.upkeep import removals

FILES_PER_QUERY = 1000
KNOWN_FOR_EACH_ORPHAN = 20

log = structlog.get_logger()


def survey(database: Database, spool: Spool) -> Iterator[tuple[Stored, bool]]:
    """Each file in the spool, and whether a row names it."""
    for chunk in chunks(spool.listing(), FILES_PER_QUERY):
        with database.reading() as connection:
            known = named(connection, [file.digest for file in chunk])
        yield from ((file, file.digest in known) for file in chunk)


def order_orphans(database: Database, spool: Spool, stopping: Callable[[], bool] = lambda: False) -> int:
    """Returns how many there are. Crashes leave few, so many mean a restored database, or another's spool."""
    known, orphans, young = 0, [], time.time() - DAY_SECONDS
    for file, is_named in survey(database, spool):
        if stopping():
            return 0
        known += is_named
        if not is_named and file.written_at < young:
            orphans.append(file.digest)
    if len(orphans) * KNOWN_FOR_EACH_ORPHAN > known:
        log.warning("unknown_files_kept", unknown=len(orphans), known=known)
        return 0
    with database.writing() as connection:
        spent = removals.c.cause == Cause.ORPHAN, removals.c.done, removals.c.ordered_at < Now(-DAY_SECONDS)
        connection.execute(delete(removals).where(*spent))
        order_removal(connection, orphans, Cause.ORPHAN)
    return len(orphans)
