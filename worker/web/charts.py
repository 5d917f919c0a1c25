"""Lays out the quality page's plots. The template turns them into SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from worker.feedback.quality import Agreement, Proportion

WIDTH, HEIGHT = 520, 190
LEFT, RIGHT, TOP, BOTTOM = 42, 14, 10, 26
MAX_LABELS = 6
DODGE = 4
"""The offset of each kind of read from its month's position, so that their intervals do not overlap."""


class ChartPoint(NamedTuple):
    """One month's value and confidence interval, in SVG coordinates."""

    x: float
    y: float
    low: float
    high: float
    month: date
    share: Proportion


@dataclass(frozen=True)
class Chart:
    months: list[tuple[float, date]]
    """The months to label, with their x positions."""
    series: dict[bool, list[ChartPoint]]
    """By whether the reads were blinded."""


def height_of(share: float) -> float:
    """Return the y position of a proportion."""
    return round(TOP + (1 - share) * (HEIGHT - TOP - BOTTOM), 1)


def months_until(last: date, count: int) -> list[date]:
    """Return the first days of the `count` months that end with the month of `last`."""
    end = last.year * 12 + last.month
    return [date(index // 12, index % 12 + 1, 1) for index in range(end - count, end)]


def months_spanning(months: Sequence[date]) -> list[date]:
    first, last = min(months), max(months)
    return months_until(last, 12 * (last.year - first.year) + last.month - first.month + 1)


def chart_of(agreements: Sequence[Agreement], measure: str, months: Sequence[date]) -> Chart:
    """Lay out one measure by month.

    A month without reads keeps its place on the axis.
    """
    pitch = (WIDTH - LEFT - RIGHT) / len(months)
    places = {month: round(LEFT + pitch * (index + 0.5), 1) for index, month in enumerate(months)}
    series: dict[bool, list[ChartPoint]] = {False: [], True: []}
    for agreement in agreements:
        share: Proportion = getattr(agreement, measure)
        if agreement.month in places and share.value is not None and share.interval:
            low, high = map(height_of, share.interval)
            x = places[agreement.month] + min(DODGE, pitch / 5) * (1 if agreement.blinded else -1)
            series[agreement.blinded].append(
                ChartPoint(x, height_of(share.value), low, high, agreement.month, share)
            )
    labelled = months[:: -len(months) // MAX_LABELS]
    return Chart([(places[month], month) for month in labelled], series)
