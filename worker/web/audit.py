"""Searches the audit trail."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel
from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Row,
    and_,
    case,
    exists,
    func,
    select,
    union_all,
)

from worker.results.file_names import FILE_NAME
from worker.review.actions import Action
from worker.review.follow_up import FOLLOW_UP_ACTIONS
from worker.store.search import matching
from worker.store.tables import audit_events, studies
from worker.store.tables.merges import patient_merges
from worker.web.site import Cursor, TextInput, Timestamp
from worker.web.users import User

EVENTS_PER_PAGE = 100
REVIEW_ACTIONS = tuple(kind.model_fields["action"].default for kind in get_args(Action)) + FOLLOW_UP_ACTIONS
ACTIONS = {
    "Access": ("login", "logout", "login_refused", "denied"),
    "Views": (
        *("view_study", "view_images", "view_blinded", "view_result"),
        *("view_worklist", "view_follow_up", "view_blinded_list", "view_operations", "view_audit"),
    ),
    "Reviews": (*REVIEW_ACTIONS, "decline_blinded"),
    "Operations": (
        *("upload", "resolve", "correct_patient", "reject_images"),
        *("update_patient", "merge_patient", "unmerge_patient"),
        *("retry", "withdraw", "dismiss", "reprocess", "export", "purge"),
    ),
}
"""What the filter offers, by group."""
# An event belongs to the study's patient at that time. An id may since have been filled in or merged.
_MERGED_SINCE = (
    exists()
    .where(
        patient_merges.c.old_id == audit_events.c.patient_id,
        patient_merges.c.old_issuer == audit_events.c.patient_issuer,
        patient_merges.c.patient_id == studies.c.patient_id,
    )
    .correlate_except(patient_merges)
)
_SAME_PATIENT = _MERGED_SINCE | and_(
    *(
        (audit_events.c[name] == studies.c[name]) | (audit_events.c[name] == "")
        for name in ("patient_id", "patient_issuer")
    )
)


class AuditSearch(BaseModel):
    """The filters of the audit page."""

    actor: TextInput = ""
    """Any part of a name."""
    patient: TextInput = ""
    """As on the worklist."""
    kind: TextInput = ""
    """An action, or a group of them."""
    since: Timestamp | None = None
    until: Timestamp | None = None
    after: Cursor = None


def load_audit_events(connection: Connection, search: AuditSearch, user: User) -> Sequence[Row[Any]]:
    """Return a page of events, newest first, without the reviews that would unblind this user."""
    name = case((_SAME_PATIENT, studies.c.patient_name)).label("patient_name")
    query = select(audit_events, name, FILE_NAME).outerjoin(studies)
    unblinding = audit_events.c.action.in_(REVIEW_ACTIONS) & user.hidden_studies
    query = query.where(*_conditions(connection, search), ~unblinding)
    return connection.execute(query.order_by(audit_events.c.id.desc()).limit(EVENTS_PER_PAGE)).all()


def _conditions(connection: Connection, search: AuditSearch) -> Iterator[ColumnElement[bool]]:
    event = audit_events.c
    if search.actor:
        wanted = search.actor.casefold()
        yield event.actor.in_([actor for actor in _actors(connection) if wanted in actor.casefold()])
    if search.patient:
        yield event.id.in_(_about(search.patient))
    if search.kind:
        yield event.action.in_(ACTIONS.get(search.kind, [search.kind]))
    if search.since:
        yield event.created_at >= search.since
    if search.until:
        yield event.created_at <= search.until
    if search.after:
        yield event.id < search.after


def _about(typed: str) -> CompoundSelect[int]:
    """Find a patient's events as the worklist would, or by a whole id or accession that has since changed."""
    event, spellings = audit_events.c, [typed, typed.upper(), typed.lower()]
    return union_all(
        select(event.id).join(studies).where(matching(typed), _SAME_PATIENT).correlate(None),
        select(event.id)
        .where(event.patient_id.in_(spellings) | event.accession.in_(spellings))
        .correlate(None),
    )


def _actors(connection: Connection) -> Iterator[str]:
    """Yield each actor by stepping through the index.

    DISTINCT would read the whole trail, and SQLite ignores case only for ASCII, so Python compares the names.
    """
    actor, column = "", audit_events.c.actor
    while following := connection.scalar(select(func.min(column)).where(column > actor)):
        actor = following
        yield actor
