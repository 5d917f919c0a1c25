"""Decides which of one patient's follow-up entries are still open. It uses no database."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from worker.store.edits import PathologyResult
from worker.store.patients import birth_dates_conflict
from worker.store.states import ClosedBy
from worker.store.states import RecommendationKind as Kind

NoduleKey = tuple[str, int]
"""A study UID and a nodule's number."""


class PatientStudy(NamedTuple):
    id: int
    uid: str
    day: date | None
    birth_date: date | None
    is_thyroid: bool
    is_signed: bool


class Entry(NamedTuple):
    """What a signed report recommends for a nodule."""

    study: PatientStudy
    nodule: int
    kind: Kind
    is_first_biopsy: bool
    """It is a biopsy, and the report knew of no earlier one."""
    priors: Sequence[NoduleKey]
    scanned_on: date
    due_on: date
    pathology_after: int
    """The id of a review. The report had taken the results up to it into account."""
    closed_by_reader: bool

    @property
    def key(self) -> NoduleKey:
        return self.study.uid, self.nodule


class LabResult(NamedTuple):
    nodule: NoduleKey
    result: PathologyResult
    review_id: int
    day: date | None
    """Of the sample, or else of its study."""


@dataclass
class Progress:
    """What has happened since an entry's report. The fields are columns of `follow_up_entries`."""

    due_on: date
    closed_by: ClosedBy | None = None
    later_study_id: int | None = None
    nondiagnostic: bool = False


def progress_of(
    entries: Sequence[Entry], studies: Sequence[PatientStudy], results: Sequence[LabResult]
) -> dict[NoduleKey, Progress]:
    """Work out each entry's progress from the patient's studies and pathology."""
    progress = {
        entry.key: Progress(entry.scanned_on if entry.kind is Kind.BIOPSY else entry.due_on)
        for entry in entries
    }
    # Oldest first, so that a biopsy that is advised again has its first date before it is looked at.
    for entry in sorted(entries, key=lambda entry: entry.scanned_on):
        own = progress[entry.key]
        since = _awaited_since(entry, entries)
        new_results = {result.result for result in results if _answers(result, entry, entries, since)}
        own.nondiagnostic = new_results == {PathologyResult.NONDIAGNOSTIC}
        if entry.kind in {Kind.NONE, Kind.NOT_GIVEN}:
            own.closed_by = ClosedBy.NOT_NEEDED
        elif entry.closed_by_reader:
            own.closed_by = ClosedBy.READER
        elif new_results and not own.nondiagnostic:
            own.closed_by = ClosedBy.PATHOLOGY
        else:
            _apply_later_studies(entry, _later_studies(entry, studies), entries, progress)
    return progress


def _awaited_since(entry: Entry, entries: Sequence[Entry]) -> date:
    """Return the date of the entry's scan, or of the first scan that called for the same biopsy."""
    same = (other for other in entries if other.key in entry.priors and other.kind is Kind.BIOPSY)
    return min((other.scanned_on for other in same if entry.is_first_biopsy), default=entry.scanned_on)


def _answers(result: LabResult, entry: Entry, entries: Sequence[Entry], since: date) -> bool:
    """Whether a result is new to the entry's report, and is of its nodule in any study."""
    if result.review_id <= entry.pathology_after:
        return False
    if result.nodule in entry.priors:  # An old sample may be recorded late.
        return result.day is not None and result.day >= since
    later = (other.key for other in entries if entry.key in other.priors)
    return result.nodule == entry.key or result.nodule in later


def _later_studies(entry: Entry, studies: Sequence[PatientStudy]) -> list[PatientStudy]:
    """Return the thyroid studies of a later date, oldest first. The order of arrival does not matter."""
    later = []
    for study in studies:
        is_later = study.day is not None and study.day > entry.scanned_on and study.id != entry.study.id
        if (
            is_later
            and study.is_thyroid
            and not birth_dates_conflict(study.birth_date, entry.study.birth_date)
        ):
            later.append(study)
    return sorted(later, key=lambda study: (study.day, study.id))


def _apply_later_studies(
    entry: Entry, later: Sequence[PatientStudy], entries: Sequence[Entry], progress: dict[NoduleKey, Progress]
) -> None:
    own = progress[entry.key]
    for study in later:
        own.later_study_id = study.id
        if not study.is_signed:
            continue
        if entry.kind is not Kind.BIOPSY:
            own.closed_by = ClosedBy.LATER_STUDY
            return
        reported = [other for other in entries if other.study.id == study.id]
        same = [other for other in reported if entry.key in other.priors]
        if successor := next((other for other in same if other.kind is Kind.BIOPSY), None):
            own.closed_by = ClosedBy.CARRIED_FORWARD
            progress[successor.key].due_on = min(progress[successor.key].due_on, own.due_on)
            return
        # Without a link, any nodule that is not known to be another one may be this one.
        candidates = same or [other for other in reported if entry.study.uid not in dict(other.priors)]
        if not any(other.kind in {Kind.BIOPSY, Kind.UNDETERMINED} for other in candidates):
            own.closed_by = ClosedBy.LATER_STUDY
            return
