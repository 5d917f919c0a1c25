"""Reports as a spreadsheet: a row for each nodule, and one for each study that has none."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pipeline.study.result import Nodule
from worker.results.reports import Report
from worker.results.rows import grade_row, nodule_row

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

STUDY_COLUMNS = (
    *("study_date", "study_uid", "patient_id", "patient_issuer", "patient_name", "accession", "revision"),
    *("status", "complete", "review", "review_stage", "signed_by", "bundle_id", "bundle_status"),
    *("synthetic", "summary"),
)
DESCRIPTORS = "composition", "echogenicity", "shape", "margin", "foci"
KEPT_FROM_THE_MODEL = "category", "advice", "size_mm", *DESCRIPTORS
NODULE_COLUMNS = (
    *("nodule", "decision", "merged_into", "side"),
    *("system", "source", "category", "range_low", "range_high", "probabilities"),
    *("advice", "advice_reason", "size_mm", "size_is_lower_bound", *DESCRIPTORS, "not_assessed"),
    *(f"model_{name}" for name in KEPT_FROM_THE_MODEL),
)
RISK_COLUMNS = "risk", "risk_meaning", "risk_prevalence", "biopsy_probability", "advice_turns_on"
MEASURED_COLUMNS = (
    *("nodule_name", "level", "sonographer_number", "length_mm", "width_mm", "depth_mm", "dimensions"),
    *("volume_ml", "origins", "measurement_doubts"),
)
HISTORY_COLUMNS = (
    "sex",
    "referrer",
    "acr_points",
    "prior_study_uid",
    "prior_nodule",
    "growth",
    "volume_change",
)
COLUMNS = (
    *STUDY_COLUMNS,
    *NODULE_COLUMNS,
    "notes",
    *RISK_COLUMNS,
    *MEASURED_COLUMNS,
    *HISTORY_COLUMNS,
    "impression",
)
IDENTIFIERS = {
    "study_uid",
    "patient_id",
    "patient_issuer",
    "patient_name",
    "accession",
    "signed_by",
    "bundle_id",
    *("referrer", "prior_study_uid", "first_study_uid", "closed_reviewer", "closed_reason"),
}

# With their full-width twins, which East Asian editions of Excel also evaluate.
_FORMULA = r'(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])'
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# What Excel may turn into a number, a date, a time or a truth value, such as 007, 1-2, 12E3 or MAR1.
_CONVERTIBLE = re.compile(rf"(?=.*\d)[\d\W]*(e|[ap]m?$|{_MONTH})?[\d\W]*|true|false", re.IGNORECASE)
# A whole number that it shows digit for digit, or a UID.
_HARMLESS = re.compile(r"[1-9][0-9]{0,10}|[0-9]+(\.[0-9]+){4,}")


def write_csv(
    reports: Iterable[Report], stream: "SupportsWrite[str]", *, decimal_comma: bool = False
) -> None:
    """Write reports as CSV."""
    rows = (row for report in reports for row in _rows(report))
    write_rows(COLUMNS, rows, stream, decimal_comma=decimal_comma)


def write_rows(
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    stream: "SupportsWrite[str]",
    *,
    decimal_comma: bool,
) -> None:
    """Write CSV that Excel opens safely.

    With `decimal_comma`, cells are separated by semicolons: an Excel that writes 14,2 expects those, and
    reads 14.2 as a date.
    """
    writer = csv.writer(stream, delimiter=";" if decimal_comma else ",", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([_cell(name, row.get(name), decimal_comma) for name in columns] for row in rows)


def _rows(report: Report) -> Iterator[dict[str, Any]]:
    """Yield a report's rows. A nodule that a reader dismissed has one too, with only the model's columns."""
    study = {column: getattr(report, column) for column in (*STUDY_COLUMNS, "sex", "referrer")}
    study["impression"] = report.signed_report.get("impression")
    study["notes"] = " ".join(report.sentences)
    if not report.nodules and not report.model_nodules:
        yield study
    for number in (*report.nodules, *report.dismissed):
        row = study | {
            "nodule": number,
            "nodule_name": report.name_of(number),
            **report.decision_on(number)._asdict(),
        }
        if seen := report.model_nodules.get(number):
            columns = _nodule(seen)
            row |= {"system": seen.grade.system} | {
                f"model_{name}": columns.get(name) for name in KEPT_FROM_THE_MODEL
            }
        if nodule := report.nodules.get(number):
            row |= _nodule(nodule) | {"notes": " ".join([*nodule.notes, *report.sentences])}
        yield row


def _nodule(nodule: Nodule) -> dict[str, Any]:
    shares = ", ".join(f"{name}: {share:.0%}" for name, share in nodule.grade.probabilities.items())
    risk = nodule.risk and round(nodule.risk.probability, 4)
    row = nodule_row(nodule)
    row |= {
        "risk": risk,
        "origins": ", ".join(f"{name}: {origin}" for name, origin in row["origins"].items()),
    }
    return row if nodule.undescribed else row | grade_row(nodule.grade) | {"probabilities": shares}


def _cell(column: str, value: object, decimal_comma: bool) -> object:
    if isinstance(value, float) and decimal_comma:
        return str(value).replace(".", ",")
    if not isinstance(value, str):
        return value
    # An Excel that expects the other separator splits at each of those and at each line end, quoted or not.
    other = "," if decimal_comma else ";"
    text = re.sub(f"(^|{other}){_FORMULA}", r"\1'", re.sub(r"[\x00-\x1f]", " ", value))
    converted = column in IDENTIFIERS and _CONVERTIBLE.fullmatch(text) and not _HARMLESS.fullmatch(text)
    # A tab at the end does not show, and keeps the cell text.
    return f"{text}\t" if converted and not text.startswith("'") else text
