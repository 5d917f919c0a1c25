"""`thyrad follow-up`: who is due, overdue or awaiting a biopsy."""

from collections.abc import Iterable
from typing import Annotated

import typer
from sqlalchemy import RowMapping

from worker.cli.options import AsJson, start
from worker.cli.rows import AsCsv, DecimalComma, Form, nodule_cell, patient_cell, print_rows, review_cell
from worker.cli.terminal import console, remark, table
from worker.common.chunks import chunks
from worker.common.errors import FilterError
from worker.results.filters import Filter, follow_merges
from worker.results.follow_up_list import ENTRIES_PER_PAGE, FollowUpFilter, Listing, all_follow_ups
from worker.results.wording import follow_up_remark
from worker.store.patients import display_name
from worker.store.schema import open_database
from worker.store.views.over_time import follow_ups


def follow_up(
    state: Annotated[
        Listing,
        typer.Option(metavar="STATE", help="A state of the view follow_ups, closed_by_reader or all."),
    ] = Listing.TO_DO,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="A patient id.")] = None,
    issuer: Annotated[str | None, typer.Option(metavar="NAME", help="Its issuer.")] = None,
    referrer: Annotated[str, typer.Option(metavar="WORDS", help="Parts of the referrer's name.")] = "",
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    decimal_comma: DecimalComma = False,
) -> None:
    """List who is due, overdue or awaiting a biopsy, the longest due first."""
    form = Form.chosen(as_json=as_json, as_csv=as_csv, decimal_comma=decimal_comma)
    settings = start()
    try:
        # An id that was copied from the CSV may end in a tab.
        of_patient = Filter(patient_id=patient and patient.strip(), issuer=issuer and issuer.strip())
    except FilterError as error:
        raise typer.BadParameter(str(error)) from None
    with open_database(settings) as database:
        with database.reading() as connection:
            of_patient = follow_merges(connection, of_patient)
        entries = all_follow_ups(database, FollowUpFilter(state, of_patient, referrer))
        count = (
            _print_table(entries) if form is Form.TABLE else print_rows(follow_ups.c.keys(), entries, form)
        )
    if not count:
        remark(f"No entry matches in {database}.", event="no_entry", as_json=as_json)


def _print_table(entries: Iterable[RowMapping]) -> int:
    count = 0
    for page in chunks(entries, ENTRIES_PER_PAGE):
        listing = table("State", "Due", "Patient", "Study", "Nodule", "Referrer")
        for entry in page:
            listing.add_row(
                "\n".join(filter(None, [entry["state"].replace("_", " "), follow_up_remark(entry)])),
                str(entry["due_on"]),
                patient_cell(entry),
                f"{entry['study_date'] or 'No date'} {entry['accession']}\n{review_cell(entry)}",
                ": ".join(filter(None, [nodule_cell(entry), entry["category"]]))
                + (f", {entry['size_mm']:g} mm" if entry["size_mm"] else ""),
                display_name(entry["referrer"]) if entry["referrer"] else "",
            )
        console().print(listing)
        count += len(page)
    return count
