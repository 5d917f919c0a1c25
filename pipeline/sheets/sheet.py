"""Finds the table in a CSV file or a workbook."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from pipeline.core.errors import ThyradError
from pipeline.sheets.cells import tidy

WORKBOOKS = (".xlsx", ".xlsm")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
SEPARATORS = ",;\t|"
MAX_HEADING_ROW = 50

Rows = Iterator[list[str]]


class SheetError(ThyradError):
    """A file holds no table that can be read."""


@dataclass(frozen=True)
class SheetLayout:
    """The kind of table that is looked for."""

    is_heading_row: Callable[[list[str]], bool]
    needs: str
    """The headings that it must have, and what to do without them."""


@dataclass(frozen=True)
class Sheet:
    """A table's headings and rows."""

    headings: list[str]
    rows: list[tuple[int, list[str]]]
    """The rows below the headings that are not empty, each with its row number in a spreadsheet."""


def read_sheet(path: Path, layout: SheetLayout) -> Sheet:
    """Load a table. The headings are the first row that fits the layout, which also decides the separator."""
    if path.suffix.lower() not in SUFFIXES:
        raise SheetError(f"{path} is not a table. Save it as .csv or .xlsx.")
    is_workbook = path.suffix.lower() in WORKBOOKS
    try:
        tables = _worksheets(path) if is_workbook else _csv_tables(path)
        sheets = {name: sheet for name, rows in tables.items() if (sheet := _table(rows, layout))}
    except (csv.Error, zipfile.BadZipFile, KeyError, ParseError) as error:
        raise SheetError(f"{path} is damaged or encrypted ({error}). Open it and save it again.") from error
    if not sheets:
        raise SheetError(f"{path} has no row of headings with {layout.needs}")
    if is_workbook and len(sheets) > 1:
        raise SheetError(f"{path} has a table on the sheets {list(sheets)}. Join them, or hide all but one.")
    return next(iter(sheets.values()))


def is_remark(row: list[str]) -> bool:
    """Whether a row is marked as a comment or a total."""
    first = next(filter(None, row))
    return first.startswith("# ") or first.casefold().rstrip(":") in ("total", "totals", "sum")


def _table(rows: Iterable[list[str]], layout: SheetLayout) -> Sheet | None:
    numbered = enumerate(([tidy(cell) for cell in row] for row in rows), 1)
    for _, headings in islice(numbered, MAX_HEADING_ROW):
        if layout.is_heading_row(headings):
            return Sheet(
                headings, [(number, row) for number, row in numbered if any(row) and row != headings]
            )
    return None


def _csv_tables(path: Path) -> dict[str, Rows]:
    """Parse a text file once with each possible separator."""
    from ftfy import guess_bytes  # noqa: PLC0415 - slow to import

    text, _ = guess_bytes(path.read_bytes())
    return {
        separator: csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for separator in SEPARATORS
    }


def _worksheets(path: Path) -> dict[str, Rows]:
    from openpyxl import load_workbook  # noqa: PLC0415 - slow to import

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
