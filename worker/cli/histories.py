"""Prints nodules' scans over the years, for `thyrad results --history`."""

from collections.abc import Iterable, Sequence
from itertools import chain

from rich.text import Text

from worker.cli.rows import Form, Record, nodule_cell, patient_cell, print_rows, review_cell
from worker.cli.terminal import console, table
from worker.store.views.over_time import nodule_history


def print_histories(histories: Iterable[Sequence[Record]], form: Form) -> int:
    """Print a table for each nodule, or a row of JSON or CSV for each scan. Return the number of scans."""
    if form is not Form.TABLE:
        return print_rows(nodule_history.c.keys(), chain.from_iterable(histories), form)
    count = 0
    for scans in histories:
        listing = table("Study", "Nodule", "Size", "Grade", "Growth", "Pathology", "Review")
        for scan in scans:
            study = f"{scan['study_date'] or 'No date'}\n{scan['accession']}"
            grade = f"{scan['category']}\n{scan['acr_points']} ACR points" if scan["category"] else ""
            listing.add_row(
                study,
                nodule_cell(scan),
                _size(scan),
                grade,
                _growth(scan),
                _pathology(scan),
                review_cell(scan),
            )
        console().print(Text(patient_cell(scans[-1]).replace("\n", ", "), "bold"), listing, "", sep="\n")
        count += len(scans)
    return count


def _size(scan: Record) -> str:
    if scan["size_mm"] is None:
        return "not known"
    size = f"{'at least ' if scan['size_is_lower_bound'] else ''}{scan['dimensions'] or scan['size_mm']} mm"
    return size if scan["volume_ml"] is None else f"{size}\n{scan['volume_ml']:g} mL"


def _growth(scan: Record) -> str:
    lines = [scan["growth"].replace("_", " ")] if scan["growth"] else []
    if scan["volume_change"] is not None:
        lines.append(f"volume {scan['volume_change']:+.0%}")
    if scan["volume_change_since_first"] is not None and scan["first_study_uid"] != scan["prior_study_uid"]:
        lines.append(f"{scan['volume_change_since_first']:+.0%} since {scan['first_study_date']}")
    return "\n".join(lines)


def _pathology(scan: Record) -> str:
    bethesda = f" (Bethesda {scan['bethesda']})" if scan["bethesda"] else ""
    cytology = scan["cytology"] and f"cytology {scan['cytology']}{bethesda}"
    return "\n".join(filter(None, [cytology, scan["histology"] and f"histology {scan['histology']}"]))
