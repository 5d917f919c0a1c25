"""The studies that a reader should look at, a page at a time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, column, func, select, table, tuple_

from worker.common.errors import FilterError
from worker.results.file_names import FILE_NAME
from worker.results.filters import Filter
from worker.store.database import use_custom_plans
from worker.store.grade_bits import filter_system, level_of
from worker.store.studies import other_studies_of_patient
from worker.store.summaries import URGENCY
from worker.store.tables import studies
from worker.store.views import nodule_results, study_results

STUDIES_PER_PAGE = 50
MAX_COUNTED = 1000
_OF_A_GRADE = "system", "source", "category", "range_low", "range_high", "advice"
_GRADES = table("grade_results", *map(column, ("study_id", "nodule", *_OF_A_GRADE)))


class WorklistOrder(StrEnum):
    """The sort order of the worklist."""

    SUSPICION = "suspicion"
    """By the highest risk among the nodules, then studies without a result, then those without a nodule."""
    ARRIVAL = "arrival"
    """The latest first, which is also how ties are settled."""


class NoduleSummary(NamedTuple):
    """A nodule's grade, advice, size and risk after review."""

    nodule: int
    system: str | None
    source: str | None
    category: str | None
    """None, like the rest of the grade, until the nodule is described."""
    range_low: str | None
    range_high: str | None
    advice: str | None
    size_mm: float | None
    size_is_lower_bound: bool | None
    risk: float | None
    risk_prevalence: float | None
    """Set only for a risk of malignancy."""
    nodule_name: str
    side: str | None
    level: str | None
    dimensions: str | None


@dataclass(frozen=True)
class WorklistEntry:
    """One study in the worklist."""

    study_id: int
    study_uid: str
    patient_id: str
    patient_issuer: str
    patient_name: str
    age_years: int | None
    accession: str
    study_date: date | None
    description: str
    received_at: datetime
    status: str
    complete: bool
    summary: str
    review: str
    review_stage: str
    signed_by: str | None
    bundle_status: str | None
    synthetic: bool
    urgent: bool
    is_prior: bool
    nodules: int
    alert: str | None
    file_name: str | None
    """Set only if the study names no patient."""
    top: NoduleSummary | None
    """The most suspicious nodule."""
    pressing: NoduleSummary | None
    """The one with the most urgent advice: a large TR4 needs its biopsy beside a tiny TR5."""
    riskiest: NoduleSummary | None
    """The one with the highest risk of malignancy, which gives the study its place in the list."""


class Page(NamedTuple):
    """One page of the worklist."""

    entries: list[WorklistEntry]
    next: str | None
    """Give it as `after` for the next page. It holds no patient data."""


class Count(NamedTuple):
    """A count of studies that stops at `MAX_COUNTED`."""

    number: int
    exceeded: bool


def read_worklist(
    connection: Connection,
    wanted: Filter,
    *,
    order: WorklistOrder = WorklistOrder.SUSPICION,
    after: str | None = None,
    size: int = STUDIES_PER_PAGE,
    without: ColumnElement[bool] | None = None,
) -> Page:
    """Return one page, with its grades in the system that the filter names, if any.

    A page starts from the last key of the one before, so the last page costs what the first does.
    """
    key = [studies.c.suspicion, studies.c.id] if order == WorklistOrder.SUSPICION else [studies.c.id]
    query = select(*key).where(*wanted.conditions()).order_by(*(part.desc() for part in key))
    if after:
        query = query.where(_beyond(key, after))
    if without is not None:
        query = query.where(~without)
    use_custom_plans(connection)
    keys = connection.execute(query.limit(size + 1)).all()
    cursor = "-".join(map(str, keys[size - 1])) if keys[size:] else None
    system = filter_system(wanted.grades[0]) if wanted.grades else None
    return Page(read_entries(connection, [row.id for row in keys[:size]], system), cursor)


def count_studies(connection: Connection, conditions: Iterable[ColumnElement[bool]]) -> Count:
    """Count up to a limit, so that a list of a million opens as fast as any."""
    matches = select(studies.c.id).where(*conditions).limit(MAX_COUNTED + 1).subquery()
    number = connection.execute(select(func.count()).select_from(matches)).scalar_one()
    return Count(min(number, MAX_COUNTED), number > MAX_COUNTED)


def patient_history(connection: Connection, study_id: int) -> list[WorklistEntry]:
    """Return the other studies of this study's patient, newest first."""
    newest_first = studies.c.study_date.desc().nulls_last(), studies.c.id.desc()
    query = other_studies_of_patient(connection, study_id).order_by(*newest_first)
    return read_entries(connection, connection.scalars(query).all())


def read_entries(
    connection: Connection, study_ids: Sequence[int], system: str | None = None
) -> list[WorklistEntry]:
    """Return the studies in the order given, graded in `system` or else in their primary one."""
    if not study_ids:
        return []
    nodule, study = nodule_results.c, study_results.c
    query = select(nodule.study_id, *nodule[NoduleSummary._fields]).where(nodule.study_id.in_(study_ids))
    nodules_by_study = defaultdict(list)
    for study_id, *values in connection.execute(query.order_by(nodule.rank)):
        nodules_by_study[study_id].append(NoduleSummary(*values))
    if system:
        _regrade(connection, nodules_by_study, system)
    shown = select(*(study[name] for name in WorklistEntry.__annotations__ if name in study), FILE_NAME)
    shown = shown.join_from(study_results, studies, studies.c.id == study.study_id)
    rows = connection.execute(shown.where(study.study_id.in_(study_ids))).mappings()
    entries = {}
    for row in rows:
        nodules = nodules_by_study[row["study_id"]]
        entries[row["study_id"]] = WorklistEntry(
            **{**row, "nodules": row["nodules"] or 0},
            top=nodules[0] if nodules else None,
            pressing=max(nodules, key=lambda nodule: URGENCY[nodule.advice], default=None),
            riskiest=_riskiest(nodules),
        )
    return [entries[study_id] for study_id in study_ids if study_id in entries]


def _regrade(connection: Connection, nodules_by_study: dict[int, list[NoduleSummary]], system: str) -> None:
    """Give each nodule its grade in the system, and put each study's worst in that system first."""
    grade = _GRADES.c
    query = select(grade.study_id, grade.nodule, *grade[_OF_A_GRADE])
    rows = connection.execute(query.where(grade.study_id.in_(nodules_by_study), grade.system == system))
    grades = {
        (study_id, number): dict(zip(_OF_A_GRADE, values, strict=True)) for study_id, number, *values in rows
    }
    for study_id, nodules in nodules_by_study.items():
        regraded = (nodule._replace(**grades[study_id, nodule.nodule]) for nodule in nodules)
        nodules[:] = sorted(regraded, key=lambda nodule: -level_of(nodule.category) if nodule.category else 0)


def _riskiest(nodules: Sequence[NoduleSummary]) -> NoduleSummary | None:
    with_risk = (nodule for nodule in nodules if nodule.risk_prevalence)
    return max(with_risk, key=lambda nodule: nodule.risk or 0, default=None)


def _beyond(key: Sequence[ColumnElement[int]], cursor: str) -> ColumnElement[bool]:
    numbers = cursor.split("-")
    if len(numbers) != len(key) or not all(re.fullmatch("[0-9]{1,18}", number) for number in numbers):
        raise FilterError("That is not a page of this list. Start again from the first.")
    return tuple_(*key) < tuple_(*map(int, numbers))
