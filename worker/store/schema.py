"""Checks and upgrades the schema."""

from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import Connection, inspect, select, text

from worker.common.errors import DatabaseError, SchemaError
from worker.settings.settings import Settings
from worker.store.database import Database

if TYPE_CHECKING:
    from alembic.config import Config

# The newest migration. Reading it off the files' names spares every command the import of Alembic.
SCHEMA = max(file.name[:4] for file in (files("migrations") / "versions").iterdir() if file.name[0].isdigit())
# The last migration that changed what `summarise` or `make_searchable` keep.
SUMMARIES_SINCE = "0003"
STUDIES_PER_PAGE = 1000
UPGRADE_LOCK = int.from_bytes(b"thyrad")


def open_database(settings: Settings, *, pooled: bool = True) -> Database:
    """The database, at this release's schema. SQLite is created and upgraded as needed."""
    database = Database(settings, pooled=pooled)
    found = _stored_schema(database) if database.file is None or _has_content(database.file) else None
    if found != SCHEMA and database.file is None:
        database.engine.dispose()
        _refuse_newer(database, found)
        state = f"is at schema {found}, and this release needs {SCHEMA}" if found else "has no tables yet"
        raise SchemaError(f"The database at {database} {state}. Run `thyrad db upgrade`.")
    if found != SCHEMA:
        upgrade(database)
    database.schema = SCHEMA
    return database


def upgrade(database: Database) -> str | None:
    """Migrate in one transaction, one process at a time. Returns the schema that was there before."""
    if database.file is None:
        return _migrate(database)
    try:
        database.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Switching a new file to write-ahead logging does not wait for another process that is at it.
        with FileLock(f"{database.file}.lock", mode=0o600):
            database.file.touch(mode=0o600)
            return _migrate(database)
    except OSError as error:
        raise DatabaseError(
            f"Cannot create the database at {database}: {error.strerror}. "
            "Set THYRAD_HOME to a folder that this user can write to."
        ) from None


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def _migrate(database: Database) -> str | None:
    from alembic import command

    from worker.store.restores import notice_restore
    from worker.store.views.definitions import drop_views_in_the_way, make_views

    with database.writing() as connection:
        if database.file is None:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": UPGRADE_LOCK})
        found = _schema_of(connection)
        _refuse_newer(database, found)
        if found == SCHEMA:
            return found
        if (
            found and database.file is None
        ):  # Running processes finish their writes first, then see the change.
            connection.execute(text("LOCK TABLE alembic_version"))
        drop_views_in_the_way(connection)
        command.upgrade(alembic_config(connection), "head")
        make_views(connection)
        if found is not None and found < SUMMARIES_SINCE:
            _summarise_all(connection)
    notice_restore(database)  # So that every backup from now on has a mark.
    return found


def _summarise_all(connection: Connection) -> None:
    """With this release's own code, which is why it follows the last migration."""
    from worker.store.search import SEARCHED, make_searchable
    from worker.store.summaries import summarise
    from worker.store.tables import studies

    page = select(*studies.c["id", *SEARCHED]).order_by(studies.c.id).limit(STUDIES_PER_PAGE)
    last = 0
    while rows := connection.execute(page.where(studies.c.id > last)).mappings().all():
        make_searchable(connection, rows)
        summarise(connection, [row["id"] for row in rows])
        last = rows[-1]["id"]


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


def _refuse_newer(database: Database, found: str | None) -> None:
    if found is not None and not (found.isdigit() and int(found) <= int(SCHEMA)):
        raise SchemaError(
            f"The database at {database} is at schema {found}, which this release does not know. "
            "Upgrade thyrad, or check THYRAD_DATABASE_URL."
        )
