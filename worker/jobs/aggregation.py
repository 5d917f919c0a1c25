"""Aggregates the stored findings of a study's images into its next revision."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, select

from pipeline.bundle.manifest import LabelScale
from pipeline.core.descriptors import System
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.study.result import Nodule
from worker.jobs.revisions import Revision
from worker.results.numbering import number_nodules
from worker.review.carry_forward import load_reviewed_nodules
from worker.store.states import ImageState
from worker.store.tables import (
    bundles,
    findings,
    images,
    nodules,
    possible_findings,
    revision_images,
    revisions,
)


@dataclass(frozen=True)
class DueStudy:
    """A locked study that is due for a result, with the settings that it is graded by."""

    id: int
    revision: int
    bundle_id: str
    system: System | None
    age_years: int | None
    prevalence: float


@dataclass
class _Inputs:
    """A study's findings, and what its earlier revisions contained."""

    image_ids: list[int] = field(default_factory=list)
    findings: dict[str, ImageFindings] = field(default_factory=dict)
    last_fingerprint: str | None = None
    earlier: dict[int, Nodule] = field(default_factory=dict)
    aggregated_before: set[int] = field(default_factory=set)
    """The ids of the images in earlier revisions."""


def next_revisions(connection: Connection, due: Sequence[DueStudy]) -> list[Revision]:
    """Return the next revision of each study whose inputs have changed. Nothing is written."""
    inputs = {study.id: _Inputs() for study in due}
    _load_findings(connection, {study.id: study.bundle_id for study in due}, inputs)
    _load_history(connection, [study.id for study in due if study.revision], inputs)
    query = select(bundles.c.id, bundles.c.labels).where(bundles.c.id.in_({study.bundle_id for study in due}))
    scales = {row.id: row.labels for row in connection.execute(query)}
    revised = (_next_revision(study, inputs[study.id], scales[study.bundle_id]) for study in due)
    return [revision for revision in revised if revision]


def _next_revision(study: DueStudy, inputs: _Inputs, labels: LabelScale) -> Revision | None:
    """Return the study's next revision, or None if nothing but non-ultrasound objects has been added.

    A router forwards what readers add to a study, such as their report, which must not undo a signature.
    """
    from pipeline.study.aggregate import aggregate_study  # noqa: PLC0415 - slow to import

    by_id = dict(zip(inputs.image_ids, inputs.findings.values(), strict=True))
    relevant = {
        image_id: found
        for image_id, found in by_id.items()
        if found.reason is not Reason.NOT_ULTRASOUND or image_id in inputs.aggregated_before
    }
    if inputs.last_fingerprint in _fingerprints(study, labels, relevant):
        return None
    result = aggregate_study(
        inputs.findings, labels, system=study.system, age_years=study.age_years, prevalence=study.prevalence
    )
    return Revision(
        study.id,
        study.revision + 1,
        study.bundle_id,
        result,
        fingerprint=_fingerprints(study, labels, by_id)[0],
        image_ids=inputs.image_ids,
        images_analysed=sum(found.outcome is Outcome.ANALYSED for found in by_id.values()),
        nodule_numbers=number_nodules((*result.nodules, *result.possible_findings), inputs.earlier),
    )


def _fingerprints(study: DueStudy, labels: LabelScale, by_image_id: dict[int, ImageFindings]) -> list[str]:
    """Hash the aggregation's inputs; then also as schema 0007 did, so that an upgrade reopens no study."""
    outcomes = sorted((image_id, str(found.outcome)) for image_id, found in by_image_id.items())
    prevalence = labels.prevalence and study.prevalence
    forms = (
        (study.bundle_id, str(study.system or System.ACR), study.age_years, outcomes, prevalence),
        (study.bundle_id, str(study.system or labels.system), study.age_years, outcomes),
    )
    return [hashlib.sha256(repr(given).encode()).hexdigest() for given in forms]


def _load_findings(connection: Connection, bundle_ids: dict[int, str], inputs: dict[int, _Inputs]) -> None:
    rows = connection.execute(
        select(images.c.study_id, images.c.id, images.c.sop_uid, findings.c.bundle_id, findings.c.document)
        .join(findings)
        .where(images.c.study_id.in_(bundle_ids), images.c.state == ImageState.ACCEPTED)
    )
    for study_id, image_id, sop_uid, bundle_id, document in rows:
        if bundle_id == bundle_ids[study_id]:
            inputs[study_id].image_ids.append(image_id)
            inputs[study_id].findings[sop_uid] = document


def _load_history(connection: Connection, study_ids: Sequence[int], inputs: dict[int, _Inputs]) -> None:
    if not study_ids:
        return
    rows: list[Any] = []
    for table in (nodules, possible_findings):
        query = select(*revisions.c["study_id", "number", "fingerprint"], *table.c["number", "document"])
        query = query.outerjoin_from(revisions, table).where(revisions.c.study_id.in_(study_ids))
        rows += connection.execute(query).all()
    for study_id, _, fingerprint, number, nodule in sorted(rows, key=lambda row: row[1]):
        inputs[study_id].last_fingerprint = fingerprint
        if nodule:
            inputs[study_id].earlier[number] = nodule
    for study_id, number, nodule in load_reviewed_nodules(connection, study_ids):
        inputs[study_id].earlier.setdefault(number, nodule)
    listed = select(revisions.c.study_id, revision_images.c.image_id).join_from(revisions, revision_images)
    for study_id, image_id in connection.execute(listed.where(revisions.c.study_id.in_(study_ids))):
        inputs[study_id].aggregated_before.add(image_id)
