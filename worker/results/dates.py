"""Parses the dates of a search filter. An ambiguous date is refused, never guessed."""

import re
import unicodedata
from datetime import date, timedelta

from pipeline.sheets.dates import DateRange, possible_dates
from worker.common.errors import FilterError

_DAYS_IN = {"d": 1, "w": 7}


def parse_period(
    on: str | None, since: str | None, until: str | None, today: date
) -> tuple[date | None, date | None]:
    """Return the first and the last day that meet all the given filters."""
    firsts = [parse_days(typed, today).first for typed in (on, since) if typed is not None]
    lasts = [parse_days(typed, today).last for typed in (on, until) if typed is not None]
    first, last = max(firsts, default=None), min(lasts, default=None)
    if first and last and first > last:
        raise FilterError(f"No day is both on or after {first} and on or before {last}.")
    return first, last


def parse_days(typed: str, today: date) -> DateRange:
    """Parse a day, a month, a year, or a span that ends today, such as `7d`."""
    text = unicodedata.normalize("NFKC", typed).strip().lower()
    if days := _relative(text, today):
        return days
    meanings = possible_dates(text)
    if len(meanings) > 1:
        one, other = (days.first for days in meanings)
        raise FilterError(
            f"The date {typed!r} may be {one.day} {one:%B} or {other.day} {other:%B}. Write {one} or {other}."
        )
    if not meanings:
        raise FilterError(
            f"There is no date {typed!r}. Write it as 2026-03-14, 14 March 2026, 2026-03, today or 7d, "
            "with four digits for the year."
        )
    return meanings[0]


def _relative(text: str, today: date) -> DateRange | None:
    if text in {"today", "yesterday"}:
        day = today - timedelta(days=text == "yesterday")
        return DateRange(day, day)
    if span := re.fullmatch(r"([1-9][0-9]{0,3}) ?(d|days?|w|weeks?)", text):
        return DateRange(today - timedelta(days=int(span[1]) * _DAYS_IN[span[2][0]] - 1), today)
    return None
