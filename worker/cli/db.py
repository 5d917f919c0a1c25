"""Look after the database."""

import sys
from typing import Annotated

import typer

from worker.cli.options import start
from worker.store import roles, schema
from worker.store.database import Database
from worker.store.restores import detect_restore
from worker.store.schema import open_database
from worker.store.site_spool import open_site_spool

db = typer.Typer(help=__doc__, no_args_is_help=True, rich_markup_mode=None)

Role = Annotated[str, typer.Argument(metavar="ROLE", help="The name of a PostgreSQL role.")]


@db.command()
def upgrade() -> None:
    """Create the tables, or bring them up to this release."""
    settings = start()
    with Database(settings) as database:
        before = schema.upgrade(database)
    state = "was already" if before == schema.SCHEMA else "is now"
    typer.echo(f"The database at {database} {state} at schema {schema.SCHEMA}.")


@db.command()
def adopt_spool() -> None:
    """Make the spool that the settings name the site's own, after the earlier one has been lost.

    It is created if need be. Queued images that it lacks fail as `unreadable`, until they are sent again.
    """
    settings = start()
    with open_database(settings) as database:
        spool = open_site_spool(settings, database)
        spool.adopt(replace=True)
    typer.echo(f"The spool of the database at {database} is now {spool}.")


@db.command()
def restored() -> None:
    """Say that the database has been restored from a backup. Run it before starting `serve`.

    Signatures since the backup are lost, so studies up to today then reach the PACS only once signed.
    """
    settings = start()
    with open_database(settings) as database:
        detect_restore(database, certain=True)
    typer.echo("Studies up to today now reach the PACS only once they are signed.")


@db.command()
def add_reader(role: Role) -> None:
    """Create a PostgreSQL login that may read the views and nothing else.

    It asks for the password, or reads it from standard input where that is not a terminal.
    """
    settings = start()
    roles.require_roles(settings)
    with open_database(settings) as database:
        password = _password()
        with database.writing() as connection:
            roles.add_reader(connection, role, password)
    typer.echo(f"{role} can now log in and read the views.")


@db.command()
def grant(role: Role) -> None:
    """Let a PostgreSQL role that exists read the views. It must have no rights on the tables."""
    settings = start()
    roles.require_roles(settings)
    with open_database(settings) as database, database.writing() as connection:
        roles.grant_views(connection, role)
    typer.echo(f"{role} can now read the views.")


def _password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
