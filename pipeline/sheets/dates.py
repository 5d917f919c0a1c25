"""Parses dates as people and spreadsheets write them. An ambiguous date is never guessed.

dateutil is not used because it guesses: it reads 03/04/2026 one way, and fills in missing parts from today.
"""

import calendar
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

from pipeline.sheets.sheet import SheetError

_MONTHS = [name.lower() for name in calendar.month_name[1:]]
_TOKEN = re.compile(r"([0-9]+)(?:st|nd|rd|th|[年月日년월일])?|([^\W0-9_]+)")
_TIME = re.compile(r"[T\s,]+\d{1,2}:\d\d.*$")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d\d?) (\d\d?) \d{4}")
_SHORT_YEAR = re.compile(r"(\d\d? (?:\d\d?|[a-zA-Z]{3})) (\d\d)")
_CENTURY_PIVOT = 69
"""As in POSIX, 69 is 1969 and 68 is 2068."""
_EXCEL_EPOCH = date(1899, 12, 30)


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class DateRange(NamedTuple):
    """A day, a month or a year. Both ends are included."""

    first: date
    last: date


def possible_dates(text: str, order: DateOrder | None = None) -> list[DateRange]:
    """Return all that the text can mean, earliest first: nothing if it is no date, two if it is ambiguous.

    The year must have four digits. `order` decides dates such as 03/04/2026.
    """
    ranges = set()
    for fields in _possible_fields(unicodedata.normalize("NFKC", text).strip().lower(), order):
        with suppress(ValueError, OverflowError):
            ranges.add(_date_range(*fields))
    return sorted(ranges)


def infer_date_order(cells: Iterable[str]) -> DateOrder | None:
    """Infer the order that a table's dates use: 25/01/2026 decides 01/02/2026. None if they conflict."""
    orders = set()
    for cell in cells:
        if parts := _YEAR_LAST.fullmatch(_normalise_cell(cell)):
            if int(parts[1]) > len(_MONTHS) or "." in _TIME.sub("", cell):
                orders.add(DateOrder.DAY_FIRST)
            if int(parts[2]) > len(_MONTHS):
                orders.add(DateOrder.MONTH_FIRST)
    return orders.pop() if len(orders) == 1 else None


def parse_cell_date(cell: str, order: DateOrder | None) -> date:
    """Parse a table's cell as one day. An error does not quote the date, which is a patient's."""
    if serial := re.fullmatch(r"([3-6]\d{4})([.,]\d+)?", cell):
        return _EXCEL_EPOCH + timedelta(int(serial[1]))
    text = _normalise_cell(cell)
    parts = _YEAR_LAST.fullmatch(text)
    if parts and order is None and int(parts[1]) != int(parts[2]):
        raise SheetError("may have the day or the month first. Write it as 2026-01-31, or give --dates")
    ranges = possible_dates(text, order)
    if len(ranges) != 1 or ranges[0].first != ranges[0].last:
        raise SheetError("is not a date. Write it as 2026-01-31")
    return ranges[0].first


def _normalise_cell(cell: str) -> str:
    """Drop the weekday, the time and the punctuation, and give the year four digits."""
    day = _WEEKDAY.sub("", _TIME.sub("", unicodedata.normalize("NFKC", cell)))
    text = " ".join(re.findall(r"[a-zA-Z0-9]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", day)))
    if short := _SHORT_YEAR.fullmatch(text):
        century = 19 if int(short[2]) >= _CENTURY_PIVOT else 20
        return f"{short[1]} {century}{short[2]}"
    return text


def _possible_fields(text: str, order: DateOrder | None) -> list[tuple[str, ...]]:
    """List each way to split the text into a year, an optional month and an optional day."""
    if dicom := re.fullmatch(r"([0-9]{4})([0-9]{2})([0-9]{2})", text):
        return [dicom.groups()]
    if not text[:1].isalnum():
        return []
    tokens = _TOKEN.findall(text)
    numbers = [number for number, _ in tokens if number]
    years = [number for number in numbers if len(number) == 4]
    others = [number for number in numbers if len(number) != 4]
    names = [name for _, name in tokens if name]
    if len(years) != 1 or len(names) + len(others) > 2 or len(names) > 1:
        return []
    (year,) = years
    if names:
        (name,) = names
        months = [place for place, month in enumerate(_MONTHS, 1) if month.startswith(name) and name[2:]]
        return [(year, str(month), *others) for month in months]
    if numbers[0] == year:
        return [(year, *others)]
    if numbers[-1] != year:
        return []
    day_first, month_first = (year, *reversed(others)), (year, *others)
    if order is DateOrder.MONTH_FIRST:
        return [month_first]
    # Wherever dates are written with dots, the day comes first.
    if order is DateOrder.DAY_FIRST or "." in text:
        return [day_first]
    return [day_first, month_first]


def _date_range(year: str, month: str = "", day: str = "") -> DateRange:
    first = date(int(year), int(month or 1), int(day or 1))
    if day:
        return DateRange(first, first)
    last_month = int(month or 12)
    return DateRange(first, date(first.year, last_month, calendar.monthrange(first.year, last_month)[1]))
