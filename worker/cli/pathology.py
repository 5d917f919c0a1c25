"""`thyrad pathology`: imports a laboratory's results."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.sheets.dates import DateOrder
from worker.cli.exits import Exit
from worker.cli.options import operator, start
from worker.common.plurals import counted
from worker.feedback.pathology import import_pathology
from worker.feedback.specimens import read_specimens
from worker.store.edits import PathologyKind
from worker.store.schema import open_database


def pathology(
    table: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A CSV file or xlsx workbook.")],
    kind: Annotated[PathologyKind | None, typer.Option(help="For the rows that do not say.")] = None,
    dates: Annotated[DateOrder | None, typer.Option(help="How to read 01/02/2026.")] = None,
    skip_problems: Annotated[
        bool, typer.Option("--skip-problems", help="Import the good rows even if others are not.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Match the rows, and change nothing.")] = False,
) -> None:
    """Record cytology and histology from a table. Importing it again changes nothing."""
    settings = start()
    specimens = read_specimens(table, kind, dates)
    with open_database(settings) as database:
        imported = import_pathology(
            database, specimens, operator(), skip_problems=skip_problems, dry_run=dry_run
        )
    if specimens.unused:
        typer.echo(f"Columns not used: {', '.join(map(repr, specimens.unused))}.")
    for row, problem in imported.problems:
        typer.echo(f"Row {row}: {problem}")
    typer.echo(
        f"{'Recorded' if imported.written else 'Ready to record'}: {counted(len(imported.new), 'result')}. "
        f"Known already: {imported.known:,}. Rows without a result: {specimens.waiting:,}."
    )
    if imported.problems and not imported.written:
        typer.echo("Nothing was imported. Mend the rows above, or give --skip-problems.")
    if imported.problems:
        raise typer.Exit(Exit.ATTENTION if imported.written else Exit.ERROR)
