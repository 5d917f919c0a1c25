"""Dates as people type them. One that can be read two ways is refused, never guessed."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from worker.common.errors import FilterError

_DAYS_IN = {"d": 1, "w": 7}
_MONTHS = [name.lower() for name in calendar.month_name[1:]]
_WORD = re.compile(r"([0-9]+)(?:st|nd|rd|th|[年月日년월일])?|([^\W0-9_]+)")


class Days(NamedTuple):
    """Both included."""

    first: date
    last: date


def parse_period(
    on: str | None, since: str | None, until: str | None, today: date
) -> tuple[date | None, date | None]:
    """The first and the last day that meet all that is given."""
    firsts = [parse_days(each, today).first for each in (on, since) if each is not None]
    lasts = [parse_days(each, today).last for each in (on, until) if each is not None]
    first, last = max(firsts, default=None), min(lasts, default=None)
    if first and last and first > last:
        raise FilterError(f"No day is both on or after {first} and on or before {last}.")
    return first, last


def parse_days(typed: str, today: date) -> Days:
    """A day, a month, a year, or a span that ends today, such as `7d`."""
    text = unicodedata.normalize("NFKC", typed).strip().lower()
    if days := _relative(text, today):
        return days
    readings = set()
    for parts in _orders(text):
        with suppress(ValueError, OverflowError):
            readings.add(_days(*parts))
    if len(readings) > 1:
        one, other = (days.first for days in sorted(readings))
        raise FilterError(
            f"The date {typed!r} may be {one.day} {one:%B} or {other.day} {other:%B}. Write {one} or {other}."
        )
    if not readings:
        raise FilterError(
            f"There is no date {typed!r}. Write it as 2026-03-14, 14 March 2026, 2026-03, today or 7d, "
            "with four digits for the year."
        )
    return readings.pop()


def _relative(text: str, today: date) -> Days | None:
    if text in {"today", "yesterday"}:
        day = today - timedelta(days=text == "yesterday")
        return Days(day, day)
    if span := re.fullmatch(r"([1-9][0-9]{0,3}) ?(d|days?|w|weeks?)", text):
        return Days(today - timedelta(days=int(span[1]) * _DAYS_IN[span[2][0]] - 1), today)
    return None


def _orders(text: str) -> list[tuple[str, ...]]:
    """Each way to read it as a year, then perhaps a month, then perhaps a day."""
    if dicom := re.fullmatch(r"([0-9]{4})([0-9]{2})([0-9]{2})", text):
        return [dicom.groups()]
    if not text[:1].isalnum():
        return []
    words = _WORD.findall(text)
    numbers = [number for number, _ in words if number]
    years = [number for number in numbers if len(number) == 4]
    others = [number for number in numbers if len(number) != 4]
    names = [name for _, name in words if name]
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
    # Wherever dates are written with dots, the day comes first.
    day_first = year, *reversed(others)
    return [day_first] if "." in text else [day_first, (year, *others)]


def _days(year: str, month: str = "", day: str = "") -> Days:
    first = date(int(year), int(month or 1), int(day or 1))
    if day:
        return Days(first, first)
    last_month = int(month or 12)
    return Days(first, date(first.year, last_month, calendar.monthrange(first.year, last_month)[1]))
