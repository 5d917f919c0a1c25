"""Loads the data that a delivery's report and key images are rendered from."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, exists, select

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.anatomy import Side
from pipeline.dicom.identity import derived_uid
from pipeline.study.result import LYMPH_NODES_NOTE, Nodule, Status, StudyResult
from worker.delivery.leases import REPORT
from worker.results.structures import load_structures
from worker.review.report.findings import gather_findings
from worker.review.state import ReviewedNodule, SignedReport
from worker.settings.delivery import Channel
from worker.store.entries import with_side
from worker.store.report_entries import ReportEntries
from worker.store.report_findings import Findings
from worker.store.states import DeliveryState, ImageState
from worker.store.tables import (
    bundles,
    deliveries,
    delivery_objects,
    images,
    nodules,
    reviews,
    revision_images,
    revisions,
    studies,
)


class SourceImage(NamedTuple):
    """An image that a report refers to."""

    sop_class_uid: str
    sop_uid: str
    series_uid: str
    digest: str


class ReportSignature(NamedTuple):
    """Who signed a report, and when."""

    reviewer: str
    signed_at: datetime
    amends: bool = False
    """The study had been signed before."""


@dataclass(frozen=True)
class ReportData:
    """Everything that a report and its key images show."""

    report_uid: str
    released_at: datetime
    study_uid: str
    revision: int
    result: StudyResult
    nodule_numbers: tuple[int, ...]
    images: dict[str, SourceImage]
    """By SOP Instance UID. Images with the study's own patient name and accession number come first."""
    bundle_id: str
    bundle_status: BundleStatus
    synthetic: bool = False
    signature: ReportSignature | None = None
    replaces: tuple[str, ...] = ()
    """The UIDs of the earlier reports that this one replaces."""
    sides: dict[int, Side] = field(default_factory=dict)
    text: str = ""
    """The report in words, as it was signed."""
    impression: str = ""
    findings: Findings | None = None
    """None for a report that release 0.1.0 signed."""
    names: dict[int, str] = field(default_factory=dict)

    def name_of(self, number: int) -> str:
        """Return what the report calls a nodule. Release 0.1.0 used its number."""
        return self.names.get(number) or str(number)

    @property
    def nodules(self) -> dict[int, Nodule]:
        """The nodules by number. Release 0.1.0 kept their sides only in `sides`."""
        return {
            number: with_side(nodule, self.sides.get(number))
            for number, nodule in zip(self.nodule_numbers, self.result.nodules, strict=True)
        }

    @property
    def all_findings(self) -> Findings:
        """The stored findings, or else those that follow from the result alone."""
        nodules = {
            number: ReviewedNodule(number, nodule, nodule, name=self.name_of(number))
            for number, nodule in self.nodules.items()
        }
        return self.findings or gather_findings(
            nodules,
            self.result.structures,
            ReportEntries(),
            self.study_uid,
            None,
            preliminary=not self.signature,
        )

    @property
    def nodes_assessed(self) -> bool:
        return LYMPH_NODES_NOTE not in self.result.notes

    @property
    def review(self) -> str:
        return "signed" if self.signature else "preliminary"

    @property
    def device_uid(self) -> str:
        return derived_uid("device", self.bundle_id.encode())


def load_report_data(connection: Connection, delivery_id: int) -> ReportData:
    """Load a delivery's report: the model's result if preliminary, or the content that was signed."""
    earlier = reviews.alias()
    of_study = revisions.alias()
    amends = exists().where(
        of_study.c.study_id == deliveries.c.study_id,
        earlier.c.revision_id == of_study.c.id,
        earlier.c.action == reviews.c.action,
        earlier.c.id < reviews.c.id,
    )
    row = connection.execute(
        select(
            *deliveries.c["report_uid", "study_id", "revision_id", "created_at"],
            *revisions.c["number", "bundle_id", "status", "complete", "summary", "notes", "images"],
            *studies.c["study_uid", "synthetic"],
            *reviews.c["reviewer", "content"],
            amends.label("amends"),
            reviews.c.created_at.label("signed_at"),
            bundles.c.status.label("bundle_status"),
        )
        .join_from(deliveries, revisions)
        .join(studies, studies.c.id == deliveries.c.study_id)
        .join(bundles, bundles.c.id == revisions.c.bundle_id)
        .outerjoin(reviews, reviews.c.id == deliveries.c.review_id)
        .where(deliveries.c.id == delivery_id)
    ).one()
    query = select(*nodules.c["number", "name", "document"]).where(nodules.c.revision_id == row.revision_id)
    stored = connection.execute(query.order_by(nodules.c.rank)).all()
    found = {nodule.number: nodule.document for nodule in stored}
    notes = tuple(row.notes.splitlines())
    data = ReportData(
        report_uid=row.report_uid,
        released_at=row.created_at,
        study_uid=row.study_uid,
        revision=row.number,
        result=StudyResult(Status(row.status), row.complete, row.summary, notes, tuple(found.values())),
        nodule_numbers=tuple(found),
        images=_images(connection, row.study_id, row.revision_id if row.images else None),
        bundle_id=row.bundle_id,
        bundle_status=BundleStatus(row.bundle_status),
        synthetic=row.synthetic,
        signature=ReportSignature(row.reviewer, row.signed_at, row.amends) if row.signed_at else None,
        replaces=_replaced(connection, row.study_id, delivery_id),
        sides={number: side for number, nodule in found.items() if (side := nodule.location.side)},
        names={nodule.number: nodule.name for nodule in stored if nodule.name},
    )
    if not row.content:  # Unsigned, or an early signature that accepted the model's result as it was.
        structures = load_structures(connection, [row.revision_id]).get(row.revision_id, ())
        data = replace(data, result=replace(data.result, structures=structures))
        return replace(data, findings=data.all_findings)
    signed = TypeAdapter(SignedReport).validate_python(row.content)
    return replace(
        data,
        result=signed.result,
        nodule_numbers=signed.numbers,
        sides=signed.sides,
        text=signed.text,
        impression=signed.impression,
        findings=signed.findings,
        names=signed.names,
    )


def _images(connection: Connection, study_id: int, revision_id: int | None) -> dict[str, SourceImage]:
    """Load a revision's images. With no `revision_id`, as when aggregation failed, load the study's."""
    listed = select(revision_images.c.image_id).where(revision_images.c.revision_id == revision_id)
    query = (
        select(*images.c["sop_class_uid", "sop_uid", "series_uid", "digest"])
        .join(studies)
        .where(images.c.study_id == study_id)
        .where(images.c.id.in_(listed) if revision_id else images.c.state == ImageState.ACCEPTED)
        .order_by(*(images.c[name] != studies.c[name] for name in ("accession", "patient_name")), images.c.id)
    )
    return {
        row.sop_uid: SourceImage(row.sop_class_uid, row.sop_uid, row.series_uid, row.digest)
        for row in connection.execute(query)
    }


def _replaced(connection: Connection, study_id: int, delivery_id: int) -> tuple[str, ...]:
    """Return the UIDs of the last delivered report, and of later ones that may have arrived unconfirmed."""
    made = exists().where(
        delivery_objects.c.delivery_id == deliveries.c.id, delivery_objects.c.number == REPORT
    )
    earlier = select(deliveries.c.report_uid, deliveries.c.state).where(
        deliveries.c.study_id == study_id,
        deliveries.c.channel == Channel.PACS,
        deliveries.c.id < delivery_id,
        made,
    )
    replaced: list[str] = []
    for report_uid, state in connection.execute(earlier.order_by(deliveries.c.id)):
        if state == DeliveryState.DELIVERED:
            replaced.clear()
        replaced.append(report_uid)
    return tuple(replaced)
