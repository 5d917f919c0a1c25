"""What the two protocols share: the interface of a PACS, and the studies that it lists."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Protocol, Self

from pipeline.dicom.identity import parse_date
from worker.common.errors import FetchError
from worker.intake.context import IntakeContext

MAX_MATCHES = 1000
RETURN_KEYS = (
    *("StudyInstanceUID", "PatientID", "IssuerOfPatientID", "PatientBirthDate", "StudyDate"),
    *("StudyDescription", "ModalitiesInStudy", "NumberOfStudyRelatedInstances"),
)

OnProgress = Callable[[], None]
"""Called whenever the PACS shows that it is still at work. It raises to end the retrieval."""


@dataclass(frozen=True)
class ListedStudy:
    """One answer to a query. An attribute that the PACS left out is empty."""

    uid: str
    patient_id: str
    issuer: str
    birth_date: date | None
    day: date | None
    description: str
    modalities: frozenset[str]
    instances: int

    @classmethod
    def of(cls, values: Callable[[str], list[str]]) -> Self:
        """Build one from a function that returns an attribute's values, given its keyword."""

        def first(keyword: str) -> str:
            return next(iter(values(keyword)), "").strip(" \0")

        instances = first("NumberOfStudyRelatedInstances")
        return cls(
            uid=first("StudyInstanceUID"),
            patient_id=first("PatientID"),
            issuer=first("IssuerOfPatientID"),
            birth_date=parse_date(first("PatientBirthDate")),
            day=parse_date(first("StudyDate")),
            description=first("StudyDescription"),
            modalities=frozenset(filter(None, map(str.strip, values("ModalitiesInStudy")))),
            instances=int(instances[:9]) if instances.isdecimal() else 0,
        )


class Source(Protocol):
    """A PACS. Its methods raise `FetchError`, or `SourceUnreachableError` if it is down."""

    def find(self, matching: dict[str, str]) -> list[ListedStudy]:
        """List the studies that match these attributes."""

    def retrieve(self, study_uid: str, context: IntakeContext, on_progress: OnProgress) -> None:
        """Bring a whole study into intake."""

    def interrupt(self) -> None:
        """Break off the current request. Another thread calls this."""


def matching_keys(patient_id: str, issuer: str, since: date, until: date) -> dict[str, str]:
    """Build a query for a patient's ultrasound studies. The PACS may match loosely, so check its answers."""
    keys = {
        "PatientID": _literal(patient_id),
        "IssuerOfPatientID": _literal(issuer),
        "StudyDate": "-".join(day.isoformat().replace("-", "") for day in (since, until)),
        "ModalitiesInStudy": "US",
    }
    return {keyword: value for keyword, value in keys.items() if value}


def check_match_count(count: int) -> None:
    if count > MAX_MATCHES:
        raise FetchError(f"the PACS lists more than {MAX_MATCHES:,} studies for one patient")


def _literal(value: str) -> str:
    """A query cannot escape a wildcard or a separator, so each becomes the wildcard for one character."""
    return re.sub(r"[*\\,]", "?", value)
