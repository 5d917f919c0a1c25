"""Keeps a summary of each study's result on its row, so that the worklist needs no join to sort or filter."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    BindParameter,
    Connection,
    Row,
    bindparam,
    exists,
    func,
    select,
    union_all,
    update,
)

from pipeline.study.result import Source, Status
from pipeline.tirads.advice import Advice
from worker.store.conditions import newest_revision
from worker.store.follow_ups import update_follow_ups
from worker.store.grade_bits import bits_of, level_of
from worker.store.states import ReviewStage
from worker.store.tables import grades, nodules, reviews, revisions, studies
from worker.store.tables.review import reading_grades, readings, reviewed_revisions

NOTHING_FOUND, NO_RESULT = 0, 1
# A child's nodule has no advice, and needs a reader as much as one whose advice is open.
URGENCY: dict[str | None, int] = {advice: advice.urgency for advice in Advice}
URGENCY[None] = Advice.UNDETERMINED.urgency
LEVEL_RISKS = (0.003, 0.015, 0.048, 0.06, 0.091, 0.15, 0.25, 0.35)
"""For each `level_of`, the risk that sorts a nodule which has no risk of malignancy. It is never shown.

Those of the levels 1 to 5 are the shares of cancer observed at ACR's levels, and 4A to 4C lie between them.
"""

# Every aggregation runs these, and building a statement costs more than running it.
_IDS: BindParameter[int] = bindparam("ids", expanding=True)
_NEWEST = studies.join(revisions, newest_revision())
_STATES = (
    select(
        studies.c.id,
        func.coalesce(reviewed_revisions.c.status, revisions.c.status).label("status"),
        reviewed_revisions.c.revision_id.label("reviewed_revision"),
        reviewed_revisions.c.signature_id,
        reviews.c.revision_id.label("signed_revision"),
    )
    .select_from(_NEWEST)
    .outerjoin(reviewed_revisions, reviewed_revisions.c.revision_id == revisions.c.id)
    .outerjoin(reviews, reviews.c.id == reviewed_revisions.c.last_signature_id)
    .where(studies.c.id.in_(_IDS))
)
_OF_A_NODULE = "number", "size_mm", "risk", "risk_meaning"
_OF_A_GRADE = "system", "source", "category", "is_primary", "advice"
_GRADES = union_all(
    select(studies.c.id, *nodules.c[_OF_A_NODULE], *grades.c[_OF_A_GRADE])
    .select_from(_NEWEST.join(nodules).join(grades))
    .where(studies.c.id.in_(_IDS), ~exists().where(readings.c.revision_id == revisions.c.id)),
    select(studies.c.id, *readings.c[_OF_A_NODULE], *reading_grades.c[_OF_A_GRADE])
    .select_from(_NEWEST.join(readings, readings.c.revision_id == revisions.c.id).join(reading_grades))
    .where(studies.c.id.in_(_IDS)),
)
_UPDATE = update(studies).where(studies.c.id == bindparam("study"))


class _Grade(NamedTuple):
    nodule: int
    size_mm: float | None
    risk: float | None
    risk_meaning: str | None
    system: str
    source: str
    category: str
    is_primary: bool
    advice: Advice | None


def summarise(connection: Connection, study_ids: Collection[int]) -> None:
    """Update the studies' status, review stage, sort key and grade bits, and their patients' follow-up.

    Call it after any change to their revisions or reviews, with their rows locked.
    """
    if not study_ids:
        return
    wanted = {"ids": list(study_ids)}
    graded = defaultdict(list)
    for study_id, *grade in connection.execute(_GRADES, wanted):
        graded[study_id].append(_Grade(*grade))
    summaries = [
        {
            "study": study.id,
            "settled_status": study.status,
            "settled_stage": _stage(study),
            "suspicion": _suspicion(study.status, graded[study.id]),
            "grade_bits": _bits(graded[study.id]),
        }
        for study in connection.execute(_STATES, wanted)
    ]
    if summaries:
        connection.execute(_UPDATE, summaries)
    update_follow_ups(connection, study_ids)


def _stage(study: Row[*tuple[Any, ...]]) -> ReviewStage:
    if study.reviewed_revision is None:
        return ReviewStage.UNREAD
    if study.signature_id is not None:
        return ReviewStage.SIGNED
    if study.signed_revision is None:
        return ReviewStage.STARTED
    return ReviewStage.AMENDING if study.signed_revision == study.reviewed_revision else ReviewStage.REOPENED


def _suspicion(status: str, graded: Iterable[_Grade]) -> int:
    keys = (_sort_key(grade) for grade in graded if grade.is_primary)
    return max(keys, default=NOTHING_FOUND if status == Status.NO_NODULE else NO_RESULT)


def _sort_key(grade: _Grade) -> int:
    """A nodule's risk, category, advice and size, as the digits of one number."""
    level = level_of(grade.category)
    risk = LEVEL_RISKS[level - 1]
    if grade.risk is not None and grade.risk_meaning == "malignancy":
        # A low learned risk must not bury a level that a reader gave.
        risk = max(risk, grade.risk) if grade.source == Source.READER else grade.risk
    ties = level * 10_000 + URGENCY[grade.advice] * 1000 + min(int(grade.size_mm or 0), 999)
    return round(risk * 10_000) * 100_000 + ties


def _bits(graded: Sequence[_Grade]) -> int:
    """Return the bit mask of a study's grades. The model's grade replaces the rules' grade in its system."""
    learned = {(grade.nodule, grade.system) for grade in graded if grade.source == Source.MODEL}
    bits = 0
    for grade in graded:
        replaced = grade.source == Source.RULES and (grade.nodule, grade.system) in learned
        if not replaced:
            bits |= bits_of(grade.system, grade.category, primary=grade.is_primary)
    return bits
