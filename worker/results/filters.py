"""Which studies are wanted, by the worklist or by `thyrad results`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import reduce
from operator import or_

from sqlalchemy import ColumnElement, false

from pipeline.study.result import Status
from worker.common.errors import FilterError
from worker.store.grade_bits import bits_asked_for
from worker.store.search import matching
from worker.store.states import ReviewStage
from worker.store.tables import studies

UNSIGNED = tuple(stage for stage in ReviewStage if stage is not ReviewStage.SIGNED)


@dataclass(frozen=True)
class Filter:
    """A study must match every field that is given, and any one of a field's values."""

    study_uids: Sequence[str] = ()
    patient_id: str | None = None
    issuer: str | None = None
    accession: str | None = None
    statuses: Sequence[Status] = ()
    stages: Sequence[ReviewStage] = ()
    grades: Sequence[str] = ()
    """As typed. Any nodule counts, as it stands after review."""
    since: date | None = None
    until: date | None = None
    search: str = ""

    def __post_init__(self) -> None:
        """A grade or a search that cannot be understood is refused here, before anything is shown."""
        list(self.conditions())

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        """On `studies`."""
        study = studies.c
        exact = {"patient_id": self.patient_id, "patient_issuer": self.issuer, "accession": self.accession}
        for name, value in exact.items():
            if value is not None:
                yield study[name] == value if _can_be_stored(value) else false()
        if self.study_uids:
            yield study.study_uid.in_([each for each in self.study_uids if _can_be_stored(each)])
        for column, values in ((study.status, self.statuses), (study.review_stage, self.stages)):
            if values:
                yield column.in_([str(each) for each in values])
        if self.grades:
            yield study.grade_bits.bitwise_and(reduce(or_, map(bits_asked_for, self.grades))) != 0
        if self.since:
            yield study.study_date >= self.since
        if self.until:
            yield study.study_date <= self.until
        if self.search.strip():
            yield matching(self.search)


def parse_states(typed: Sequence[str]) -> tuple[list[Status], list[ReviewStage]]:
    """Sorts the words into statuses and stages of review."""
    words = {word.strip().lower().replace("-", "_") for each in typed for word in each.split(",")}
    known = [*Status, "preliminary", *ReviewStage]
    if unknown := words.difference(known):
        raise FilterError(f"There is no state {min(unknown)!r}. The states are {', '.join(known)}.")
    words.update(UNSIGNED if "preliminary" in words else ())
    return [each for each in Status if each in words], [each for each in ReviewStage if each in words]


def _can_be_stored(text: str) -> bool:
    """The database's driver refuses a null character, and a byte that was not valid text."""
    return not any(each == "\0" or "\ud800" <= each <= "\udfff" for each in text)
