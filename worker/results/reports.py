"""Loads reports. They come through the view `study_results`, so a command and a query cannot disagree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from pipeline.core.outcomes import Outcome
from pipeline.study.result import Nodule, RecordedStructure
from worker.common.chunks import chunks
from worker.results.filters import Filter
from worker.results.structures import load_structures
from worker.store.database import Database, use_custom_plans
from worker.store.edits import Decision
from worker.store.entries import with_entries
from worker.store.states import Alert, ConflictReason, ImageState
from worker.store.tables import findings, images, nodules, possible_findings, studies
from worker.store.tables.review import readings
from worker.store.views import signed_reports, study_results

STUDIES_PER_PAGE = 100
IDS_PER_PAGE = 5000
NOT_CERTIFIED = "thyrad is not a certified medical device."
PRIOR_NOTE = "Prior: this study was fetched only for comparison. It is not signed or reported."
SYNTHETIC_NOTE = "Synthetic: these images are phantoms, and show no patient."


class Identity(NamedTuple):
    """The patient details in an image's header."""

    patient_name: str
    patient_id: str
    patient_issuer: str
    birth_date: date | None
    sex: str
    age_years: int | None
    accession: str


@dataclass(frozen=True)
class ImageReport:
    """The outcome of one image."""

    sop_uid: str
    file: str
    digest: str
    identity: Identity
    outcome: Outcome
    reason: str | None
    detail: str | None


class ReaderDecision(NamedTuple):
    """What a reader decided about a nodule."""

    decision: str = "undecided"
    merged_into: int | None = None
    side: str | None = None
    reviewer: str | None = None
    prior_study_uid: str | None = None
    prior_nodule: int | None = None
    growth: str | None = None
    volume_change: float | None = None


@dataclass(frozen=True)
class Report:
    """A study's newest revision as readers have left it, and what has arrived since."""

    study_uid: str
    patient_id: str
    patient_issuer: str
    patient_name: str
    accession: str
    study_date: date | None
    status: str
    model_status: str | None
    complete: bool
    summary: str
    notes: str
    review: str
    review_stage: str
    signed_by: str | None
    signed_at: datetime | None
    bundle_id: str | None
    bundle_status: str | None
    synthetic: bool
    is_prior: bool
    alert: str | None
    sex: str
    referrer: str
    revision: int
    study_id: int
    revision_id: int | None
    images: list[ImageReport] = field(default_factory=list)
    nodules: dict[int, Nodule] = field(default_factory=dict)
    """The nodules that remain after review: by id, most suspicious first."""
    model_nodules: dict[int, Nodule] = field(default_factory=dict)
    verdicts: dict[int, ReaderDecision] = field(default_factory=dict)
    possible_findings: dict[int, Nodule] = field(default_factory=dict)
    """Those that no reader has accepted or rejected, by id."""
    names: dict[int, str | None] = field(default_factory=dict)
    structures: list[RecordedStructure] = field(default_factory=list)
    overlays: dict[int, Path] = field(default_factory=dict)
    signed_report: dict[str, str | None] = field(default_factory=dict)
    """The `text` and `impression` as they were signed. Empty while the study is preliminary."""

    @property
    def sentences(self) -> list[str]:
        """The notes that every form of the report shows."""
        alerts = [Alert(self.alert).message] if self.alert else []
        alerts += [PRIOR_NOTE] if self.is_prior else []
        return [*alerts, *self.notes.splitlines(), *([SYNTHETIC_NOTE] if self.synthetic else [])]

    @property
    def dismissed(self) -> dict[int, Nodule]:
        """The model's nodules that a reader rejected, or merged into another."""
        return {number: nodule for number, nodule in self.model_nodules.items() if number not in self.nodules}

    def decision_on(self, number: int) -> ReaderDecision:
        """Return the reader's decision about a nodule, which is `undecided` until there is one."""
        seen = self.model_nodules.get(number)
        return self.verdicts.get(number) or ReaderDecision(side=seen.location.side if seen else None)

    def name_of(self, number: int) -> str:
        """Return what the page and the report call a nodule. Release 0.1.0 used its id."""
        return self.names.get(number) or str(number)


_STUDY_COLUMNS = [
    study_results.c[name] for name in Report.__annotations__ if name in study_results.c and name != "nodules"
]


def find_studies(database: Database, wanted: Filter, limit: int | None) -> Iterator[int]:
    """Yield the ids of the latest `limit` studies that match, oldest first, a page at a time."""
    matches = select(studies.c.id).where(*wanted.conditions())
    if limit:
        latest = matches.order_by(studies.c.id.desc()).limit(limit).subquery().c.id
        with database.reading() as connection:
            use_custom_plans(connection)
            first, last = connection.execute(select(func.min(latest), func.max(latest))).one()
        matches = matches.where(studies.c.id.between(first or 0, last or 0))
    page = [0]
    while True:
        with database.reading() as connection:
            use_custom_plans(connection)
            onwards = matches.where(studies.c.id > page[-1]).order_by(studies.c.id)
            page = list(connection.scalars(onwards.limit(IDS_PER_PAGE)))
        yield from page
        if len(page) < IDS_PER_PAGE:
            return


def read_reports(database: Database, study_ids: Iterable[int]) -> Iterator[Report]:
    """Yield reports in the order given. No transaction stays open while the caller handles one."""
    for page in chunks(study_ids, STUDIES_PER_PAGE):
        with database.reading() as connection:
            rows = connection.execute(select(*_STUDY_COLUMNS).where(study_results.c.study_id.in_(page)))
            reports = {row["study_id"]: Report(**row) for row in rows.mappings()}
            _add_images(connection, reports)
            _add_signed_reports(connection, reports)
            by_revision = {report.revision_id: report for report in reports.values() if report.revision_id}
            _add_nodules(connection, by_revision)
            _add_readings(connection, by_revision)
            for revision_id, structures in load_structures(connection, by_revision, reviewed=True).items():
                by_revision[revision_id].structures.extend(structures)
        yield from (reports[study_id] for study_id in page if study_id in reports)


def _add_signed_reports(connection: Connection, reports: dict[int, Report]) -> None:
    if signed := [study_id for study_id, report in reports.items() if report.signed_by]:
        query = select(*signed_reports.c["study_id", "report_text", "impression"])
        for row in connection.execute(
            query.where(signed_reports.c.study_id.in_(signed), signed_reports.c.is_latest)
        ):
            reports[row.study_id].signed_report.update(text=row.report_text, impression=row.impression)


def _add_images(connection: Connection, reports: dict[int, Report]) -> None:
    in_use = images.c.state != ImageState.SET_ASIDE
    listed = images.c.study_id.in_(reports) & (in_use | (images.c.objection == ConflictReason.REJECTED))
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
            outcome = Outcome.SKIPPED if row.objection == ConflictReason.REJECTED else Outcome.HELD
            result = outcome, row.objection, ConflictReason(row.objection).detail
        else:
            result = found.get(
                (row.id, report.bundle_id), (Outcome.PENDING, "queued", "it waits for a worker")
            )
        identity = Identity(*row[-len(Identity._fields) :])
        report.images.append(ImageReport(row.sop_uid, row.file, row.digest, identity, *result))


def _add_nodules(connection: Connection, by_revision: dict[int, Report]) -> None:
    for table, order in ((nodules, "rank"), (possible_findings, "number")):
        found = select(*table.c["revision_id", "number", "name", "document"]).order_by(table.c[order])
        for row in connection.execute(found.where(table.c.revision_id.in_(by_revision))):
            report = by_revision[row.revision_id]
            (report.model_nodules if table is nodules else report.possible_findings)[row.number] = (
                row.document
            )
            report.names[row.number] = row.name


def _add_readings(connection: Connection, by_revision: dict[int, Report]) -> None:
    names = "revision_id", "number", "name", "rank", "document", "edits", *ReaderDecision._fields
    read = select(*readings.c[names]).where(readings.c.revision_id.in_(by_revision))
    for revision_id, number, name, rank, nodule, edits, *verdict in connection.execute(
        read.order_by(readings.c.rank)
    ):
        report = by_revision[revision_id]
        report.verdicts[number], report.names[number] = ReaderDecision(*verdict), name
        if rank is not None:
            report.nodules[number] = with_entries(nodule, edits)
        if number in report.possible_findings and report.verdicts[number].decision != Decision.POSSIBLE:
            report.model_nodules[number] = report.possible_findings.pop(number)
    for report in by_revision.values():
        if not report.verdicts:
            report.nodules.update(report.model_nodules)
