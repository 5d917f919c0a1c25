"""`thyrad doctor`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from worker.cli.exits import Exit
from worker.cli.options import AsJson

if TYPE_CHECKING:
    from worker.cli.doctor_checks import Finding

STYLES = {"ok": "green", "skipped": "dim", "warning": "yellow", "failed": "bold red"}


def doctor(as_json: AsJson = False) -> None:
    """Check the settings, database, schema, broker, spool, GPU, bundle and destination, and name remedies.

    It sends no report and changes no data. It exits with 1 if a check fails, and with 0 on warnings alone.
    """
    from worker.cli.doctor_checks import Verdict, examine
    from worker.common.logs import configure_logging

    configure_logging("error")
    verdicts = set()
    for name, finding in examine():
        verdicts.add(finding.verdict)
        if as_json:
            typer.echo(json.dumps({"check": name, **asdict(finding)}))
        else:
            _show(name, finding)
    if Verdict.FAILED in verdicts:
        raise typer.Exit(Exit.ERROR)


def _show(name: str, finding: "Finding") -> None:
    from rich.table import Column, Table

    from worker.cli.terminal import console

    columns = Column(width=12, style="bold"), Column(width=8, style=STYLES[finding.verdict])
    line = Table.grid(*columns, Column(overflow="fold"), padding=(0, 1))
    line.add_row(name, finding.verdict, finding.detail)
    if finding.remedy:
        line.add_row("", "remedy", finding.remedy)
    console().print(line)
