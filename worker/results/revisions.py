"""Folds the studies that are closed and analysed into revisions, many studies to a transaction."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import structlog
from sqlalchemy import Connection, Select, bindparam, insert, select, text, update

from pipeline.bundle.manifest import LabelScale
from pipeline.descriptors import System
from pipeline.findings import ImageFindings
from pipeline.outcomes import Outcome
from pipeline.study.result import Nodule, Status, StudyResult
from worker.results.numbering import number_nodules
from worker.results.rows import grade_row, nodule_row
from worker.store.columns import Now
from worker.store.database import prefer_indexes
from worker.store.states import ImageState
from worker.store.tables import (
    bundles,
    findings,
    grades,
    images,
    nodules,
    revision_images,
    revisions,
    studies,
)

STUDIES_A_FOLD = 32
FOLD_FAILED = StudyResult(
    Status.FAILED,
    complete=False,
    summary="No result: the findings could not be combined, so a nodule cannot be ruled out.",
    notes=("Lymph nodes were not assessed.",),
    nodules=(),
)

log = structlog.get_logger()


@dataclass
class _Study:
    """All that a fold is given, and what came of the folds before."""

    id: int
    revision: int
    bundle_id: str
    system: System | None
    age_years: int | None
    image_ids: list[int] = field(default_factory=list)
    findings: dict[str, ImageFindings] = field(default_factory=dict)
    last_fingerprint: str | None = None
    earlier: dict[int, Nodule] = field(default_factory=dict)

    def fingerprint(self, labels: LabelScale) -> str:
        outcomes = sorted(
            zip(self.image_ids, (str(each.outcome) for each in self.findings.values()), strict=True)
        )
        given = (self.bundle_id, str(self.system or labels.system), self.age_years, outcomes)
        return hashlib.sha256(repr(given).encode()).hexdigest()


def due_studies() -> Select[int]:
    # Spelled as in the index, or SQLite would not use it.
    closed = text("due_at IS NOT NULL AND NOT analysing"), studies.c.due_at <= Now()
    return select(studies.c.id).where(*closed).order_by(studies.c.priority, studies.c.due_at)


def fold_due_studies(connection: Connection, bundle_id: str, system: System | None) -> int:
    """Returns how many studies were due. `bundle_id` is only for a study that has no findings to pin one."""
    prefer_indexes(connection)
    columns = studies.c.revision, studies.c.bundle_id, studies.c.system, studies.c.age_years
    query = due_studies().add_columns(*columns).limit(STUDIES_A_FOLD)
    due = {
        row.id: _Study(
            row.id,
            row.revision,
            row.bundle_id or bundle_id,
            System(row.system) if row.system else system,
            row.age_years,
        )
        for row in connection.execute(query.with_for_update(key_share=True, skip_locked=True))
    }
    if not due:
        return 0
    _load_findings(connection, due)
    _load_history(connection, {study.id: study for study in due.values() if study.revision})
    scales = _label_scales(connection, {study.bundle_id for study in due.values()})
    changed = [s for s in due.values() if s.fingerprint(scales[s.bundle_id]) != s.last_fingerprint]
    for study in changed:
        study.revision += 1
    if changed:
        _write(connection, changed, scales)
    connection.execute(
        update(studies).where(studies.c.id == bindparam("study")).values(due_at=None),
        [
            {"study": study.id, "revision": study.revision, "bundle_id": study.bundle_id}
            for study in due.values()
        ],
    )
    return len(due)


def _load_findings(connection: Connection, due: dict[int, _Study]) -> None:
    rows = connection.execute(
        select(images.c.study_id, images.c.id, images.c.sop_uid, findings.c.bundle_id, findings.c.document)
        .join(findings)
        .where(images.c.study_id.in_(due), images.c.state == ImageState.ACCEPTED)
    )
    for study_id, image_id, sop_uid, bundle_id, document in rows:
        if bundle_id == due[study_id].bundle_id:
            due[study_id].image_ids.append(image_id)
            due[study_id].findings[sop_uid] = document


def _load_history(connection: Connection, revised: dict[int, _Study]) -> None:
    if not revised:
        return
    rows = connection.execute(
        select(revisions.c.study_id, revisions.c.fingerprint, nodules.c.number, nodules.c.document)
        .outerjoin(nodules)
        .where(revisions.c.study_id.in_(revised))
        .order_by(revisions.c.study_id, revisions.c.number)
    )
    for study_id, fingerprint, number, nodule in rows:
        revised[study_id].last_fingerprint = fingerprint
        if nodule:
            revised[study_id].earlier[number] = nodule


def _label_scales(connection: Connection, bundle_ids: set[str]) -> dict[str, LabelScale]:
    query = select(bundles.c.id, bundles.c.labels).where(bundles.c.id.in_(bundle_ids))
    return {row.id: row.labels for row in connection.execute(query)}


def _fold(study: _Study, labels: LabelScale) -> StudyResult:
    from pipeline.study.fold import fold_study

    try:
        return fold_study(study.findings, labels, system=study.system, age_years=study.age_years)
    except Exception:  # Or this one study would be first in line for ever.
        log.exception("fold_failed", study=study.id)
        return FOLD_FAILED


def _write(connection: Connection, changed: Sequence[_Study], scales: dict[str, LabelScale]) -> None:
    results = [_fold(study, scales[study.bundle_id]) for study in changed]
    rows = [
        _revision_row(study, result) | {"fingerprint": study.fingerprint(scales[study.bundle_id])}
        for study, result in zip(changed, results, strict=True)
    ]
    written = connection.execute(insert(revisions).returning(revisions.c.study_id, revisions.c.id), rows)
    revision_ids = {row.study_id: row.id for row in written}
    links = [{"revision_id": revision_ids[s.id], "image_id": image} for s in changed for image in s.image_ids]
    if links:
        connection.execute(insert(revision_images), links)
    found: dict[tuple[int, int], dict[str, Any]] = {}
    for study, result in zip(changed, results, strict=True):
        numbered = zip(number_nodules(result.nodules, study.earlier), result.nodules, strict=True)
        for rank, (number, nodule) in enumerate(numbered, 1):
            place = {"revision_id": revision_ids[study.id], "number": number, "rank": rank}
            found[revision_ids[study.id], number] = {**place, **nodule_row(nodule), "document": nodule}
        log.info("study_revised", study=study.id, revision=study.revision, status=str(result.status))
    if found:
        _write_nodules(connection, found)


def _revision_row(study: _Study, result: StudyResult) -> dict[str, Any]:
    return {
        "study_id": study.id,
        "number": study.revision,
        "bundle_id": study.bundle_id,
        "status": result.status,
        "complete": result.complete,
        "summary": result.summary,
        "notes": "\n".join(result.notes),
        "images": len(study.findings),
        "images_analysed": sum(each.outcome is Outcome.ANALYSED for each in study.findings.values()),
        "nodules": len(result.nodules),
    }


def _write_nodules(connection: Connection, found: dict[tuple[int, int], dict[str, Any]]) -> None:
    statement = insert(nodules).returning(nodules.c.id, nodules.c.revision_id, nodules.c.number)
    rows = []
    for nodule_id, revision_id, number in connection.execute(statement, list(found.values())):
        nodule: Nodule = found[revision_id, number]["document"]
        rows += [
            {"nodule_id": nodule_id, "is_primary": grade == nodule.grade, **grade_row(grade)}
            for grade in nodule.grades
        ]
    connection.execute(insert(grades), rows)
