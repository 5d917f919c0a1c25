"""PostgreSQL roles that may read the views and nothing else."""

from typing import Any, cast

from psycopg import Connection as Driver
from psycopg import errors, sql
from sqlalchemy import Connection, text

from worker.common.errors import RoleError
from worker.settings import Settings
from worker.store.database import database_url
from worker.store.tables import metadata
from worker.store.views.definitions import VIEWS

NAME_BYTES = 63
MIN_PASSWORD_CHARACTERS = 12
DEFAULTS = {
    "default_transaction_read_only": "on",
    # Compiling a query on the views takes longer than running it.
    "jit": "off",
    # A forgotten query or transaction would hold up vacuuming, and the next upgrade.
    "statement_timeout": "5min",
    "idle_in_transaction_session_timeout": "5min",
}
# Membership counts even where it is not inherited, since the role could switch to the other.
_TABLES_IN_REACH = text(
    "SELECT DISTINCT name FROM unnest(CAST(:tables AS text[])) AS name, pg_roles "
    "WHERE pg_has_role(:role, pg_roles.oid, 'MEMBER') AND ("
    "has_any_column_privilege(pg_roles.oid, name, 'SELECT, INSERT, UPDATE') "
    "OR has_table_privilege(pg_roles.oid, name, 'DELETE, TRUNCATE')) ORDER BY name"
)
_CAN_READ = text(
    "SELECT has_database_privilege(:role, :database, 'CONNECT') "
    "AND has_schema_privilege(:role, :schema, 'USAGE') AND has_table_privilege(:role, :view, 'SELECT')"
)


def require_roles(settings: Settings) -> None:
    """Raise `RoleError` on SQLite, which has no roles."""
    if database_url(settings).drivername == "sqlite":
        raise RoleError("SQLite has no roles: whoever can read its file sees all of it. Use PostgreSQL.")


def add_reader(connection: Connection, name: str, password: str) -> None:
    """Create a login role that may read the views.

    Only a hash of the password reaches the server, whose log may keep the statement.
    """
    role, driver = _role(name), _driver(connection)
    if len(password) < MIN_PASSWORD_CHARACTERS or not password.isprintable():
        raise RoleError(f"The password must have at least {MIN_PASSWORD_CHARACTERS} printable characters.")
    hashed = driver.pgconn.encrypt_password(password.encode(), name.encode(), b"scram-sha-256").decode()
    try:
        driver.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(role, hashed))
    except errors.DuplicateObject:
        raise RoleError("That role exists already. `thyrad db grant` lets it read the views.") from None
    except errors.ReservedName:
        raise RoleError("PostgreSQL reserves that name. Choose another.") from None
    except errors.InsufficientPrivilege:
        raise RoleError(
            "The user in THYRAD_DATABASE_URL may not create roles. "
            "Have the database's administrator create the role, then run `thyrad db grant`."
        ) from None
    for setting, value in DEFAULTS.items():
        driver.execute(sql.SQL("ALTER ROLE {} SET {} = {}").format(role, sql.Identifier(setting), value))
    grant_views(connection, name)


def grant_views(connection: Connection, name: str) -> None:
    """Let an existing role read the views. A role that has any right on the tables is refused."""
    role, driver = _role(name), _driver(connection)
    if not connection.scalar(text("SELECT 1 FROM pg_roles WHERE rolname = :role"), {"role": name}):
        raise RoleError("There is no role with that name. `thyrad db add-reader` creates one.")
    if reached := connection.scalars(_TABLES_IN_REACH, {"role": name, "tables": [*metadata.tables]}).all():
        raise RoleError(
            f"That role would see more than the views: it has rights on the table {reached[0]}. "
            "Revoke them, or choose another role."
        )
    database, schema = connection.execute(text("SELECT current_database(), current_schema()")).one()
    for right, names in (
        (sql.SQL("CONNECT ON DATABASE"), [database]),
        (sql.SQL("USAGE ON SCHEMA"), [schema]),
        (sql.SQL("SELECT ON"), VIEWS),
    ):
        objects = sql.SQL(", ").join(map(sql.Identifier, names))
        driver.execute(sql.SQL("GRANT {} {} TO {}").format(right, objects, role))
    # Where the grantor lacks the right to grant, PostgreSQL only warns.
    if not connection.scalar(
        _CAN_READ, {"role": name, "database": database, "schema": schema, "view": VIEWS[0]}
    ):
        raise RoleError(
            "The user in THYRAD_DATABASE_URL may not grant these rights. Use the database's owner."
        )


def _role(name: str) -> sql.Identifier:
    if not name.isprintable() or not 0 < len(name.encode()) <= NAME_BYTES:
        raise RoleError(f"A role's name must be 1 to {NAME_BYTES} bytes of printable text.")
    return sql.Identifier(name)


def _driver(connection: Connection) -> Driver[Any]:
    """These statements take no parameters, and the driver can quote their names and values."""
    return cast("Driver[Any]", connection.connection.driver_connection)
