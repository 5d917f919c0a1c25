"""Prints reports in the form that was asked for."""

import sys
from collections.abc import Iterable

from worker.cli.report import render_report
from worker.cli.terminal import console
from worker.results.as_json import json_line
from worker.results.reports import Report


def print_reports(reports: Iterable[Report], *, as_json: bool) -> bool:
    """Print each report as JSON or as text. Return whether every study was complete."""
    complete = True
    for report in reports:
        complete &= report.complete
        if as_json:
            sys.stdout.write(json_line(report) + "\n")
        else:
            console().print(render_report(report))
    return complete
