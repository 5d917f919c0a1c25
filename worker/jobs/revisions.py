"""Writes revisions, with one statement for each table however many studies there are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import structlog
from sqlalchemy import Connection, bindparam, insert, select, update

from pipeline.study.result import Nodule, StudyResult
from worker.results.names import name_nodules
from worker.results.rows import grade_row, nodule_row, structure_row
from worker.store.summaries import summarise
from worker.store.tables import (
    grades,
    nodules,
    possible_findings,
    revision_images,
    revisions,
    structures,
    studies,
)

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
    """Of the nodules, and then of the possible findings."""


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
    by_id = {ids[revision.study_id]: revision for revision in new}
    _write_nodules(connection, by_id)
    _write_structures(connection, by_id)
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


def _write_structures(connection: Connection, by_id: dict[int, Revision]) -> None:
    rows = [
        {"revision_id": revision_id, "place": place, **structure_row(structure), "document": structure}
        for revision_id, revision in by_id.items()
        for place, structure in enumerate(revision.result.structures, 1)
    ]
    if rows:
        connection.execute(insert(structures), rows)


def _write_nodules(connection: Connection, by_id: dict[int, Revision]) -> None:
    found: dict[tuple[int, int], Nodule] = {}
    rows, possible = [], []
    for revision_id, revision in by_id.items():
        result, numbers = revision.result, revision.nodule_numbers
        numbered = dict(zip(numbers, (*result.nodules, *result.possible_findings), strict=True))
        listed = numbers[: len(result.nodules)]
        names = name_nodules({number: nodule.location for number, nodule in numbered.items()}, listed)
        for rank, (number, nodule) in enumerate(numbered.items(), 1):
            row = {"revision_id": revision_id, "number": number, "name": names[number], "document": nodule}
            if number in listed:
                found[revision_id, number] = nodule
                rows.append({**row, "rank": rank, **nodule_row(nodule)})
            else:
                possible.append({**row, "key_sop_uid": nodule_row(nodule)["key_sop_uid"]})
    if possible:
        connection.execute(insert(possible_findings), possible)
    if not rows:
        return
    written = connection.execute(_ADD_NODULES, rows)
    by_nodule_id = {nodule_id: found[revision_id, number] for nodule_id, revision_id, number in written}
    grade_rows = [
        {"nodule_id": nodule_id, "is_primary": grade == nodule.grade, **grade_row(grade)}
        for nodule_id, nodule in by_nodule_id.items()
        if not nodule.undescribed
        for grade in nodule.grades
    ]
    if grade_rows:
        connection.execute(insert(grades), grade_rows)
