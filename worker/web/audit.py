"""Searches the audit trail, and puts an event's details into words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel
from sqlalchemy import ColumnElement, CompoundSelect, Connection, Row, and_, case, func, select, union_all

from worker.common.plurals import counted
from worker.intake.resolution import Effect
from worker.results.file_names import FILE_NAME
from worker.review.actions import Action
from worker.store.search import matching
from worker.store.states import Keep
from worker.store.tables import audit_events, studies
from worker.web.site import Cursor, Moment, Typed
from worker.web.users import User

EVENTS_PER_PAGE = 100
REVIEW_ACTIONS = tuple(kind.model_fields["action"].default for kind in get_args(Action))
ACTIONS = {
    "Access": ("login", "logout", "login_refused", "denied"),
    "Views": (
        *("view_study", "view_images", "view_blinded", "view_result"),
        *("view_worklist", "view_blinded_list", "view_operations", "view_audit"),
    ),
    "Reviews": (*REVIEW_ACTIONS, "decline_blinded"),
    "Operations": (
        *("upload", "resolve", "correct_patient", "reject_images"),
        *("retry", "withdraw", "dismiss", "reprocess", "export", "purge"),
    ),
}
"""What the filter offers, by group."""
# An event is about whoever's study it was at the time. An id or an issuer may have been filled in since.
_SAME_PATIENT = and_(
    *(
        (audit_events.c[name] == studies.c[name]) | (audit_events.c[name] == "")
        for name in ("patient_id", "patient_issuer")
    )
)


class AuditSearch(BaseModel):
    actor: Typed = ""
    """Any part of a name."""
    patient: Typed = ""
    """As on the worklist."""
    kind: Typed = ""
    """An action, or a group of them."""
    since: Moment | None = None
    until: Moment | None = None
    after: Cursor = None


def read_audit(connection: Connection, search: AuditSearch, user: User) -> Sequence[Row[Any]]:
    """Return a page of events, newest first, without the reviews that would unblind this user."""
    name = case((_SAME_PATIENT, studies.c.patient_name)).label("patient_name")
    query = select(audit_events, name, FILE_NAME).outerjoin(studies)
    unblinding = audit_events.c.action.in_(REVIEW_ACTIONS) & user.hidden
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
    """Step through the index, since DISTINCT reads the whole trail and SQLite folds only ASCII's case."""
    actor, column = "", audit_events.c.actor
    while following := connection.scalar(select(func.min(column)).where(column > actor)):
        actor = following
        yield actor


def _count(value: int | Sequence[int]) -> int:
    return value if isinstance(value, int) else len(value)


RULINGS = {
    Keep.FIRST: "set the held images aside",
    Keep.LAST: "believe the newest arrival",
    Keep.BOTH: "treat them as one person",
}
_EFFECTS = {Effect.CORRECT: "patient corrected", Effect.SPLIT: "split into two studies"}
_PHRASES: dict[str, Callable[[Any], str]] = {
    "roles": lambda roles: f"as {', '.join(roles.split())}",
    "link_made_by": "with a link from {}".format,
    "request": "asked for {}".format,
    "reason": lambda reason: str(reason).replace("_", " ").rstrip("."),
    "studies": lambda studies: counted(_count(studies), "study", "studies"),
    "images": lambda images: "failed images" if images is True else counted(_count(images), "image"),
    "deliveries": lambda _: "undelivered reports",
    "keep": lambda keep: RULINGS[keep],
    "effect": lambda effect: _EFFECTS.get(effect, ""),
    "kept_images": lambda ids: f"{counted(len(ids), 'image')} kept",
    "discarded_images": lambda ids: f"{counted(len(ids), 'image')} set aside",
    "review": lambda _: "",
}


def details(content: Mapping[str, Any]) -> str:
    """Say an event's content in a line. Row numbers, which mean nothing to a person, are counted instead."""
    phrases = (_phrase(name, value) for name, value in content.items() if value)
    line = "; ".join(filter(None, phrases))
    return line[:1].upper() + line[1:]


def _phrase(name: str, value: Any) -> str:
    if name in _PHRASES:
        return _PHRASES[name](value)
    label = name.replace("_", " ")
    if isinstance(value, list | dict):
        return f"{label}: {len(value):,}"
    return label if value is True else f"{label} {value}"
