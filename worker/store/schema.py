"""Checks and upgrades the schema."""

from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import Connection, inspect, text

from worker.common.errors import DatabaseError, SchemaError
from worker.settings import Settings
from worker.store.database import Database
from worker.store.follow_ups import update_all_follow_ups
from worker.store.restores import detect_restore
from worker.store.views.definitions import create_views, drop_sqlite_views

if TYPE_CHECKING:
    from alembic.config import Config

# The newest migration. Reading it off the files' names spares every command the import of Alembic.
SCHEMA = max(file.name[:4] for file in (files("migrations") / "versions").iterdir() if file.name[0].isdigit())
OLDEST_SCHEMA = "0007"
UPGRADE_LOCK = int.from_bytes(b"thyrad")


def open_database(settings: Settings, *, pooled: bool = True) -> Database:
    """Open the database and check its schema. Only SQLite is created and upgraded automatically."""
    database = Database(settings, pooled=pooled)
    found = _stored_schema(database) if database.file is None or _has_content(database.file) else None
    if found != SCHEMA and database.file is None:
        database.engine.dispose()
        _refuse_unknown(database, found)
        state = f"is at schema {found}, and this release needs {SCHEMA}" if found else "has no tables yet"
        raise SchemaError(f"The database at {database} {state}. Run `thyrad db upgrade`.")
    if found != SCHEMA:
        upgrade(database)
    database.schema = SCHEMA
    return database


def upgrade(database: Database) -> str | None:
    """Migrate in one transaction, one process at a time. Return the previous schema."""
    if database.file is None:
        return _migrate(database)
    try:
        database.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Switching a new file to write-ahead logging does not wait for another process that does the same.
        with FileLock(f"{database.file}.lock", mode=0o600):
            database.file.touch(mode=0o600)
            return _migrate(database)
    except OSError as error:
        raise DatabaseError(
            f"Cannot create the database at {database}: {error.strerror}. "
            "Set THYRAD_HOME to a folder that this user can write to."
        ) from None


def alembic_config(connection: Connection) -> "Config":
    """Return the configuration that runs the migrations on this connection."""
    from alembic.config import Config  # noqa: PLC0415 - slow to import

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def _migrate(database: Database) -> str | None:
    from alembic import command  # noqa: PLC0415 - slow to import

    with database.writing() as connection:
        if database.file is None:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": UPGRADE_LOCK})
        found = _schema_of(connection)
        _refuse_unknown(database, found)
        if found == SCHEMA:
            return found
        if found and database.file is None:
            # Running processes finish their writes first, and then see the new schema.
            connection.execute(text("LOCK TABLE alembic_version"))
        drop_sqlite_views(connection)
        command.upgrade(alembic_config(connection), "head")
        create_views(connection)
        update_all_follow_ups(connection)
    detect_restore(database)  # So that every backup from now on has a mark.
    return found


def _has_content(file: Path) -> bool:
    try:
        return file.stat().st_size > 0
    except OSError:
        return False


def _stored_schema(database: Database) -> str | None:
    with database.reading() as connection:
        return _schema_of(connection)


def _schema_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _refuse_unknown(database: Database, found: str | None) -> None:
    """Raise `SchemaError` unless the migrations can start from this schema."""
    if found is None:
        return
    if not found.isdigit() or int(found) > int(SCHEMA):
        raise SchemaError(
            f"The database at {database} is at schema {found}, which this release does not know. "
            "Upgrade thyrad, or check THYRAD_DATABASE_URL."
        )
    if int(found) < int(OLDEST_SCHEMA):
        raise SchemaError(
            f"The database at {database} is at schema {found}, and this release can upgrade only from "
            f"{OLDEST_SCHEMA}. Upgrade it with thyrad 0.1.0 first, or use a new database."
        )
