"""Restricts a worker's queries to a set of studies."""

from functools import cache
from itertools import chain
from typing import TypeAlias

from sqlalchemy import ColumnElement, bindparam, literal_column, or_, true

Scope: TypeAlias = frozenset[int] | None
"""Study ids, or None for every study."""

MAX_RANGES = 32


@cache
def within(scope: Scope, study_id: ColumnElement[int]) -> ColumnElement[bool]:
    """Match the study ids that are in the scope.

    Studies that arrived together have consecutive ids, so a few ranges cover any number of them.
    """
    if scope is None:
        return true()
    ranges = sorted(_consecutive_runs(scope), key=len, reverse=True)
    # Written into the statement, since there may be more than a driver takes as parameters.
    others = list(chain.from_iterable(ranges[MAX_RANGES:]))
    listed = bindparam(None, others, study_id.type, expanding=True, literal_execute=True)
    # The sum keeps the planner on the index that gives the queue's order, so that it sorts nothing.
    unindexed = study_id + literal_column("0")
    return or_(*(unindexed.between(ids[0], ids[-1]) for ids in ranges[:MAX_RANGES]), unindexed.in_(listed))


def _consecutive_runs(ids: frozenset[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in sorted(ids):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return runs
