"""`thyrad doctor`."""

import json
from dataclasses import asdict

import typer
from rich.table import Column, Table

from worker.cli.doctor_checks import CheckResult, CheckStatus, run_checks
from worker.cli.exits import Exit
from worker.cli.options import AsJson
from worker.cli.terminal import console
from worker.common.logs import configure_logging

STYLES = {"ok": "green", "skipped": "dim", "warning": "yellow", "failed": "bold red"}


def doctor(as_json: AsJson = False) -> None:
    """Check the settings, database, schema, broker, spool, GPU, bundle, PACS and RIS, and name remedies.

    It sends no report and changes no data. It exits with 1 if a check fails, and with 0 on warnings alone.
    """
    configure_logging("error")
    statuses = set()
    for name, result in run_checks():
        statuses.add(result.verdict)
        if as_json:
            typer.echo(json.dumps({"check": name, **asdict(result)}))
        else:
            _show(name, result)
    if CheckStatus.FAILED in statuses:
        raise typer.Exit(Exit.ERROR)


def _show(name: str, result: CheckResult) -> None:
    columns = Column(width=12, style="bold"), Column(width=8, style=STYLES[result.verdict])
    line = Table.grid(*columns, Column(overflow="fold"), padding=(0, 1))
    line.add_row(name, result.verdict, result.detail)
    if result.remedy:
        line.add_row("", "remedy", result.remedy)
    console().print(line)
