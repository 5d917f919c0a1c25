"""Chooses which of the studies that the PACS lists are a study's priors."""

from collections.abc import Collection, Iterable
from datetime import date, timedelta
from fnmatch import fnmatchcase

from pipeline.dicom.examination import is_thyroid_examination
from pipeline.dicom.identity import is_uid
from worker.server.priors.source import ListedStudy
from worker.settings import Settings
from worker.store.patients import LAST_PLACEHOLDER_DAY, PatientId, Record, birth_dates_conflict

MAX_INSTANCES = 1000
DAYS_PER_YEAR = 365.25


def search_period(study: Record, settings: Settings) -> tuple[date, date]:
    """Return the first and last day on which a prior may have been scanned."""
    day = max(study["study_date"] or study["received_at"].date(), LAST_PLACEHOLDER_DAY)
    return day - timedelta(round(DAYS_PER_YEAR * settings.priors_years)), day - timedelta(1)


def choose_priors(
    listed: Iterable[ListedStudy], study: Record, ids: Collection[PatientId], settings: Settings
) -> list[str]:
    """Return the UIDs to fetch: the newest ones first, and always the oldest, which starts the schedule."""
    since, until = search_period(study, settings)
    days = {}
    for other in listed:
        if other.day and since <= other.day <= until and _is_same_patient(other, study, ids):
            usable = is_uid(other.uid) and other.instances <= MAX_INSTANCES
            if usable and _is_thyroid_ultrasound(other, settings):
                days[other.uid] = other.day
    newest_first = sorted(days, key=lambda uid: (days[uid], uid), reverse=True)
    return newest_first[:-1][: settings.priors_limit - 1] + newest_first[-1:]


def _is_same_patient(other: ListedStudy, study: Record, ids: Collection[PatientId]) -> bool:
    has_id = PatientId(other.patient_id, other.issuer) in ids
    return has_id and not birth_dates_conflict(other.birth_date, study["birth_date"])


def _is_thyroid_ultrasound(other: ListedStudy, settings: Settings) -> bool:
    if other.modalities and "US" not in other.modalities:
        return False
    patterns = filter(None, map(str.strip, (settings.priors_descriptions or "").casefold().split(",")))
    is_listed = any(fnmatchcase(other.description.casefold(), pattern) for pattern in patterns)
    return is_listed or is_thyroid_examination(other.description)
