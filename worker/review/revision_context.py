"""Loads what is needed to regrade a revision, apart from its nodules."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlalchemy import ColumnElement, Connection, exists, func, select

from pipeline.core.descriptors import System
from pipeline.core.outcomes import Outcome
from pipeline.study.aggregate import summarise_study
from pipeline.study.nodule import GradingContext
from pipeline.study.result import Nodule, Status, StudyResult
from pipeline.study.risk import DEFAULT_PREVALENCE
from worker.results.structures import load_structures
from worker.review.state import ReviewedNodule
from worker.store.states import ImageState
from worker.store.tables import (
    bundles,
    findings,
    images,
    nodules,
    possible_findings,
    reviews,
    revision_images,
    revisions,
    studies,
)
from worker.store.tables.review import readings


@dataclass(frozen=True)
class RevisionContext:
    """A revision's grading context, its images' outcomes, and its next free nodule number."""

    revision_id: int
    grading: GradingContext
    outcomes: Counter[Outcome]
    model_result: StudyResult
    """The model's result, without its nodules."""
    next_number: int

    @classmethod
    def load(
        cls, connection: Connection, revision_id: int, known: Iterable[ReviewedNodule], system: System | None
    ) -> Self:
        """Load the context. The system and prevalence come from the `known` nodules, or else `system`."""
        graded = [reviewed.nodule for reviewed in known]
        row = connection.execute(
            select(revisions, studies.c.system, studies.c.age_years, bundles.c.labels)
            .join_from(revisions, studies)
            .join(bundles, bundles.c.id == revisions.c.bundle_id)
            .where(revisions.c.id == revision_id)
        ).one()
        fallback = System(row.system) if row.system else system
        primary = graded[0].grade.system if graded else fallback
        outcomes = connection.scalars(
            select(findings.c.outcome)
            .join_from(revisions, images, revision_has_image())
            .join(findings, (findings.c.image_id == images.c.id) & (findings.c.bundle_id == row.bundle_id))
            .where(revisions.c.id == revision_id)
        )
        model_result = StudyResult(
            Status(row.status),
            row.complete,
            row.summary,
            tuple(row.notes.splitlines()),
            (),
            structures=load_structures(connection, [revision_id]).get(revision_id, ()),
        )
        assumed = (nodule.risk.prevalence for nodule in graded if nodule.risk)
        grading = GradingContext.of(
            row.labels, primary, row.age_years, next(assumed, None) or DEFAULT_PREVALENCE
        )
        counts = Counter(map(Outcome, outcomes))
        return cls(revision_id, grading, counts, model_result, _last_number(connection, row.study_id) + 1)

    def result(self, active: Sequence[Nodule]) -> StudyResult:
        """Return the study's result with these nodules.

        A reader's nodule makes any study graded, but a study with a failed image stays incomplete.
        """
        if not active and self.model_result.status is not Status.GRADED:
            return self.model_result
        result = summarise_study(
            self.outcomes, active, self.grading.age_years, structures=self.model_result.structures
        )
        if result.complete and not self.model_result.complete:
            note = "Incomplete: the model's findings could not be combined."
            return replace(result, complete=False, notes=(*result.notes, note))
        return result


def revision_has_image() -> ColumnElement[bool]:
    """Join `revisions` to `images`. A revision whose aggregation failed lists none, and covers them all."""
    listed = exists().where(
        revision_images.c.revision_id == revisions.c.id, revision_images.c.image_id == images.c.id
    )
    unlisted = (revisions.c.images == 0) & (images.c.state == ImageState.ACCEPTED)
    return (images.c.study_id == revisions.c.study_id) & (listed | unlisted)


def _last_number(connection: Connection, study_id: int) -> int:
    numbers = nodules.c.number, possible_findings.c.number, readings.c.number, reviews.c.nodule_number
    queries = (select(func.max(number)).join_from(number.table, revisions) for number in numbers)
    return max(connection.scalar(query.where(revisions.c.study_id == study_id)) or 0 for query in queries)
