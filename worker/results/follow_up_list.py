"""Reads the follow-up list, for its page and for `thyrad follow-up`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, RowMapping, and_, func, or_, select, tuple_

from worker.common.errors import FilterError
from worker.results.filters import Filter
from worker.store.database import Database, prefer_indexes, use_custom_plans
from worker.store.states import ClosedBy, FollowUpState, RecommendationKind
from worker.store.tables import studies
from worker.store.views.over_time import follow_ups

ENTRIES_PER_PAGE = 100
ENTRIES_PER_QUERY = 2000


class Listing(StrEnum):
    """Which entries to list: those of one state, or of several."""

    TO_DO = "to_do"
    """The open ones, except rescans that are not due yet."""
    OVERDUE = "overdue"
    DUE = "due"
    AWAITING_BIOPSY = "awaiting_biopsy"
    AWAITING_REFERRAL = "awaiting_referral"
    AWAITING_REPORT = "awaiting_report"
    UNDETERMINED = "undetermined"
    SCHEDULED = "scheduled"
    CLOSED_BY_READER = "closed_by_reader"
    ALL = "all"


_ENTRY = follow_ups.c
_ORDER = _ENTRY.due_on, _ENTRY.study_id, _ENTRY.nodule
_OPEN = _ENTRY.closed_by.is_(None)
_RESCAN = _ENTRY.recommendation == RecommendationKind.RESCAN
# The state is worked out for each row, so these tell the database which index to read.
_INDEXED: dict[Listing, ColumnElement[bool]] = {
    Listing.OVERDUE: _RESCAN & (_ENTRY.due_on < func.current_date()),
    Listing.DUE: _RESCAN & (_ENTRY.due_on >= func.current_date()),
    Listing.SCHEDULED: _RESCAN & (_ENTRY.due_on >= func.current_date()),
    Listing.AWAITING_BIOPSY: _ENTRY.recommendation == RecommendationKind.BIOPSY,
    Listing.AWAITING_REFERRAL: _ENTRY.recommendation == RecommendationKind.REFERRAL,
    Listing.UNDETERMINED: _ENTRY.recommendation == RecommendationKind.UNDETERMINED,
    Listing.AWAITING_REPORT: _ENTRY.later_study_id.is_not(None),
}


@dataclass(frozen=True)
class FollowUpFilter:
    listing: Listing = Listing.TO_DO
    studies: Filter = field(default_factory=Filter)
    referrer: str = ""
    """Words that the referrer's name must contain."""

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        """Yield the SQL conditions on the view."""
        if self.listing is Listing.TO_DO:
            yield _OPEN & (_ENTRY.state != FollowUpState.SCHEDULED)
        elif self.listing is Listing.CLOSED_BY_READER:
            yield _ENTRY.closed_by == ClosedBy.READER
        elif self.listing is not Listing.ALL:
            yield and_(_OPEN, _INDEXED[self.listing], _ENTRY.state == self.listing)
        if of_study := list(self.studies.conditions()):
            yield _ENTRY.study_id.in_(select(studies.c.id).where(*of_study))
        for word in re.findall(r"[^\W_]+", self.referrer):
            # The databases know the case of ASCII letters only.
            spellings = {word} if word.isascii() else {word, word.lower(), word.upper(), word.title()}
            yield or_(*(_ENTRY.referrer.icontains(spelling) for spelling in sorted(spellings)))


class FollowUpPage(NamedTuple):
    entries: Sequence[RowMapping]
    next: str | None
    """Give it as `after` for the next page."""


def read_follow_ups(
    connection: Connection,
    wanted: FollowUpFilter,
    *,
    after: str | None = None,
    size: int = ENTRIES_PER_PAGE,
    without: ColumnElement[bool] | None = None,
) -> FollowUpPage:
    """Return one page, the longest due first. `without` matches the rows of `studies` to leave out."""
    query = select(follow_ups).where(*wanted.conditions()).order_by(*_ORDER)
    if after:
        query = query.where(_beyond(after))
    if without is not None:
        query = query.join(studies, studies.c.id == _ENTRY.study_id).where(~without)
    use_custom_plans(connection)
    if not list(wanted.studies.conditions()):
        prefer_indexes(connection)  # PostgreSQL expects few rows of any state, and would sort them all.
    rows = connection.execute(query.limit(size + 1)).mappings().all()
    if len(rows) <= size:
        return FollowUpPage(rows, None)
    last = rows[size - 1]
    return FollowUpPage(rows[:size], f"{last['due_on']}_{last['study_id']}_{last['nodule']}")


def all_follow_ups(database: Database, wanted: FollowUpFilter) -> Iterator[RowMapping]:
    """Yield every entry. No transaction stays open while the caller handles one."""
    after = None
    while True:
        with database.reading() as connection:
            entries, after = read_follow_ups(connection, wanted, after=after, size=ENTRIES_PER_QUERY)
        yield from entries
        if after is None:
            return


def _beyond(cursor: str) -> ColumnElement[bool]:
    match = re.fullmatch(r"([0-9-]{10})_([0-9]{1,18})_([0-9]{1,9})", cursor)
    with suppress(ValueError):
        if match:
            return tuple_(*_ORDER) > (date.fromisoformat(match[1]), int(match[2]), int(match[3]))
    raise FilterError("That is not a page of this list. Start again from the first.")
