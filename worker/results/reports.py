"""Reads results back. They come through `study_results`, so a command and a query cannot disagree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from pipeline.outcomes import Outcome
from pipeline.study.result import Nodule, Status
from worker.chunks import chunks
from worker.store.database import Database
from worker.store.states import ImageState, Objection
from worker.store.tables import findings, images, nodules
from worker.store.views import study_results

STUDIES_A_PAGE = 100
SYNTHETIC_NOTE = "Synthetic: these images are phantoms, and show no patient."


class Identity(NamedTuple):
    """Whose an image says that it is."""

    patient_name: str
    patient_id: str
    patient_issuer: str
    age_years: int | None
    accession: str


@dataclass(frozen=True)
class ImageReport:
    sop_uid: str
    file: str
    digest: str
    identity: Identity
    outcome: Outcome
    reason: str | None
    detail: str | None


@dataclass(frozen=True)
class Report:
    """A study's newest revision, and what has arrived since."""

    study_uid: str
    patient_id: str
    patient_issuer: str
    patient_name: str
    accession: str
    study_date: date | None
    status: str
    complete: bool
    summary: str
    notes: str
    review: str
    bundle_id: str | None
    bundle_status: str | None
    synthetic: bool
    revision: int
    study_id: int
    revision_id: int | None
    images: list[ImageReport] = field(default_factory=list)
    nodules: dict[int, Nodule] = field(default_factory=dict)
    """By id, most suspicious first."""
    overlays: dict[int, Path] = field(default_factory=dict)

    @property
    def sentences(self) -> list[str]:
        """The notes that every form of the report shows."""
        return [*self.notes.splitlines(), *([SYNTHETIC_NOTE] if self.synthetic else [])]


@dataclass(frozen=True)
class Filter:
    study_uids: Sequence[str] = ()
    patient_id: str | None = None
    issuer: str | None = None
    accession: str | None = None
    statuses: Sequence[Status] = ()


def find_studies(database: Database, wanted: Filter, limit: int | None) -> list[int]:
    """The ids of the latest studies that match, oldest first."""
    view = study_results.c
    query = select(view.study_id).order_by(view.study_id.desc()).limit(limit)
    for column, values in ((view.study_uid, wanted.study_uids), (view.status, wanted.statuses)):
        if values:
            query = query.where(column.in_(values))
    exact = (
        (view.patient_id, wanted.patient_id),
        (view.patient_issuer, wanted.issuer),
        (view.accession, wanted.accession),
    )
    query = query.where(*(column == value for column, value in exact if value is not None))
    with database.reading() as connection:
        return list(connection.scalars(query))[::-1]


def read_reports(database: Database, study_ids: Iterable[int]) -> Iterator[Report]:
    """In the order given, a page at a time. No transaction stays open while the caller prints."""
    for page in chunks(study_ids, STUDIES_A_PAGE):
        with database.reading() as connection:
            rows = connection.execute(select(study_results).where(study_results.c.study_id.in_(page)))
            reports = {row["study_id"]: Report(**row) for row in rows.mappings()}
            _add_images(connection, reports)
            _add_nodules(
                connection, {each.revision_id: each for each in reports.values() if each.revision_id}
            )
        yield from (reports[study_id] for study_id in page if study_id in reports)


def _add_images(connection: Connection, reports: dict[int, Report]) -> None:
    listed = images.c.study_id.in_(reports) & (images.c.state != ImageState.SET_ASIDE)
    found = {
        (row.image_id, row.bundle_id): (Outcome(row.outcome), row.reason, row.detail)
        for row in connection.execute(
            select(*findings.c["image_id", "bundle_id", "outcome", "reason", "detail"])
            .join(images)
            .where(listed)
        )
    }
    columns = images.c["id", "study_id", "sop_uid", "file", "digest", "objection", *Identity._fields]
    for row in connection.execute(select(*columns).where(listed).order_by(images.c.id)):
        report = reports[row.study_id]
        if row.objection:
            fate = Outcome.HELD, row.objection, Objection(row.objection).detail
        else:
            fate = found.get((row.id, report.bundle_id), (Outcome.PENDING, "queued", "it waits for a worker"))
        identity = Identity(*row[-len(Identity._fields) :])
        report.images.append(ImageReport(row.sop_uid, row.file, row.digest, identity, *fate))


def _add_nodules(connection: Connection, by_revision: dict[int, Report]) -> None:
    query = select(*nodules.c["revision_id", "number", "document"]).where(
        nodules.c.revision_id.in_(by_revision)
    )
    for revision_id, number, nodule in connection.execute(query.order_by(nodules.c.rank)):
        by_revision[revision_id].nodules[number] = nodule
