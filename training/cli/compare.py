"""`thyrad-train compare`: evaluated experiments side by side."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from training.common.terminal import plain
from training.evaluation.comparison import compare_folders
from training.evaluation.templates import render


def compare(
    folders: Annotated[
        list[Path], typer.Argument(help="Experiments' folders, such as RUN/default, or those of `evaluate`.")
    ],
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the table as Markdown.")] = False,
) -> None:
    """Set evaluations of the same cases side by side, with paired DeLong tests against the first."""
    comparison = compare_folders(folders)
    if markdown:
        typer.echo(render("comparison.md", {"comparison": comparison}), nl=False)
        return
    # A section for each figure, since nine columns of intervals fit no terminal.
    name, *headings = comparison.rows[0]
    table, console = Table("Figure", name, "Value"), Console(highlight=False)
    for heading in headings:
        for place, row in enumerate(row for row in comparison.rows if row[heading]):
            table.add_row(plain("" if place else heading), plain(row[name]), plain(row[heading]))
        table.add_section()
    console.print(table, *map(plain, comparison.notes), sep="\n")
