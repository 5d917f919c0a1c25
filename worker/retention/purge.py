"""Erases one patient. Each step can be repeated, so a purge that was interrupted is simply run again."""

import time
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import exists, select

from pipeline.core.errors import RefusalError
from pipeline.dicom.image import read_header
from worker.retention.erasure import BusyError, Person, erase, erase_ids, find_patient_data
from worker.retention.orphans import list_files
from worker.retention.removals import RemovalCause, execute_removals, order_removal, require_site_spool
from worker.store.database import Database
from worker.store.spool import Spool
from worker.store.tables import metadata
from worker.store.tables.upkeep import removals

BUSY_TIMEOUT_SECONDS = 90
POLL_SECONDS = 0.2


def purge(database: Database, spool: Spool, person: Person, actor: str, *, search: bool = True) -> None:
    """Erase a patient from the database and the spool.

    With `search`, it also lists the whole spool, to find their files that a crash left with no row.
    """
    require_site_spool(database, spool)
    with database.reading() as connection:
        person = person.with_merged_ids(connection)
    while study_ids := _studies_of(database, person):  # Again, in case an image came meanwhile.
        _retry_while_busy(lambda: _erase(database, person, study_ids, actor))
    _retry_while_busy(lambda: _remove_files(database, spool))
    for path in spool.in_transit():
        if _belongs_to(person, path):
            with spool.writing():
                path.unlink(missing_ok=True)
    if search:
        _order_orphans(database, spool, person)
        _retry_while_busy(lambda: _remove_files(database, spool))
    with database.writing() as connection:  # Last, since a purge that is run again needs the merged ids.
        erase_ids(connection, person)
    _retry_while_busy(lambda: _vacuum(database))


def _retry_while_busy(step: Callable[[], None]) -> None:
    deadline = time.monotonic() + BUSY_TIMEOUT_SECONDS
    while True:
        try:
            return step()
        except BusyError:
            if time.monotonic() > deadline:
                raise
        time.sleep(POLL_SECONDS)


def _studies_of(database: Database, person: Person) -> list[int]:
    with database.reading() as connection:
        return find_patient_data(connection, person).study_ids


def _erase(database: Database, person: Person, study_ids: list[int], actor: str) -> None:
    with database.writing() as connection:
        erase(connection, person, study_ids, actor)


def _remove_files(database: Database, spool: Spool) -> None:
    execute_removals(database, spool)
    with database.reading() as connection:
        if connection.scalar(select(exists().where(removals.c.cause == RemovalCause.PURGE))):
            raise BusyError("Another process is still removing the files. Run the command again to finish.")


def _order_orphans(database: Database, spool: Spool, person: Person) -> None:
    for digest in [file.digest for file, is_referenced in list_files(database, spool) if not is_referenced]:
        with spool.file(digest) as path:
            if _belongs_to(person, path):
                with database.writing() as connection:
                    order_removal(connection, [digest], RemovalCause.PURGE)


def _belongs_to(person: Person, path: Path) -> bool:
    try:
        patient = read_header(path).patient
    except RefusalError:
        return False
    return (patient.id, patient.issuer) in person.ids


def _vacuum(database: Database) -> None:
    """Vacuum the database, since deleted rows and their earlier versions are still in its files."""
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
