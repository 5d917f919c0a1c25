"""`thyrad db`."""

import typer

from worker.cli.options import start

db = typer.Typer(help="Look after the database.", no_args_is_help=True, rich_markup_mode=None)


@db.command()
def upgrade() -> None:
    """Create the tables, or bring them up to this release."""
    settings = start()
    from worker.store import schema
    from worker.store.database import Database

    with Database(settings) as database:
        before = schema.upgrade(database)
    state = "was already" if before == schema.SCHEMA else "is now"
    typer.echo(f"The database at {database} {state} at schema {schema.SCHEMA}.")
