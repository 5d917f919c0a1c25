"""What a revision's nodules are regraded from, apart from the nodules themselves."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlalchemy import ColumnElement, Connection, exists, func, select

from pipeline.core.descriptors import System
from pipeline.core.outcomes import Outcome
from pipeline.study.aggregate import conclude
from pipeline.study.nodule import GradingContext
from pipeline.study.result import Nodule, Status, StudyResult
from pipeline.study.risk import DEFAULT_PREVALENCE
from worker.review.state import ReviewedNodule
from worker.store.states import ImageState
from worker.store.tables import (
    bundles,
    findings,
    images,
    nodules,
    reviews,
    revision_images,
    revisions,
    studies,
)
from worker.store.tables.review import readings


@dataclass(frozen=True)
class RevisionContext:
    revision_id: int
    terms: GradingContext
    outcomes: Counter[Outcome]
    unread: StudyResult
    """The model's result, less its nodules."""
    next_number: int

    @classmethod
    def read(
        cls, connection: Connection, revision_id: int, known: Iterable[ReviewedNodule], system: System | None
    ) -> Self:
        """The `known` nodules tell the revision's system and prevalence. Without any, `system` counts."""
        graded = [each.nodule for each in known]
        row = connection.execute(
            select(revisions, studies.c.system, studies.c.age_years, bundles.c.labels)
            .join_from(revisions, studies)
            .join(bundles, bundles.c.id == revisions.c.bundle_id)
            .where(revisions.c.id == revision_id)
        ).one()
        primary = next(
            (nodule.grade.system for nodule in graded), System(row.system) if row.system else system
        )
        outcomes = connection.scalars(
            select(findings.c.outcome)
            .join_from(revisions, images, shows_image())
            .join(findings, (findings.c.image_id == images.c.id) & (findings.c.bundle_id == row.bundle_id))
            .where(revisions.c.id == revision_id)
        )
        unread = StudyResult(Status(row.status), row.complete, row.summary, tuple(row.notes.splitlines()), ())
        assumed = (nodule.risk.prevalence for nodule in graded if nodule.risk)
        terms = GradingContext.of(
            row.labels, primary, row.age_years, next(assumed, None) or DEFAULT_PREVALENCE
        )
        counts = Counter(map(Outcome, outcomes))
        return cls(revision_id, terms, counts, unread, _last_number(connection, row.study_id) + 1)

    def result(self, standing: Sequence[Nodule]) -> StudyResult:
        """A reader's nodule makes any study graded, but no reader makes a failed image complete."""
        if not standing and self.unread.status is not Status.GRADED:
            return self.unread
        result = conclude(self.outcomes, standing, self.terms.age_years)
        if result.complete and not self.unread.complete:
            unfolded = "Incomplete: the model's findings could not be combined."
            return replace(result, complete=False, notes=(*result.notes, unfolded))
        return result


def shows_image() -> ColumnElement[bool]:
    """Joins `revisions` to `images`. One whose fold failed lists none, and is about all of its study's."""
    listed = exists().where(
        revision_images.c.revision_id == revisions.c.id, revision_images.c.image_id == images.c.id
    )
    unlisted = (revisions.c.images == 0) & (images.c.state == ImageState.ACCEPTED)
    return (images.c.study_id == revisions.c.study_id) & (listed | unlisted)


def _last_number(connection: Connection, study_id: int) -> int:
    numbers = nodules.c.number, readings.c.number, reviews.c.nodule_number
    queries = (select(func.max(number)).join_from(number.table, revisions) for number in numbers)
    return max(connection.scalar(query.where(revisions.c.study_id == study_id)) or 0 for query in queries)
