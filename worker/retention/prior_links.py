"""Removes the links that other patients' nodules have to a purged patient's studies.

Such a link is left when a study is corrected to another patient, or a merge is undone.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, false, or_, select, update

from worker.store.audit import audit_each
from worker.store.edits import ReaderEntries
from worker.store.tables import revisions
from worker.store.tables.follow_up import follow_up_entries
from worker.store.tables.priors import prior_requests
from worker.store.tables.review import readings, undo_steps

_GROWTH_COLUMNS = (
    "prior_study_uid",
    "prior_nodule",
    "prior_study_date",
    "prior_volume_ml",
    "growth",
    "volume_change",
)

Entries = TypeVar("Entries", bound=ReaderEntries)


def remove_links_to(connection: Connection, study_uids: Collection[str], actor: str) -> None:
    """Unlink every nodule from these deleted studies, in revisions, follow-up entries and undo steps."""
    if not study_uids:
        return
    paths = ("prior", "study_uid"), ("unmerged", "prior", "study_uid")
    linked = or_(*(readings.c.edits[path].as_string().in_(study_uids) for path in paths))
    query = select(readings.c.id, readings.c.edits, revisions.c.study_id).join(revisions).where(linked)
    rows = connection.execute(query).all()
    for row in rows:
        unmerged = row.edits.unmerged and _unlinked(row.edits.unmerged, study_uids)
        edits = replace(_unlinked(row.edits, study_uids), unmerged=unmerged)
        values = {"edits": edits} | ({} if edits.prior else dict.fromkeys(_GROWTH_COLUMNS))
        connection.execute(update(readings).where(readings.c.id == row.id).values(values))
    if rows:
        audit_each(connection, actor, "purge", {"prior_unlinked": True}, {row.study_id for row in rows})
    entries = follow_up_entries.c
    for entry in connection.execute(
        select(follow_up_entries).where(_quotes(entries.priors, study_uids))
    ).all():
        priors = [(uid, number) for uid, number in entry.priors if uid not in study_uids]
        which = entries.study_id == entry.study_id, entries.nodule == entry.nodule
        connection.execute(update(follow_up_entries).where(*which).values(priors=priors))
    quoting = _quotes(undo_steps.c.before, study_uids) | _quotes(undo_steps.c.after, study_uids)
    affected = select(undo_steps.c.study_id).where(quoting).correlate(None)
    connection.execute(delete(undo_steps).where(undo_steps.c.study_id.in_(affected)))
    connection.execute(delete(prior_requests).where(prior_requests.c.prior_uid.in_(study_uids)))


def _quotes(document: ColumnElement[Any], study_uids: Collection[str]) -> ColumnElement[bool]:
    return or_(false(), *(cast(document, Text).contains(f'"{uid}"') for uid in study_uids))


def _unlinked(entries: Entries, study_uids: Collection[str]) -> Entries:
    return (
        replace(entries, prior=None) if entries.prior and entries.prior.study_uid in study_uids else entries
    )
