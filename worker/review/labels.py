"""What readers have said, as labels: each tells whether its reader had seen the model's answer."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, select

from pipeline.study.result import Nodule, NoduleView
from pipeline.tirads.description import GROUPS
from worker.review.loading import read_nodules, read_studies
from worker.review.state import Nodules, ReviewedNodule, ReviewedStudy
from worker.store.conditions import discredited
from worker.store.edits import BlindedNodule, Decision, Pathology, Side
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
    number: int | None
    """The study's nodule that it is, or that it overlaps."""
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
    """One reader's account of a whole study. One with no nodules says that there are none."""

    study_id: int
    revision_id: int
    reader: str
    at: datetime
    blinded: bool
    nodules: tuple[Label, ...]


def read_labels(connection: Connection, study_ids: Collection[int]) -> dict[int, list[Labelling]]:
    """For each study, its review if that is signed as it stands, and then its blinded reads."""
    reviewed = read_studies(connection, study_ids)
    found = {study_id: list(_signed(study)) for study_id, study in reviewed.items()}
    query = select(blinded_reads).where(
        blinded_reads.c.study_id.in_(reviewed), ~discredited(blinded_reads.c.revision_id)
    )
    reads = connection.execute(query.order_by(blinded_reads.c.id)).all()
    as_read = read_nodules(connection, {read.revision_id: read.study_id for read in reads})
    for read in reads:
        by_model, _ = as_read[read.revision_id]
        labels = tuple(_blinded(each, by_model) for each in read.document)
        labelling = Labelling(read.study_id, read.revision_id, read.reader, read.created_at, True, labels)
        found[read.study_id].append(labelling)
    return found


def _signed(study: ReviewedStudy) -> Iterator[Labelling]:
    if study.stage is ReviewStage.SIGNED and study.signature and study.revision_id:
        # A drawing that its reader took back says nothing of the model or of the patient.
        told = [each for each in study.nodules.values() if each.stands or _false_alarm(each)]
        reader, at, *_ = study.signature
        yield Labelling(study.study_id, study.revision_id, reader, at, False, tuple(map(_reviewed, told)))


def _false_alarm(each: ReviewedNodule) -> bool:
    return each.decision is Decision.REJECTED and bool(each.found)


def _reviewed(each: ReviewedNodule) -> Label:
    edits = each.edits
    kind = LabelKind(each.decision)
    given = frozenset(edits.descriptors.given)
    return Label(each.number, kind, each.nodule, each.model, edits.own, edits.side, each.pathology, given)


def _blinded(each: BlindedNodule, by_model: Nodules) -> Label:
    same = by_model.get(each.number or 0)
    model, pathology = (same.nodule, same.pathology) if same else (None, ())
    nodule, given = each.nodule, frozenset(GROUPS)
    return Label(each.number, LabelKind.BLINDED, nodule, model, nodule.views, each.side, pathology, given)
