"""Notices that the database was restored from a backup.

Signatures made after the backup are lost, though the PACS has their reports, and no preliminary report may
follow those. So each database is tied to something that a backup does not bring with it.
"""

import threading
from datetime import date, datetime
from pathlib import Path

import structlog
from sqlalchemy import ColumnElement, Connection, exists, select, text, update

from worker.common.errors import DatabaseError
from worker.store.columns import Now
from worker.store.database import Database, insert_if_absent
from worker.store.tables import revisions, studies
from worker.store.tables.outbox import restore_marks

# A replica keeps both. A loaded dump has another OID, or another cluster.
_PLACE = text("SELECT system_identifier || ' ' || 'restore_marks'::regclass::oid FROM pg_control_system()")

_COUNTING = threading.Lock()
"""Both channels' senders write the one count file."""

log = structlog.get_logger()


def detect_restore(database: Database, *, certain: bool = False) -> None:
    """Record a restore, if there has been one since the last call. Call it before any report is sent.

    An operator sets `certain` for a restore that leaves no trace, such as that of a whole disk.
    """
    with database.writing() as connection:
        found = _read_count(database.file) if database.file else connection.scalar(_PLACE)
        stored = connection.scalar(select(restore_marks.c.mark).with_for_update())
        mark = found or stored or "0"
        if database.file and stored and int(mark) < int(stored):
            mark = found = stored  # A crash came between the two writes of `count_signed_report`.
        if database.file and stored is None:  # A backup from before the first mark has none.
            _write_count(database.file, mark)
            found, stored = mark, "0"
        connection.execute(insert_if_absent(connection, restore_marks), {"id": 1, "mark": mark})
        if certain or stored not in {None, found}:
            restored = {"mark": mark, "restored_at": Now(), "restored_on": _today(connection)}
            connection.execute(update(restore_marks).values(restored))
            log.warning("restore_noticed", effect="studies up to today reach the PACS only once signed")
    if database.file:
        _write_count(database.file, mark)


def count_signed_report(database: Database) -> None:
    """Count a signed report, before it is sent, so that an older copy of an SQLite file is detected."""
    if not database.file:
        return
    with _COUNTING:
        with database.writing() as connection:
            mark = str(int(connection.execute(select(restore_marks.c.mark)).scalar_one()) + 1)
            connection.execute(update(restore_marks).values(mark=mark))
        _write_count(database.file, mark)


def predates_restore() -> ColumnElement[bool]:
    """Match the rows of `revisions` whose study may have had a signature that a restore has lost."""
    study, marks = studies.alias(), restore_marks.c
    # A study that the router sends again is new to the database, and is known only by its date.
    old = (study.c.received_at <= marks.restored_at) | (study.c.study_date <= marks.restored_on)
    restored = marks.restored_at.is_not(None), study.c.id == revisions.c.study_id
    return (
        exists().where(*restored, old | study.c.study_date.is_(None)).correlate_except(study, restore_marks)
    )


def _today(connection: Connection) -> date:
    now: datetime = connection.execute(select(Now())).scalar_one()
    return max(now.date(), now.astimezone().date())


def _read_count(database_file: Path) -> str | None:
    try:
        return str(int(Path(f"{database_file}.sent").read_text()))
    except (OSError, ValueError):
        return None


def _write_count(database_file: Path, count: str) -> None:
    draft = Path(f"{database_file}.sent.new")
    try:
        draft.touch(mode=0o600)
        draft.write_text(count)
        draft.replace(draft.with_suffix(""))
    except OSError as error:
        raise DatabaseError(f"Cannot write beside the database {database_file}: {error.strerror}.") from None
