"""Erases one patient. Each step can be repeated, so a purge that was interrupted is simply run again."""

import time
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import exists, select

from pipeline.core.errors import RefusalError
from pipeline.dicom.image import read_header
from worker.retention.erasure import BusyError, Person, erase, find_holdings
from worker.retention.orphans import survey
from worker.retention.removals import Cause, carry_out, order_removal, require_own
from worker.store.database import Database
from worker.store.spool import Spool
from worker.store.tables import metadata
from worker.store.tables.upkeep import removals

PATIENCE_SECONDS = 90
POLL_SECONDS = 0.2


def purge(database: Database, spool: Spool, person: Person, actor: str, *, search: bool = True) -> None:
    """With `search`, it also lists the whole spool, for any of their files that a crash left with no row."""
    require_own(database, spool)
    while study_ids := _studies_of(database, person):  # Again, in case an image came meanwhile.
        _patiently(lambda: _erase(database, person, study_ids, actor))
    _patiently(lambda: _remove_files(database, spool))
    for path in spool.in_transit():
        if _is_of(person, path):
            with spool.writing():
                path.unlink(missing_ok=True)
    if search:
        _order_orphans(database, spool, person)
        _patiently(lambda: _remove_files(database, spool))
    _patiently(lambda: _scrub(database))


def _patiently(step: Callable[[], None]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return step()
        except BusyError:
            if time.monotonic() > deadline:
                raise
        time.sleep(POLL_SECONDS)


def _studies_of(database: Database, person: Person) -> list[int]:
    with database.reading() as connection:
        return find_holdings(connection, person).study_ids


def _erase(database: Database, person: Person, study_ids: list[int], actor: str) -> None:
    with database.writing() as connection:
        erase(connection, person, study_ids, actor)


def _remove_files(database: Database, spool: Spool) -> None:
    carry_out(database, spool)
    with database.reading() as connection:
        if connection.scalar(select(exists().where(removals.c.cause == Cause.PURGE))):
            raise BusyError("Another process is still removing the files. Run the command again to finish.")


def _order_orphans(database: Database, spool: Spool, person: Person) -> None:
    for digest in [file.digest for file, is_named in survey(database, spool) if not is_named]:
        with spool.file(digest) as path:
            if _is_of(person, path):
                with database.writing() as connection:
                    order_removal(connection, [digest], Cause.PURGE)


def _is_of(person: Person, path: Path) -> bool:
    try:
        patient = read_header(path).patient
    except RefusalError:
        return False
    return Person(patient.issuer, patient.id) == person


def _scrub(database: Database) -> None:
    """Deleted rows, and their earlier versions, are still in the database's files."""
    with database.outside_transaction() as connection:
        if database.file is None:
            # The planner's statistics hold sample values.
            tables = map(connection.dialect.identifier_preparer.format_table, metadata.sorted_tables)
            connection.exec_driver_sql(f"VACUUM (ANALYZE) {', '.join(tables)}")
            return
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
            raise BusyError(
                "The rows and files are gone, but another program is reading the database, which keeps the "
                "old pages in its log. Close it, and run the command again."
            )
