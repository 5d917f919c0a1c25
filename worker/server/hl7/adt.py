"""Reads what an ADT message says about patients."""

import re
from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple

from pipeline.dicom.identity import MAX_IDENTIFIER_LENGTH, MAX_TEXT_LENGTH, printable
from worker.hl7.encoding import NULL
from worker.hl7.errors import ErrorCode, MessageError
from worker.hl7.names import from_xpn
from worker.hl7.parsing import Segment
from worker.intake.patient_merging import Merge
from worker.intake.patient_updates import Demographics
from worker.store.patients import PatientId, is_placeholder

MAX_PATIENTS = 20
MAX_REPETITIONS = 50
_RECORD_NUMBERS = {"", "MR", "MRN", "PI", "PT"}
"""The identifier types that may be a Patient ID where no authority is named."""
_BIRTH_DATE = re.compile(r"([0-9]{4})(?:([0-9]{2})(?:([0-9]{2})[0-9.]*)?)?(?:[+-][0-9]{4})?")


class Event(StrEnum):
    """The trigger events that are applied."""

    UPDATE_PATIENT = "A08"
    UPDATE_PERSON = "A31"
    MERGE = "A40"
    CHANGE_ID = "A47"


class PatientChange(NamedTuple):
    """One PID segment, with its MRG segment if it has one."""

    ids: list[PatientId]
    demographics: Demographics
    merges: list[Merge]


def read_changes(event: Event, segments: Sequence[Segment]) -> list[PatientChange]:
    """Read a message's patients, or raise MessageError."""
    found = [segment for segment in segments if segment.name in {"PID", "MRG"}]
    merging = event in {Event.MERGE, Event.CHANGE_ID}
    group = ["PID", "MRG"] if merging else ["PID"]
    count = len(found) // len(group) if event is Event.MERGE else 1
    if not found or [segment.name for segment in found] != group * count:
        raise MessageError(f"an {event} needs {'a PID and then an MRG' if merging else 'one PID'} segment")
    if count > MAX_PATIENTS:
        raise MessageError(f"it has more than {MAX_PATIENTS} patients")
    changes = []
    for start in range(0, len(found), len(group)):
        ids = _ids(found[start], 3)
        merges = _pair(_ids(found[start + 1], 1), ids) if merging else []
        changes.append(PatientChange(ids, _demographics(found[start]), merges))
    return changes


def _ids(segment: Segment, field: int) -> list[PatientId]:
    """Read a list of identifiers. From each authority, a record number is preferred, then the first."""
    name = f"{segment.name}-{field}"
    _limit_repetitions(segment, field)
    by_issuer: dict[str, PatientId] = {}
    values = segment.repetitions(field)
    for value in sorted(values, key=lambda value: value.text(5) not in _RECORD_NUMBERS):
        # As in DICOM, the universal id stands in for a missing namespace.
        patient = PatientId(printable(value.text(1)), printable(value.text(4, 1) or value.text(4, 2)))
        if max(map(len, patient)) > MAX_IDENTIFIER_LENGTH:
            too_long = f"{name} has an id or authority of over {MAX_IDENTIFIER_LENGTH} characters"
            raise MessageError(too_long, ErrorCode.DATA_TYPE_ERROR)
        # A national or insurance number with no authority could equal somebody else's record number.
        usable = patient.patient_issuer or value.text(5) in _RECORD_NUMBERS or len(values) == 1
        if usable and not is_placeholder(patient.patient_id):
            by_issuer.setdefault(patient.patient_issuer, patient)
    if not by_issuer:
        raise MessageError(f"{name} has no patient id", ErrorCode.REQUIRED_FIELD_MISSING)
    return list(by_issuer.values())


def _pair(old_ids: list[PatientId], new_ids: list[PatientId]) -> list[Merge]:
    """Pair each old id with the new one from its authority. Only single ids merge across authorities."""
    by_issuer = {new.patient_issuer: new for new in new_ids}
    merges = [Merge(old, by_issuer[old.patient_issuer]) for old in old_ids if old.patient_issuer in by_issuer]
    if not merges and len(old_ids) + len(new_ids) > 2:
        raise MessageError("MRG-1 and PID-3 have no authority in common", ErrorCode.UNKNOWN_KEY_IDENTIFIER)
    return merges or [Merge(old_ids[0], new_ids[0])]


def _demographics(patient: Segment) -> Demographics:
    """Read the name, birth date and sex. An empty field changes nothing, and a null one clears the value."""
    _limit_repetitions(patient, 5)
    values: dict[str, Any] = {}
    name = printable(from_xpn(patient.repetitions(5)))[:MAX_TEXT_LENGTH]
    if name or patient.raw(5) == NULL:
        values["patient_name"] = name
    if (born := _birth_date(patient.text(7).strip())) or patient.raw(7) == NULL:
        values["birth_date"] = born
    if patient.raw(8):
        sex = patient.text(8).strip().upper()
        values["sex"] = sex if sex in {"M", "F"} else ""
    return values


def _birth_date(text: str) -> date | None:
    """Read PID-7. A year or a month alone is valid, and gives no date."""
    try:
        if match := _BIRTH_DATE.fullmatch(text):
            return date(*map(int, match.groups())) if match[3] else None
        if not text:
            return None
    except ValueError:
        pass
    raise MessageError("PID-7 is not a date", ErrorCode.DATA_TYPE_ERROR)


def _limit_repetitions(segment: Segment, field: int) -> None:
    if segment.raw(field).count(segment.syntax.repetition) >= MAX_REPETITIONS:
        raise MessageError(
            f"{segment.name}-{field} repeats over {MAX_REPETITIONS} times", ErrorCode.DATA_TYPE_ERROR
        )
