"""Connections and transactions, on PostgreSQL or SQLite."""

import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import pydantic_core
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Insert,
    NullPool,
    QueuePool,
    Table,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError, ProgrammingError

from worker.common.errors import DatabaseError, SettingsError
from worker.settings import Settings

SQLITE_BUSY_SECONDS = 60
MIN_IDLE_SECONDS = 10
# libpq waits for minutes, by default, on a server that has vanished.
POSTGRESQL_TIMEOUTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "15000"}
MIN_FREE_BYTES = 1 << 20
# PostgreSQL has no function for free space, so a query is made to spill about 280 kB to its disk.
_SPILL = (
    "SET LOCAL temp_tablespaces = ''; SET LOCAL work_mem = '64kB';"
    "SELECT count(*) FROM generate_series(1, 20000)"
)
_DISK_FULL, _NO_PRIVILEGE, _READ_ONLY = "53100", "42501", "25006"
_HOST_LIST = re.compile(r"(?P<before>[^:]+://(?:.*@)?)(?P<hosts>[^/?@]*,[^/?@]*)(?P<after>[/?][^@]*)?")


class Database:
    """A connection pool with read and write transactions. An outage raises `DatabaseError`."""

    def __init__(self, settings: Settings, *, pooled: bool = True, schema: str | None = None) -> None:
        """Set up the connections, without opening one.

        A process that forks turns `pooled` off, so that its children inherit no connection. With `schema`,
        every write first checks that the database is still at that schema.
        """
        self.schema = schema
        self.url = database_url(settings)
        self.file = Path(self.url.database or "") if self.url.drivername == "sqlite" else None
        # A process that freezes in a transaction must not keep its row locks for longer than its lease.
        # Set in each transaction, since a pooler may give every one another session.
        milliseconds = round(max(settings.lease_seconds, MIN_IDLE_SECONDS) * 1000)
        self._limit_idling = f"set_config('idle_in_transaction_session_timeout', '{milliseconds}', true)"
        self.engine = create_engine(
            self.url,
            poolclass=QueuePool if pooled else NullPool,
            hide_parameters=True,
            json_serializer=lambda value: pydantic_core.to_json(value).decode(),
            json_deserializer=pydantic_core.from_json,
        )
        event.listen(self.engine, "connect", self._set_up_sqlite if self.file else self._set_up_postgresql)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def __str__(self) -> str:
        if self.file:
            return str(self.file)
        hosts = self.url.host or ",".join(self.url.normalized_query.get("host", ()))
        return str(self.url.set(drivername="postgresql", query={}, host=hosts))

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a write transaction. SQLite has no row locks, so there it takes the write lock at once."""
        with self._transaction() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            if self.schema:
                self._require_schema(connection)
            elif not self.file:
                connection.exec_driver_sql(f"SELECT {self._limit_idling}")
            yield connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Open a read transaction, in which all queries see one snapshot."""
        with self._transaction() as connection:
            snapshot = f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT {self._limit_idling}"
            connection.exec_driver_sql("BEGIN" if self.file else snapshot)
            yield connection

    def check(self) -> None:
        """Raise `DatabaseError` unless findings could be stored now. No row is written."""
        with self.reading() as connection:
            if self.schema:
                self._require_schema(connection)
            self.require_room(connection)
            if not self.file:  # A standby refuses even this.
                connection.exec_driver_sql("SELECT FROM workers WHERE false FOR UPDATE")

    def require_room(self, connection: Connection) -> None:
        """Raise `DatabaseError` if the disk is full. Small writes may still succeed then, in free pages."""
        if not self.file:
            with connection.begin_nested() as probe:
                connection.exec_driver_sql(_SPILL)
                probe.rollback()  # This also undoes the probe's settings.
        elif self._file_lacks_room():
            raise self._unusable("its disk is full", "Make room there.")

    def outside_transaction(self) -> AbstractContextManager[Connection]:
        """Open a connection for statements that cannot run in a transaction, such as VACUUM."""
        return self._transaction(
            None if self.file else self.engine.execution_options(isolation_level="AUTOCOMMIT")
        )

    @contextmanager
    def _transaction(self, engine: Engine | None = None) -> Iterator[Connection]:
        try:
            with (engine or self.engine).begin() as connection:
                yield connection
        except DBAPIError as error:
            if not self._is_outage(error):
                raise
            state = getattr(error.orig, "sqlstate", None)
            if state == _DISK_FULL or self._file_lacks_room():
                raise self._unusable("its disk is full", "Make room there.") from None
            if state == _READ_ONLY:  # After a switchover, new connections find the new primary.
                self.engine.dispose()
            cause = str(error.orig).partition("\n")[0].rpartition("failed: ")[2].rstrip(".")
            what = "the file" if self.file else "that the server is running"
            raise self._unusable(cause, f"Check {what}, and THYRAD_DATABASE_URL.") from None

    def _file_lacks_room(self) -> bool:
        """Tell whether SQLite's disk is full. Its own error may only say "disk I/O error" in that case."""
        with suppress(OSError):
            return self.file is not None and shutil.disk_usage(self.file).free < MIN_FREE_BYTES
        return False

    def _unusable(self, cause: str, remedy: str) -> DatabaseError:
        return DatabaseError(f"Cannot use the database at {self}: {cause}. {remedy}")

    def _require_schema(self, connection: Connection) -> None:
        """Reading the version locks its table against a migration until the transaction ends."""
        columns = "version_num" if self.file else f"version_num, {self._limit_idling}"
        found = connection.exec_driver_sql(f"SELECT {columns} FROM alembic_version").scalar()
        if found != self.schema:
            raise self._unusable(
                f"it is now at schema {found}, and this process needs {self.schema}",
                "Start this command again, with the release that the database is for.",
            )

    @staticmethod
    def _is_outage(error: DBAPIError) -> bool:
        # The fault is the site's, not an image's.
        refused = getattr(error.orig, "sqlstate", None) in {_NO_PRIVILEGE, _READ_ONLY}
        damaged = type(error.orig) is sqlite3.DatabaseError
        unavailable = error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
        not_connected = error.statement is None and isinstance(error, ProgrammingError)  # A bad URL option.
        return refused or damaged or unavailable or not_connected

    def _set_up_sqlite(self, connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None
        connection.executescript(
            f"PRAGMA busy_timeout = {SQLITE_BUSY_SECONDS * 1000}; PRAGMA journal_mode = WAL;"
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
        )

    def _set_up_postgresql(self, connection: Any, _record: object) -> None:
        # Only a pooler reports a made-up process id. Prepared statements do not work through one.
        if connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid:
            connection.prepare_threshold = None
        connection.commit()


def database_url(settings: Settings) -> URL:
    """Return the SQLAlchemy URL for the settings, with timeouts and failover options for PostgreSQL."""
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "thyrad.db"))
    try:
        url = _parse(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        raise SettingsError("THYRAD_DATABASE_URL is not valid: it cannot be read as a URL.") from None
    if url.drivername != "sqlite":
        defaults = dict(POSTGRESQL_TIMEOUTS)
        if "," in ",".join(url.normalized_query.get("host", ())):  # libpq would settle for a standby.
            defaults["target_session_attrs"] = "read-write"
        return url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
    if url.database in {None, "", ":memory:"} or url.host:
        raise SettingsError("THYRAD_DATABASE_URL is not valid: it should look like sqlite:////path/file.db.")
    return url


def _parse(text: str) -> URL:
    """SQLAlchemy takes libpq's list of servers, `one:5432,two:5432`, only as options."""
    if not (listed := _HOST_LIST.fullmatch(text)):
        return make_url(text)
    servers = [make_url(f"postgresql://{server}") for server in listed["hosts"].split(",")]
    hosts = ",".join(server.host or "" for server in servers)
    ports = ",".join(str(server.port or 5432) for server in servers)
    return make_url(listed["before"] + (listed["after"] or "")).update_query_dict(
        {"host": hosts, "port": ports}
    )


def prefer_indexes(connection: Connection) -> None:
    """Make PostgreSQL use an index's order for the rest of the transaction.

    A queue's statistics are always stale, and on stale ones PostgreSQL sorts the whole backlog.
    """
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL enable_sort = off")


def use_custom_plans(connection: Connection) -> None:
    """Make PostgreSQL plan each query for its own parameters, without JIT or parallel workers.

    A search's best plan depends on its words, and it finishes before a compiler or more processes start.
    """
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(
            "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off;"
            "SET LOCAL max_parallel_workers_per_gather = 0"
        )


def insert_if_absent(connection: Connection, table: Table) -> Insert:
    """Return an `INSERT ... ON CONFLICT DO NOTHING` statement for the table."""
    return _insert_if_absent(connection.dialect.name, table)


@cache
def _insert_if_absent(dialect: str, table: Table) -> Insert:
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite  # noqa: PLC0415 - each dialect is slow to import

        return sqlite.insert(table).on_conflict_do_nothing()
    from sqlalchemy.dialects import postgresql  # noqa: PLC0415 - each dialect is slow to import

    return postgresql.insert(table).on_conflict_do_nothing()
