"""`thyrad tidy`: applies retention now, as `thyrad serve` does by itself."""

import typer

from worker.cli.options import start
from worker.common.plurals import counted
from worker.retention.scheduler import apply_retention
from worker.store.schema import open_database


def tidy() -> None:
    """Remove the images that the retention settings let go."""
    settings = start()
    with open_database(settings) as database:
        removed = apply_retention(settings, database)
    typer.echo(f"Removed {counted(removed, 'file')} from the spool.")
    if settings.retains_all:
        typer.echo(
            "Neither THYRAD_RETENTION_DAYS nor THYRAD_RETENTION_FREE_MB is set, so every image is kept."
        )
