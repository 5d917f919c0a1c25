"""Writes revisions, with one statement for each table however many studies there are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import structlog
from sqlalchemy import Connection, bindparam, insert, select, update

from pipeline.study.result import Nodule, StudyResult
from worker.results.rows import grade_row, nodule_row
from worker.store.summaries import summarise
from worker.store.tables import grades, nodules, revision_images, revisions, studies

# Every aggregation runs these, and building a statement costs more than running it.
_NEWEST = select(revisions).where(revisions.c.study_id == studies.c.id).order_by(revisions.c.number.desc())
_MARK_CURRENT = (
    update(studies)
    .where(studies.c.id.in_(bindparam("ids", expanding=True)))
    .values(
        revision=_NEWEST.with_only_columns(revisions.c.number).limit(1).scalar_subquery(),
        bundle_id=_NEWEST.with_only_columns(revisions.c.bundle_id).limit(1).scalar_subquery(),
        due_at=None,
    )
)
_ADD_REVISIONS = insert(revisions).returning(revisions.c.study_id, revisions.c.id)
_ADD_NODULES = insert(nodules).returning(*nodules.c["id", "revision_id", "number"])

log = structlog.get_logger()


@dataclass(frozen=True)
class Revision:
    """A study's result, ready to be written."""

    study_id: int
    number: int
    bundle_id: str
    result: StudyResult
    fingerprint: str = ""
    image_ids: Sequence[int] = ()
    images_analysed: int = 0
    nodule_numbers: Sequence[int] = ()


def write_revisions(connection: Connection, new: Sequence[Revision]) -> None:
    """Insert at most one revision for each study, whose row must be locked."""
    if not new:
        return
    ids = {
        row.study_id: row.id
        for row in connection.execute(_ADD_REVISIONS, [_row(revision) for revision in new])
    }
    links = [
        {"revision_id": ids[revision.study_id], "image_id": image}
        for revision in new
        for image in revision.image_ids
    ]
    if links:
        connection.execute(insert(revision_images), links)
    _write_nodules(connection, {ids[revision.study_id]: revision for revision in new})
    for revision in new:
        log.info(
            "study_revised",
            study=revision.study_id,
            revision=revision.number,
            status=str(revision.result.status),
        )


def mark_current(connection: Connection, study_ids: Collection[int]) -> None:
    """Point each study at its newest revision, and say that nothing is outstanding."""
    connection.execute(_MARK_CURRENT, {"ids": list(study_ids)})
    summarise(connection, study_ids)


def _row(revision: Revision) -> dict[str, Any]:
    result = revision.result
    return {
        "study_id": revision.study_id,
        "number": revision.number,
        "bundle_id": revision.bundle_id,
        "fingerprint": revision.fingerprint,
        "status": result.status,
        "complete": result.complete,
        "summary": result.summary,
        "notes": "\n".join(result.notes),
        "images": len(revision.image_ids),
        "images_analysed": revision.images_analysed,
        "nodules": len(result.nodules),
    }


def _write_nodules(connection: Connection, by_id: dict[int, Revision]) -> None:
    found: dict[tuple[int, int], Nodule] = {}
    rows = []
    for revision_id, revision in by_id.items():
        numbered = zip(revision.nodule_numbers, revision.result.nodules, strict=True)
        for rank, (number, nodule) in enumerate(numbered, 1):
            found[revision_id, number] = nodule
            place = {"revision_id": revision_id, "number": number, "rank": rank}
            rows.append({**place, **nodule_row(nodule), "document": nodule})
    if not rows:
        return
    written = connection.execute(_ADD_NODULES, rows)
    by_nodule_id = {nodule_id: found[revision_id, number] for nodule_id, revision_id, number in written}
    grade_rows = [
        {"nodule_id": nodule_id, "is_primary": grade == nodule.grade, **grade_row(grade)}
        for nodule_id, nodule in by_nodule_id.items()
        for grade in nodule.grades
    ]
    connection.execute(insert(grades), grade_rows)
