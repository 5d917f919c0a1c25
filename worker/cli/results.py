"""`thyrad results`: the stored results."""

import io
import sys
from typing import Annotated

import typer

from pipeline.study.result import Status
from worker.cli.options import AsJson, start

STUDIES_ON_SCREEN = 50


def results(
    study: Annotated[list[str] | None, typer.Option(metavar="UID", help="A study UID; may repeat.")] = None,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="A patient id.")] = None,
    issuer: Annotated[str | None, typer.Option(help="The issuer of the patient id.")] = None,
    accession: Annotated[str | None, typer.Option(help="An accession number.")] = None,
    status: Annotated[list[Status] | None, typer.Option(help="May repeat.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**9, help="Only the latest studies.", show_default="50, or all for JSON and CSV"
        ),
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each nodule.")] = False,
) -> None:
    """Print the stored results, the latest last."""
    if as_json and as_csv:
        raise typer.BadParameter("choose --json or --csv, not both")
    settings = start()
    from worker.cli.output import print_reports
    from worker.cli.terminal import remark
    from worker.results.as_csv import write_csv
    from worker.results.reports import Filter, find_studies, read_reports
    from worker.store.schema import open_database

    usual_limit = None if as_json or as_csv else STUDIES_ON_SCREEN
    with open_database(settings) as database:
        wanted = Filter(study or (), patient, issuer, accession, status or ())
        study_ids = find_studies(database, wanted, limit or usual_limit)
        if as_csv:
            # Excel reads UTF-8 only after a byte order mark.
            stream = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8-sig", newline="")
            write_csv(read_reports(database, study_ids), stream)
            stream.detach()
        else:
            print_reports(read_reports(database, study_ids), as_json=as_json)
    if not study_ids:
        remark(f"No study matches in {database}.", event="no_study", as_json=as_json)
    elif limit is None and len(study_ids) == usual_limit:
        remark(f"These are the latest {usual_limit}; --limit shows more.", event="limited", as_json=as_json)
