"""Reports as a spreadsheet: a row for each nodule, and one for each study that has none."""

import csv
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from worker.results.reports import Report
from worker.results.rows import grade_row, nodule_row

STUDY_COLUMNS = (
    *("study_date", "study_uid", "patient_id", "patient_issuer", "patient_name", "accession", "revision"),
    *("status", "complete", "review", "bundle_id", "bundle_status", "synthetic", "summary"),
)
NODULE_COLUMNS = (
    *("nodule", "system", "source", "category", "range_low", "range_high", "probabilities"),
    *("advice", "advice_reason", "size_mm", "size_is_lower_bound"),
    *("composition", "echogenicity", "shape", "margin", "foci", "not_assessed"),
)
# With their full-width twins, which East Asian editions of Excel also evaluate.
FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def write_csv(reports: Iterable[Report], stream: TextIO) -> None:
    columns = (*STUDY_COLUMNS, *NODULE_COLUMNS, "notes")
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    for report in reports:
        writer.writerows([_cell(row.get(column)) for column in columns] for row in _rows(report))


def _rows(report: Report) -> Iterator[dict[str, Any]]:
    study = {column: getattr(report, column) for column in STUDY_COLUMNS}
    if not report.nodules:
        yield study | {"notes": " ".join(report.sentences)}
    for number, nodule in report.nodules.items():
        shares = ", ".join(f"{name}: {share:.2f}" for name, share in nodule.grade.probabilities.items())
        own = {
            "nodule": number,
            "probabilities": shares,
            "notes": " ".join([*nodule.notes, *report.sentences]),
        }
        yield study | nodule_row(nodule) | grade_row(nodule.grade) | own


def _cell(value: object) -> object:
    """Where the list separator is a semicolon, Excel starts a new cell at each one, quoted or not."""
    if not isinstance(value, str):
        return value
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(FORMULA_SIGNS) else part for part in value.split(";")
    )
