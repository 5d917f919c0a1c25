"""Prints reports in the form that was asked for."""

import sys
from collections.abc import Iterable

from worker.results.reports import Report


def print_reports(reports: Iterable[Report], *, as_json: bool) -> bool:
    """Returns whether every study was complete."""
    complete = True
    for report in reports:
        complete &= report.complete
        (_print_line if as_json else _print_block)(report)
    return complete


def _print_line(report: Report) -> None:
    from worker.results.as_json import json_line

    sys.stdout.write(json_line(report) + "\n")


def _print_block(report: Report) -> None:
    from worker.cli.report import render_report
    from worker.cli.terminal import console

    console().print(render_report(report))
