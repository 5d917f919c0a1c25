"""Appends to the log of reviews, and rewrites the rows that follow from it. The study must be locked."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, update

from pipeline.core.descriptors import System
from pipeline.study.nodule import suspicion
from pipeline.study.result import Nodule, StudyResult
from worker.common.errors import ReviewError
from worker.results.rows import grade_row, nodule_row
from worker.review.printable import is_printable
from worker.review.revision_context import RevisionContext
from worker.review.selection import with_limit
from worker.review.state import Nodules, ReviewedNodule, ReviewedStudy
from worker.store.audit import audit
from worker.store.database import insert_if_absent
from worker.store.tables import reviews
from worker.store.tables.review import reading_grades, readings, reviewed_revisions

LONGEST_NAME = 400


class Logged(NamedTuple):
    id: int
    at: datetime


def append(
    connection: Connection,
    study: ReviewedStudy,
    action: str,
    reader: str,
    content: object,
    nodule: int | None = None,
) -> Logged:
    if not reader.strip() or not is_printable(reader) or len(reader) > LONGEST_NAME:
        raise ReviewError(f"A review needs the reviewer's name: one line of up to {LONGEST_NAME} characters.")
    row = {"revision_id": study.revision_id, "nodule_number": nodule, "action": action, "content": content}
    statement = insert(reviews).returning(reviews.c.id, reviews.c.created_at)
    logged = Logged(*connection.execute(statement, {**row, "reviewer": reader}).one())
    event = {"review": logged.id, "revision": study.shown.revision, "nodule": nodule}
    audit(connection, reader, action, event, study.study_id)
    return logged


def arranged(nodules: Iterable[ReviewedNodule]) -> Nodules:
    """The standing ones first, most suspicious first, and with ACR's limit on biopsies."""
    by_number = sorted(nodules, key=lambda each: each.number)
    ordered = sorted(by_number, key=lambda each: suspicion(each.nodule) if each.stands else (), reverse=True)
    return with_limit({each.number: each for each in ordered})


def result_of(basis: RevisionContext, nodules: Nodules) -> StudyResult:
    return basis.result([each.nodule for each in nodules.values() if each.stands])


def write_state(
    connection: Connection, revision_id: int, nodules: Nodules, result: StudyResult, marks: Mapping[str, Any]
) -> None:
    """`nodules` are `arranged`. `marks` are the revision's version and signatures."""
    values = {
        "status": result.status,
        "summary": result.summary,
        "notes": "\n".join(result.notes),
        "nodules": len(result.nodules),
        **marks,
    }
    connection.execute(
        insert_if_absent(connection, reviewed_revisions), {"revision_id": revision_id, **values}
    )
    ours = reviewed_revisions.c.revision_id == revision_id
    connection.execute(update(reviewed_revisions).where(ours).values(values))
    connection.execute(delete(readings).where(readings.c.revision_id == revision_id))
    if not nodules:
        return
    rows = [_row(revision_id, rank, each) for rank, each in enumerate(nodules.values(), 1)]
    written = connection.execute(insert(readings).returning(readings.c.id, readings.c.number), rows)
    grades: list[dict[str, Any]] = []
    for reading_id, number in written.all():
        if nodules[number].stands:
            grades.extend(_grade_rows(reading_id, nodules[number].nodule))
    if grades:
        connection.execute(insert(reading_grades), grades)


def _grade_rows(reading_id: int, nodule: Nodule) -> Iterator[dict[str, Any]]:
    """Yield one row per TI-RADS system. The model's grade is preferred to the rule-based one."""
    for system in System:
        grade = nodule.grade_in(system)
        yield {"reading_id": reading_id, "is_primary": grade == nodule.grade, **grade_row(grade)}


def _row(revision_id: int, rank: int, each: ReviewedNodule) -> dict[str, Any]:
    return {
        "revision_id": revision_id,
        "number": each.number,
        "rank": rank if each.stands else None,
        "decision": each.decision,
        "merged_into": each.merged_into,
        "look": each.look,
        "side": each.edits.side,
        **nodule_row(each.nodule),
        "reviewer": each.reviewer,
        "reviewed_at": each.reviewed_at,
        "edits": each.edits,
        "document": each.nodule,
    }
