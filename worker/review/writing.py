"""Appends to the review log, and rewrites the rows derived from it. The study must be locked."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from pipeline.core.descriptors import System
from pipeline.study.nodule import suspicion_key
from pipeline.study.result import LYMPH_NODES_NOTE, Nodule, StudyResult
from worker.common.errors import ReviewError
from worker.results.names import name_nodules
from worker.results.rows import grade_row, nodule_row, structure_row
from worker.results.structures import REPLACED, REVIEWED, load_structures
from worker.review.actions import is_printable
from worker.review.history import growth_row
from worker.review.report.structures import list_structures
from worker.review.revision_context import RevisionContext
from worker.review.selection import apply_biopsy_limit, remove_biopsy_limit
from worker.review.state import Nodules, ReviewedNodule, ReviewedStudy
from worker.store.audit import audit
from worker.store.database import insert_if_absent
from worker.store.report_entries import ReportEntries, StructureEntry
from worker.store.tables import reviews, structures
from worker.store.tables.review import reading_grades, readings, reviewed_revisions

MAX_NAME_LENGTH = 400


class LoggedAction(NamedTuple):
    id: int
    at: datetime


def log_action(
    connection: Connection,
    study: ReviewedStudy,
    action: str,
    reader: str,
    content: object,
    nodule: int | None = None,
    at: datetime | None = None,
) -> LoggedAction:
    """Add an action to the review log and to the audit trail."""
    if not reader.strip() or not is_printable(reader) or len(reader) > MAX_NAME_LENGTH:
        raise ReviewError(
            f"A review needs the reviewer's name: one line of up to {MAX_NAME_LENGTH} characters."
        )
    row = {"revision_id": study.revision_id, "nodule_number": nodule, "action": action, "content": content}
    if at:
        row["created_at"] = at
    statement = insert(reviews).returning(reviews.c.id, reviews.c.created_at)
    logged = LoggedAction(*connection.execute(statement, {**row, "reviewer": reader}).one())
    event = {"review": logged.id, "revision": study.shown.revision, "nodule": nodule}
    audit(connection, reader, action, event, study.study_id)
    return logged


def rank_nodules(nodules: Iterable[ReviewedNodule]) -> Nodules:
    """Sort the nodules, active and most suspicious first, name them, and apply ACR's limit on biopsies."""
    by_number = sorted(nodules, key=lambda reviewed: reviewed.number)
    ordered = sorted(
        by_number,
        key=lambda reviewed: suspicion_key(reviewed.nodule) if reviewed.is_active else (),
        reverse=True,
    )
    listed = [reviewed.number for reviewed in ordered if reviewed.is_active]
    names = name_nodules({reviewed.number: reviewed.nodule.location for reviewed in ordered}, listed)
    return apply_biopsy_limit(
        {reviewed.number: replace(reviewed, name=names[reviewed.number]) for reviewed in ordered}
    )


def result_of(revision: RevisionContext, nodules: Nodules) -> StudyResult:
    return revision.result([reviewed.nodule for reviewed in nodules.values() if reviewed.is_active])


def write_entries(
    connection: Connection,
    study: ReviewedStudy,
    revision: RevisionContext,
    entries: ReportEntries,
    versions: Mapping[str, Any],
) -> None:
    """Replace the report's entries, and leave the nodules as they are."""
    nodules = rank_nodules(remove_biopsy_limit(study.nodules, revision.grading).values())
    columns = {**versions, "report_entries": entries}
    write_state(connection, revision.revision_id, nodules, result_of(revision, nodules), columns)


def write_state(
    connection: Connection,
    revision_id: int,
    nodules: Nodules,
    result: StudyResult,
    versions: Mapping[str, Any],
) -> None:
    """Replace a revision's reviewed result and nodules.

    `nodules` come from `rank_nodules`. `versions` are the columns for the revision's version and signatures,
    and for the report's entries if they change.
    """
    ours = reviewed_revisions.c.revision_id == revision_id
    entries = versions.get("report_entries") or connection.scalar(
        select(reviewed_revisions.c.report_entries).where(ours)
    )
    outdated = LYMPH_NODES_NOTE if entries and entries.describes_nodes else None
    values = {
        "status": result.status,
        "summary": result.summary,
        "notes": "\n".join(note for note in result.notes if note != outdated),
        "nodules": len(result.nodules),
        **versions,
    }
    connection.execute(
        insert_if_absent(connection, reviewed_revisions), {"revision_id": revision_id, **values}
    )
    connection.execute(update(reviewed_revisions).where(ours).values(values))
    if "report_entries" in versions:
        write_structures(connection, revision_id, entries.structures if entries else {})
    connection.execute(delete(readings).where(readings.c.revision_id == revision_id))
    if not nodules:
        return
    rows = [_row(revision_id, rank, reviewed) for rank, reviewed in enumerate(nodules.values(), 1)]
    written = connection.execute(insert(readings).returning(readings.c.id, readings.c.number), rows)
    grades: list[dict[str, Any]] = []
    for reading_id, number in written.all():
        if nodules[number].is_active and not nodules[number].undescribed:
            grades.extend(_grade_rows(reading_id, nodules[number].nodule))
    if grades:
        connection.execute(insert(reading_grades), grades)


def write_structures(connection: Connection, revision_id: int, entries: Mapping[str, StructureEntry]) -> None:
    """Replace the rows of a revision's structures that follow from a reader's entries."""
    ours = structures.c.revision_id == revision_id
    connection.execute(delete(structures).where(ours, structures.c.review_state == REVIEWED))
    connection.execute(update(structures).where(ours).values(review_state=REPLACED if entries else None))
    if not entries:
        return
    recorded = load_structures(connection, [revision_id]).get(revision_id, ())
    rows = [
        {"place": place, **structure_row(found), "assessment": listed.entry.assessment, "document": found}
        for place, listed in enumerate(list_structures(recorded, entries), len(recorded) + 1)
        if (found := listed.corrected)
    ]
    if rows:
        connection.execute(insert(structures).values(revision_id=revision_id, review_state=REVIEWED), rows)


def _grade_rows(reading_id: int, nodule: Nodule) -> Iterator[dict[str, Any]]:
    """Yield one row per TI-RADS system. The model's grade is preferred to the rule-based one."""
    for system in System:
        grade = nodule.grade_in(system)
        yield {"reading_id": reading_id, "is_primary": grade == nodule.grade, **grade_row(grade)}


def _row(revision_id: int, rank: int, reviewed: ReviewedNodule) -> dict[str, Any]:
    return {
        "revision_id": revision_id,
        "number": reviewed.number,
        "rank": rank if reviewed.is_active else None,
        "decision": reviewed.decision,
        "merged_into": reviewed.merged_into,
        "look": reviewed.recheck_reason,
        "name": reviewed.name,
        **nodule_row(reviewed.nodule),
        **growth_row(reviewed.history),
        "reviewer": reviewed.reviewer,
        "reviewed_at": reviewed.reviewed_at,
        "edits": reviewed.edits,
        "document": reviewed.nodule,
    }
