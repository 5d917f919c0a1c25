"""`thyrad results`: the stored results."""

import codecs
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated

import typer

from worker.cli.histories import print_histories
from worker.cli.listing import print_listing
from worker.cli.options import AsJson, start
from worker.cli.output import print_reports
from worker.cli.rows import AsCsv, DecimalComma, Form
from worker.cli.terminal import remark
from worker.common.errors import FilterError
from worker.results.as_csv import write_csv
from worker.results.dates import parse_period
from worker.results.filters import Filter, follow_merges, parse_states
from worker.results.nodule_history import read_histories
from worker.results.reports import Report, find_studies, read_reports
from worker.store.schema import open_database

STUDIES_ON_SCREEN = 50
STATE_HELP = (
    "pending, held, graded, no_nodule, not_gradable or failed; signed, or preliminary, "
    "which is unread, started, reopened or amending. May repeat."
)
GRADE_HELP = "A nodule's grade: TR5, kwak:4B, 4B for the grade shown, TR4+ for that or worse. May repeat."
DATE_HELP = "The study's day, month or year, or the last days: 2026-03-14, '14 Mar 2026', 2026-03, today, 7d."


def results(
    study: Annotated[list[str] | None, typer.Option(metavar="UID", help="A study UID; may repeat.")] = None,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="A patient id.")] = None,
    issuer: Annotated[str | None, typer.Option(metavar="NAME", help="The issuer of the patient id.")] = None,
    accession: Annotated[str | None, typer.Option(metavar="NUMBER", help="An accession number.")] = None,
    search: Annotated[str, typer.Option(metavar="WORDS", help="Starts of a name, id or accession.")] = "",
    on: Annotated[str | None, typer.Option("--date", metavar="DATE", help=DATE_HELP)] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="On or after this date.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="On or before this date.")] = None,
    grade: Annotated[list[str] | None, typer.Option("--grade", metavar="GRADE", help=GRADE_HELP)] = None,
    state: Annotated[
        list[str] | None, typer.Option("--state", "--status", metavar="STATE", help=STATE_HELP)
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10**9,
            metavar="N",
            help="Only the latest studies.",
            show_default="50, or all for JSON and CSV",
        ),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Print whole reports, not a table.")] = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    decimal_comma: DecimalComma = False,
    history: Annotated[
        bool, typer.Option("--history", help="Print each nodule's scans and growth over the years.")
    ] = False,
    nodule: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print the history of this nodule only.")
    ] = None,
) -> None:
    """Print the stored results, as readers have left them, the latest last."""
    form = Form.chosen(as_json=as_json, as_csv=as_csv, decimal_comma=decimal_comma)
    as_csv |= decimal_comma
    settings = start()
    try:
        statuses, stages = parse_states(state or ())
        first, last = parse_period(on, since, until, datetime.now().astimezone().date())
        # An id that was copied from the CSV may end in a tab.
        patient, issuer, accession = (text and text.strip() for text in (patient, issuer, accession))
        wanted = Filter(
            study or (), patient, issuer, accession, statuses, stages, grade or (), first, last, search
        )
    except FilterError as error:
        raise typer.BadParameter(str(error)) from None
    usual_limit = None if as_json or as_csv else STUDIES_ON_SCREEN
    tally = _Tally()
    with open_database(settings) as database:
        with database.reading() as connection:
            wanted = follow_merges(connection, wanted)
        study_ids = find_studies(database, wanted, limit or usual_limit)
        if history or nodule:
            if not print_histories(
                read_histories(database, study_ids, nodule and nodule.strip().upper()), form
            ):
                remark(f"No nodule matches in {database}.", event="no_nodule", as_json=as_json)
            return
        reports = tally.count(read_reports(database, study_ids))
        if as_csv:
            _print_csv(reports, decimal_comma)
        else:
            _print(reports, as_json, full or _wants_detail(wanted))
    if not tally.studies:
        remark(f"No study matches in {database}.", event="no_study", as_json=as_json)
    elif limit is None and tally.studies == usual_limit:
        remark(f"These are the latest {usual_limit}; --limit shows more.", event="limited", as_json=as_json)
    if patient and len(tally.issuers) > 1:
        sentence = "That id comes from several issuers, so these may be different patients; --issuer chooses."
        remark(sentence, event="several_issuers", as_json=as_json)


class _Tally:
    def __init__(self) -> None:
        self.studies = 0
        self.issuers: set[str] = set()

    def count(self, reports: Iterable[Report]) -> Iterator[Report]:
        for report in reports:
            self.studies += 1
            self.issuers.add(report.patient_issuer)
            yield report


def _wants_detail(wanted: Filter) -> bool:
    """Return whether to print whole reports. Only those explain a held study's conflict."""
    return bool(wanted.study_uids) or list(wanted.statuses) == ["held"]


def _print_csv(reports: Iterable[Report], decimal_comma: bool) -> None:
    # Excel reads UTF-8 only after a byte order mark.
    write_csv(reports, codecs.getwriter("utf-8-sig")(sys.stdout.buffer), decimal_comma=decimal_comma)


def _print(reports: Iterable[Report], as_json: bool, full: bool) -> None:
    if as_json or full:
        print_reports(reports, as_json=as_json)
    else:
        print_listing(reports)
