"""Prints rows of a view as JSON or CSV, and formats the cells that their tables share."""

import codecs
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from itertools import count
from typing import Annotated, Any

import typer
from pydantic_core import to_jsonable_python

from worker.results.as_csv import write_rows
from worker.store.patients import display_name

Record = Mapping[Any, Any]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each nodule.")]
DecimalComma = Annotated[
    bool, typer.Option("--decimal-comma", help="Print CSV for an Excel that writes 14,2.")
]


class Form(Enum):
    """The form of a command's output."""

    TABLE = auto()
    JSON = auto()
    CSV = auto()
    DECIMAL_COMMA = auto()

    @classmethod
    def chosen(cls, *, as_json: bool, as_csv: bool, decimal_comma: bool) -> "Form":
        if as_json and (as_csv or decimal_comma):
            raise typer.BadParameter("choose --json or --csv, not both")
        return (
            cls.DECIMAL_COMMA if decimal_comma else cls.CSV if as_csv else cls.JSON if as_json else cls.TABLE
        )


def print_rows(columns: Sequence[str], rows: Iterable[Record], form: Form) -> int:
    """Print the rows as lines of JSON, or as CSV. Return how many there were."""
    counter = count()
    counted = (row for row, _ in zip(rows, counter, strict=False))
    if form is Form.JSON:
        for row in counted:
            sys.stdout.write(json.dumps(dict(row), default=to_jsonable_python) + "\n")
    else:
        # Excel reads UTF-8 only after a byte order mark.
        stream = codecs.getwriter("utf-8-sig")(sys.stdout.buffer)
        write_rows(columns, counted, stream, decimal_comma=form is Form.DECIMAL_COMMA)
    return next(counter)


def patient_cell(row: Record) -> str:
    issuer = row["patient_issuer"] and f" ({row['patient_issuer']})"
    return f"{display_name(row['patient_name'])}\n{row['patient_id']}{issuer}"


def nodule_cell(row: Record) -> str:
    return ", ".join(filter(None, [row["nodule_name"], row["side"], row.get("level")]))


def review_cell(row: Record) -> str:
    return f"{row['review']}, {row['bundle_status']} bundle{', synthetic' if row['synthetic'] else ''}"
