"""The queue of requests for earlier studies. A request may be repeated safely, so leases need no token."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, text, true, update

from worker.store.columns import Now
from worker.store.database import insert_if_absent
from worker.store.tables import studies
from worker.store.tables.priors import prior_requests

SEARCH = ""
"""The `prior_uid` of the request that searches for a study's priors."""
MAX_FAILURES = 8
MAX_DOUBLINGS = 6

_REQUEST = prior_requests.c
_OPEN = text("state <> 'done'")  # Spelled as in the index, or SQLite would not use it.


class RequestState(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"


class PriorRequest(NamedTuple):
    id: int
    study_id: int
    prior_uid: str
    attempts: int
    failures: int


@dataclass(frozen=True)
class PriorBacklog:
    """The requests that are not done."""

    waiting: int
    failed: int
    oldest_seconds: int
    """The age of the oldest one that is waiting."""
    causes: dict[str, int]
    """How many have each error."""


_AFRESH = {"state": RequestState.WAITING, "attempts": 0, "failures": 0, "next_attempt_at": Now()}
# A search waits until its study has a result, which shows whose it is and that it is of the neck.
_DUE = (
    select(*_REQUEST[PriorRequest._fields])
    .join(studies)
    .where(_OPEN, _REQUEST.state == RequestState.WAITING, _REQUEST.next_attempt_at <= Now())
    .where((~studies.c.held & studies.c.due_at.is_(None)) | (_REQUEST.prior_uid != SEARCH))
)


def add_requests(
    connection: Connection, study_ids: Collection[int], prior_uids: Collection[str] = (SEARCH,)
) -> None:
    """Queue a search for each study's priors, or the retrieval of these priors, unless it exists."""
    rows = [
        {"study_id": study_id, "prior_uid": uid, "state": RequestState.WAITING}
        for study_id in sorted(study_ids)
        for uid in prior_uids
    ]
    if rows:
        connection.execute(insert_if_absent(connection, prior_requests), rows)


def search_again(connection: Connection, study_ids: Collection[int]) -> None:
    """Start again for studies whose patient has changed."""
    theirs = _REQUEST.study_id.in_(study_ids)
    connection.execute(delete(prior_requests).where(theirs, _REQUEST.prior_uid != SEARCH, _OPEN))
    searches = update(prior_requests).where(theirs, _REQUEST.prior_uid == SEARCH)
    connection.execute(searches.values(**_AFRESH, created_at=Now()))


def any_due(connection: Connection) -> bool:
    return connection.execute(_DUE.limit(1)).first() is not None


def claim_request(connection: Connection, lease_seconds: float) -> PriorRequest | None:
    """Lease the most urgent request that is due."""
    due = _DUE.order_by(studies.c.priority, _REQUEST.study_id, _REQUEST.id)
    row = connection.execute(due.limit(1).with_for_update(of=prior_requests, skip_locked=True)).first()
    if row is None:
        return None
    request = PriorRequest(*row)
    renew_request(connection, request, lease_seconds)
    return request


def renew_request(connection: Connection, request: PriorRequest, seconds: float) -> None:
    """Keep every other `serve` from the request for this long."""
    connection.execute(update(prior_requests).where(_itself(request)).values(next_attempt_at=Now(seconds)))


def finish_request(connection: Connection, request: PriorRequest) -> None:
    done = update(prior_requests).where(_itself(request))
    connection.execute(done.values(state=RequestState.DONE, last_error=None))


def drop_request(connection: Connection, request: PriorRequest) -> None:
    """Delete a search that has nothing to look for. The study's next image queues it again."""
    connection.execute(delete(prior_requests).where(_itself(request)))


def postpone_request(
    connection: Connection, request: PriorRequest, cause: str, first_wait: float, *, outage: bool
) -> RequestState:
    """Record a failed attempt, and return the request's new state. An outage never uses up a request."""
    failures = request.failures + (not outage)
    state = RequestState.FAILED if failures >= MAX_FAILURES else RequestState.WAITING
    wait = first_wait * 2 ** min(request.attempts, MAX_DOUBLINGS)
    change = update(prior_requests).where(_itself(request), _OPEN)
    counts = {"attempts": request.attempts + 1, "failures": failures}
    connection.execute(change.values(state=state, last_error=cause, next_attempt_at=Now(wait), **counts))
    return state


def retry_requests(connection: Connection, study_uids: Collection[str] = ()) -> int:
    """Make the requests that have had an error due now, for these studies or for all. Return their number."""
    named = select(studies.c.id).where(studies.c.study_uid.in_(study_uids))
    which = _OPEN, _REQUEST.last_error.is_not(None), _REQUEST.study_id.in_(named) if study_uids else true()
    return connection.execute(
        update(prior_requests).where(*which).values(**_AFRESH, last_error=None)
    ).rowcount


def is_requested(connection: Connection, study_uid: str) -> bool:
    """Return whether thyrad has asked the PACS for this study."""
    return bool(connection.scalar(select(exists().where(_REQUEST.prior_uid == study_uid))))


def is_present(connection: Connection, study_uid: str) -> bool:
    """Return whether a sender has sent this study, or thyrad has fetched the whole of it."""
    fetched = exists().where(_REQUEST.prior_uid == study_uid, _REQUEST.state == RequestState.DONE)
    whole = exists().where(studies.c.study_uid == study_uid, ~studies.c.is_prior | fetched)
    return bool(connection.scalar(select(whole)))


def open_states(connection: Connection, study_id: int) -> set[str]:
    """Return the states of a study's requests that are not done."""
    return set(connection.scalars(select(_REQUEST.state).where(_REQUEST.study_id == study_id, _OPEN)))


def read_backlog(connection: Connection) -> PriorBacklog:
    """Count the requests that are not done. Those of a held study wait for an operator, not for the PACS."""
    now: datetime = connection.execute(select(Now())).scalar_one()
    kind = _REQUEST.state, _REQUEST.last_error
    not_held = ~exists().where(studies.c.id == _REQUEST.study_id, studies.c.held)
    query = select(*kind, func.count(), func.min(_REQUEST.created_at)).where(_OPEN, not_held)
    counts, oldest = dict.fromkeys(RequestState, 0), now
    causes: dict[str, int] = {}
    for state, cause, count, since in connection.execute(query.group_by(*kind)):
        counts[RequestState(state)] += count
        if cause:
            causes[cause] = causes.get(cause, 0) + count
        if state == RequestState.WAITING:
            oldest = min(oldest, since)
    age = round((now - oldest).total_seconds())
    return PriorBacklog(counts[RequestState.WAITING], counts[RequestState.FAILED], age, causes)


def _itself(request: PriorRequest) -> ColumnElement[bool]:
    """Match the request's row. SQLite reuses the id of a purged one."""
    return (_REQUEST.id == request.id) & (_REQUEST.prior_uid == request.prior_uid)
