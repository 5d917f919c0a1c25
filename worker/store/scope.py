"""Confines a worker's queries to some studies."""

from functools import cache
from itertools import groupby
from typing import TypeAlias

from sqlalchemy import ColumnElement, bindparam, literal_column, or_, true

Scope: TypeAlias = frozenset[int] | None
"""Study ids, or None for every study."""

MAX_RANGES = 32


@cache
def within(scope: Scope, study_id: ColumnElement[int]) -> ColumnElement[bool]:
    """Studies that came in together have consecutive ids, so a few ranges stand for any number of them."""
    if scope is None:
        return true()
    groups = groupby(enumerate(sorted(scope)), key=lambda numbered: numbered[1] - numbered[0])
    ranges = sorted(([each for _, each in group] for _, group in groups), key=len, reverse=True)
    # Written into the statement, since there may be more than a driver takes as parameters.
    others = [each for ids in ranges[MAX_RANGES:] for each in ids]
    listed = bindparam(None, others, study_id.type, expanding=True, literal_execute=True)
    # The sum keeps the planner on the index that gives the queue's order, so that it sorts nothing.
    unindexed = study_id + literal_column("0")
    return or_(*(unindexed.between(ids[0], ids[-1]) for ids in ranges[:MAX_RANGES]), unindexed.in_(listed))
