"""`thyrad-train compare`: evaluated experiments side by side."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from training.evaluation.terminal import plain


def compare(
    folders: Annotated[
        list[Path], typer.Argument(help="Experiments' folders, such as RUN/default, or those of `evaluate`.")
    ],
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the table as Markdown.")] = False,
) -> None:
    """Set evaluations of the same cases side by side, with paired DeLong tests against the first."""
    from training.evaluation.comparison import compare_folders
    from training.evaluation.templates import render

    comparison = compare_folders(folders)
    if markdown:
        typer.echo(render("comparison.md", {"comparison": comparison}), nl=False)
        return
    table, console = Table(show_lines=True), Console(highlight=False)
    for heading in comparison.rows[0]:
        table.add_column(plain(heading), overflow="fold")
    for row in comparison.rows:
        table.add_row(*map(plain, row.values()))
    console.print(table, *map(plain, comparison.notes), sep="\n")
