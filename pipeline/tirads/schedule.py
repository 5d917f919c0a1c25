"""When a nodule is scanned again. A category's schedule counts from the nodule's first scan."""

from calendar import monthrange
from datetime import date

from pipeline.tirads.table import Category

YEAR_MONTHS = 12
STABLE_MONTHS = 60
"""Follow-up ends once the size has been stable for this long."""
EARLY_MONTHS = 3
"""A scan that comes this much before its date counts as the scheduled one."""


def add_months(day: date, months: int) -> date:
    """Return the same day of a later month, or that month's last day. It is never beyond `date.max`."""
    year, month = divmod(day.year * YEAR_MONTHS + day.month - 1 + months, YEAR_MONTHS)
    if year > date.max.year:
        return date.max
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def months_between(start: date, end: date) -> int:
    """Return the time from one day to another, to the nearest month."""
    return round((end - start).days * YEAR_MONTHS / 365.25)


def has_reached(start: date, end: date, months: int) -> bool:
    """Whether a scan on `end` counts as the one that is due `months` after `start`, or as a later one."""
    return end >= add_months(start, months - EARLY_MONTHS)


def shortest_interval(category: Category) -> int:
    """Return the least months between two scans: a year, unless the category's schedule starts sooner."""
    return min(YEAR_MONTHS, category.rescan_months[0])


def remaining_scans(category: Category, first_scan: date, scanned_on: date) -> list[date]:
    """Return the dates of the scheduled scans that are still to come."""
    interval = shortest_interval(category)
    dates: list[date] = []
    for months in category.rescan_months:
        if not has_reached(first_scan, scanned_on, months):
            earliest = add_months(dates[-1] if dates else scanned_on, interval)
            dates.append(max(add_months(first_scan, months), earliest))
    return dates
