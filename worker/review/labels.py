"""Readers' findings as labels. Each records whether its reader had seen the model's result."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, select

from pipeline.core.anatomy import Side
from pipeline.study.result import Nodule, NoduleView
from pipeline.tirads.description import GROUPS
from worker.review.loading import load_nodules, load_studies
from worker.review.state import Nodules, ReviewedNodule, ReviewedStudy
from worker.store.conditions import uses_unaccepted_image
from worker.store.edits import BlindedNodule, Decision, Pathology
from worker.store.states import ReviewStage
from worker.store.tables.review import blinded_reads


class LabelKind(StrEnum):
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    ADDED = "added"
    REJECTED = "rejected"
    BLINDED = "blinded"


@dataclass(frozen=True)
class Label:
    """One nodule as a reader labelled it."""

    number: int | None
    """The number of the study's nodule. For a blinded read, of the one that it overlaps."""
    kind: LabelKind
    nodule: Nodule
    model: Nodule | None
    drawn: tuple[NoduleView, ...]
    side: Side | None
    pathology: tuple[Pathology, ...]
    given: frozenset[str]
    """The groups of descriptors that the reader set, as opposed to those that a signature confirmed."""


@dataclass(frozen=True)
class Labelling:
    """One reader's labels for a whole study. Empty `nodules` means that the reader found none."""

    study_id: int
    revision_id: int
    reader: str
    at: datetime
    blinded: bool
    nodules: tuple[Label, ...]


def load_labels(connection: Connection, study_ids: Collection[int]) -> dict[int, list[Labelling]]:
    """Load, for each study, its review if the latest version is signed, and then its blinded reads."""
    reviewed = load_studies(connection, study_ids)
    found = {study_id: list(_signed(study)) for study_id, study in reviewed.items()}
    query = select(blinded_reads).where(
        blinded_reads.c.study_id.in_(reviewed), ~uses_unaccepted_image(blinded_reads.c.revision_id)
    )
    reads = connection.execute(query.order_by(blinded_reads.c.id)).all()
    as_read = load_nodules(connection, {read.revision_id: read.study_id for read in reads})
    for read in reads:
        by_model, _ = as_read[read.revision_id]
        labels = tuple(_blinded(blinded, by_model) for blinded in read.document)
        labelling = Labelling(read.study_id, read.revision_id, read.reader, read.created_at, True, labels)
        found[read.study_id].append(labelling)
    return found


def _signed(study: ReviewedStudy) -> Iterator[Labelling]:
    if study.stage is ReviewStage.SIGNED and study.signature and study.revision_id:
        # A nodule that a reader drew and then rejected says nothing about the model or the patient.
        labelled = [
            reviewed
            for reviewed in study.nodules.values()
            if reviewed.is_active or _is_false_positive(reviewed)
        ]
        reader, at, *_ = study.signature
        yield Labelling(study.study_id, study.revision_id, reader, at, False, tuple(map(_reviewed, labelled)))


def _is_false_positive(reviewed: ReviewedNodule) -> bool:
    return reviewed.decision is Decision.REJECTED and bool(reviewed.model_views)


def _reviewed(reviewed: ReviewedNodule) -> Label:
    edits = reviewed.edits
    kind = LabelKind(reviewed.decision)
    given = frozenset(edits.descriptors.given)
    return Label(
        reviewed.number,
        kind,
        reviewed.nodule,
        None if reviewed.model and reviewed.model.undescribed else reviewed.model,
        edits.own,
        reviewed.side,
        reviewed.pathology,
        given,
    )


def _blinded(blinded: BlindedNodule, by_model: Nodules) -> Label:
    same = by_model.get(blinded.number or 0)
    model, pathology = (same.nodule, same.pathology) if same else (None, ())
    nodule, given = blinded.nodule, frozenset(GROUPS)
    return Label(
        blinded.number, LabelKind.BLINDED, nodule, model, nodule.views, blinded.side, pathology, given
    )
