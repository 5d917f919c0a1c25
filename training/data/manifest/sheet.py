"""Finds the table in a CSV file or a workbook."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from training.data.drawings import DataError
from training.data.manifest.columns import Column, column_of

WORKBOOKS = (".xlsx", ".xlsm")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50

Rows = Iterator[list[str]]


@dataclass(frozen=True)
class Sheet:
    headings: list[str]
    rows: list[tuple[int, list[str]]]
    """Those below the headings that hold anything, each with its number in a spreadsheet."""


def read_sheet(path: Path) -> Sheet:
    """The headings are the first row that names an image and a patient; that settles the separator too."""
    if path.suffix.lower() not in SUFFIXES:
        raise DataError(f"{path} is not a manifest. Save it as .csv or .xlsx.")
    is_workbook = path.suffix.lower() in WORKBOOKS
    try:
        tables = _worksheets(path) if is_workbook else _splittings(path)
        sheets = {name: sheet for name, rows in tables.items() if (sheet := _table(rows))}
    except (csv.Error, zipfile.BadZipFile, KeyError, ParseError) as error:
        raise DataError(f"{path} is damaged or encrypted ({error}). Open it and save it again.") from error
    if not sheets:
        raise DataError(
            f"{path} has no row of headings with both 'image' and 'patient'. Add them. "
            "If each image is of a different patient, copy the image column as the patient."
        )
    if is_workbook and len(sheets) > 1:
        raise DataError(f"{path} lists images on the sheets {list(sheets)}. Join them, or hide all but one.")
    return next(iter(sheets.values()))


def _table(rows: Iterable[list[str]]) -> Sheet | None:
    numbered = enumerate(([cell.strip().strip("\u200b\ufeff") for cell in row] for row in rows), 1)
    for _, headings in islice(numbered, HEADER_WITHIN):
        if {Column.IMAGE, Column.PATIENT} <= set(map(column_of, headings)):
            return Sheet(
                headings, [(number, row) for number, row in numbered if any(row) and row != headings]
            )
    return None


def _splittings(path: Path) -> dict[str, Rows]:
    from ftfy import guess_bytes

    text, _ = guess_bytes(path.read_bytes())
    return {
        separator: csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for separator in SEPARATORS
    }


def _worksheets(path: Path) -> dict[str, Rows]:
    from openpyxl import load_workbook

    tables: dict[str, Rows] = {}
    for sheet in load_workbook(path, data_only=True).worksheets:
        if sheet.sheet_state != "visible":
            continue
        rows = [["" if value is None else str(value) for value in row] for row in sheet.values]
        # A cell merged down several rows, as a patient's often is, holds for each of them.
        for span in sheet.merged_cells.ranges:
            for row in rows[span.min_row : span.max_row]:
                row[span.min_col - 1] = rows[span.min_row - 1][span.min_col - 1]
        tables[sheet.title] = iter(rows)
    return tables
