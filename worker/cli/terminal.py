"""Tables and progress for people. Nothing that is printed here is read as markup."""

import json
import sys

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

PIPED_WIDTH = 120


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else PIPED_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def table(*headings: str) -> Table:
    columns = (Column(heading, overflow="fold") for heading in headings)
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")


def progress() -> Progress:
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(*columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def remark(sentence: str, *, event: str, as_json: bool) -> None:
    """Print a message on standard error, as JSON under `--json`."""
    sys.stderr.write((json.dumps({"event": event, "message": sentence}) if as_json else sentence) + "\n")
