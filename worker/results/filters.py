"""The filter that selects studies, for the worklist and for `thyrad results`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from operator import or_

from sqlalchemy import ColumnElement, Connection, and_, false

from pipeline.study.result import Status
from worker.common.errors import FilterError
from worker.store.grade_bits import filter_bits
from worker.store.merges import load_survivors, of_patients
from worker.store.patients import PatientId
from worker.store.search import matching
from worker.store.states import ReviewStage
from worker.store.tables import studies

UNSIGNED = tuple(stage for stage in ReviewStage if stage is not ReviewStage.SIGNED)


@dataclass(frozen=True)
class Filter:
    """Criteria for studies. A study must match every field that is given, and any one of its values."""

    study_uids: Sequence[str] = ()
    patient_id: str | None = None
    issuer: str | None = None
    accession: str | None = None
    statuses: Sequence[Status] = ()
    stages: Sequence[ReviewStage] = ()
    grades: Sequence[str] = ()
    """As typed. Any nodule counts, with its grade after review."""
    since: date | None = None
    until: date | None = None
    search: str = ""
    study_ids: Sequence[int] = ()
    with_priors: bool = True
    """A prior waits for no reader, so it never matches a review stage."""
    survivors: Sequence[PatientId] = ()
    """The patients that `patient_id` was merged into. `follow_merges` finds them."""

    def __post_init__(self) -> None:
        """A grade or a search that cannot be understood is refused here, before anything is shown."""
        list(self.conditions())

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        """Yield the SQL conditions on `studies`."""
        study = studies.c
        of_patient = _exactly(patient_id=self.patient_id, patient_issuer=self.issuer)
        yield from (
            [and_(*of_patient) | of_patients(studies, self.survivors)] if self.survivors else of_patient
        )
        yield from _exactly(accession=self.accession)
        if self.stages or not self.with_priors:
            yield ~study.is_prior
        if self.study_ids:
            yield study.id.in_(self.study_ids)
        if self.study_uids:
            yield study.study_uid.in_([uid for uid in self.study_uids if _can_be_stored(uid)])
        for column, values in ((study.status, self.statuses), (study.review_stage, self.stages)):
            if values:
                yield column.in_([str(value) for value in values])
        if self.grades:
            yield study.grade_bits.bitwise_and(reduce(or_, map(filter_bits, self.grades))) != 0
        if self.since:
            yield study.study_date >= self.since
        if self.until:
            yield study.study_date <= self.until
        if self.search.strip():
            yield matching(self.search)


def follow_merges(connection: Connection, wanted: Filter) -> Filter:
    """Extend a filter by patient id to the patients that the id was merged into."""
    if not (wanted.patient_id and _can_be_stored(wanted.patient_id)):
        return wanted
    merged = load_survivors(connection, [PatientId(wanted.patient_id)], lock=False)
    survivors = [new for old, new in merged.items() if wanted.issuer in (None, old.patient_issuer)]
    return replace(wanted, survivors=survivors)


def parse_states(typed: Sequence[str]) -> tuple[list[Status], list[ReviewStage]]:
    """Split the states that a user typed into statuses and review stages."""
    words = {word.strip().lower().replace("-", "_") for text in typed for word in text.split(",")}
    known = [*Status, "preliminary", *ReviewStage]
    if unknown := words.difference(known):
        raise FilterError(f"There is no state {min(unknown)!r}. The states are {', '.join(known)}.")
    words.update(UNSIGNED if "preliminary" in words else ())
    statuses = [status for status in Status if status in words]
    stages = [stage for stage in ReviewStage if stage in words]
    return statuses, stages


def _exactly(**values: str | None) -> list[ColumnElement[bool]]:
    """Return a condition for each column of `studies` whose value is given."""
    return [
        studies.c[name] == value if _can_be_stored(value) else false()
        for name, value in values.items()
        if value is not None
    ]


def _can_be_stored(text: str) -> bool:
    """Whether the database's driver accepts the text: it refuses NUL, and bytes that were not valid text."""
    return not any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text)
