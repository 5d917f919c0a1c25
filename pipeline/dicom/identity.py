"""Extracts UIDs and patient data, as values that are safe in any SQL column, path or terminal."""

import hashlib
import re
from datetime import UTC, date, datetime

from pipeline.dicom.attributes import Attributes
from pipeline.dicom.header import Patient

MAX_IDENTIFIER_LENGTH = 64
MAX_TEXT_LENGTH = 255

_UID = re.compile(r"[0-9][0-9.]{0,63}")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_DATE = re.compile(r"(\d{4})[-./]?(\d\d)[-./]?(\d\d)")
_AGE = re.compile(r"(\d{1,3}) ?([DWMY]?)")
_UNITS_PER_YEAR = {"D": 365, "W": 52, "M": 12, "Y": 1, "": 1}
_MAX_AGE = 125
_ADULT_AGE = 18
_REASONS = (
    *("ReasonForTheRequestedProcedure", "ReasonForStudy", "ReasonForTheImagingServiceRequest"),
    *("ReasonForRequestedProcedureCodeSequence", "ReasonForPerformedProcedureCodeSequence"),
    *("ReasonForVisit", "AdmittingDiagnosesDescription"),
)


def derived_uid(role: str, source: bytes) -> str:
    """Return a UID that depends only on `role` and `source`."""
    return f"2.25.{int.from_bytes(hashlib.sha256(role.encode() + source).digest()[:16])}"


def is_uid(text: str) -> bool:
    return bool(_UID.fullmatch(text))


def uid_of(attributes: Attributes, keyword: str) -> str:
    """Return a UID attribute. A malformed one is replaced in a way that keeps equal ones equal."""
    value = "\\".join(attributes.codes(keyword))
    return value if not value or is_uid(value) else derived_uid("malformed", value.encode())


def text_of(attributes: Attributes, keyword: str) -> str:
    return printable(attributes.text(keyword))[:MAX_TEXT_LENGTH]


def identifier_of(attributes: Attributes, keyword: str) -> str:
    """Return an id. A long one ends in a hash of the whole, since cutting it could merge two patients."""
    value = printable(attributes.text(keyword))
    if len(value) <= MAX_IDENTIFIER_LENGTH:
        return value
    return f"{value[: MAX_IDENTIFIER_LENGTH - 17]}~{hashlib.sha256(value.encode()).hexdigest()[:16]}"


def study_date_of(attributes: Attributes) -> date | None:
    keywords = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate", "AcquisitionDateTime")
    return next(filter(None, (parse_date(attributes.code(keyword)) for keyword in keywords)), None)


def referrer_of(attributes: Attributes) -> str:
    """Return the referring physician's name, or else the requesting physician's."""
    names = [text_of(attributes, "ReferringPhysicianName"), text_of(attributes, "RequestingPhysician")]
    names += [
        text_of(request, "RequestingPhysician") for request in attributes.items("RequestAttributesSequence")
    ]
    return next(filter(None, (name.rstrip("^= ") for name in names)), "")


def indication_of(attributes: Attributes) -> str:
    """Return the reason for the study: as text if the order has one, or else its codes' meanings."""
    places = [*attributes.items("RequestAttributesSequence"), attributes]
    for keyword in _REASONS:
        reasons = []
        for place in places:
            if keyword.endswith("Sequence"):
                reasons += [text_of(code, "CodeMeaning") for code in place.items(keyword)]
            else:
                reasons += text_of(place, keyword).split("\\")
        if reason := "; ".join(dict.fromkeys(filter(None, reasons))):
            return reason[:MAX_TEXT_LENGTH]
    return ""


def patient_of(attributes: Attributes, study_date: date | None) -> Patient:
    ages = (_stated_age(attributes), _age_from_birth(attributes, study_date))
    sex = attributes.code("PatientSex").upper()
    return Patient(
        id=identifier_of(attributes, "PatientID"),
        issuer=_issuer(attributes),
        name=text_of(attributes, "PatientName").rstrip("="),
        # Where they disagree the lower counts, since a child must get no advice.
        age_years=min((age for age in ages if age is not None and 0 <= age <= _MAX_AGE), default=None),
        birth_date=parse_date(attributes.code("PatientBirthDate")),
        sex=sex if sex in {"M", "F"} else "",
    )


def printable(text: str) -> str:
    """Replace control characters with spaces, and trim the text."""
    return _CONTROLS.sub(" ", text).strip()


def _issuer(attributes: Attributes) -> str:
    if issuer := identifier_of(attributes, "IssuerOfPatientID"):
        return issuer
    qualifiers = attributes.items("IssuerOfPatientIDQualifiersSequence")
    return identifier_of(qualifiers[0], "UniversalEntityID") if qualifiers else ""


def parse_date(value: str) -> date | None:
    match = _DATE.match(value)
    try:
        return date(*map(int, match.groups())) if match else None
    except ValueError:
        return None


def _stated_age(attributes: Attributes) -> int | None:
    match = _AGE.fullmatch(attributes.code("PatientAge").upper())
    return int(match[1]) // _UNITS_PER_YEAR[match[2]] if match else None


def _age_from_birth(attributes: Attributes, study_date: date | None) -> int | None:
    birth = parse_date(attributes.code("PatientBirthDate"))
    if birth is None:
        return None
    day = study_date or datetime.now(UTC).date()
    age = day.year - birth.year - ((day.month, day.day) < (birth.month, birth.day))
    # An undated study has no age, but whoever is a child today was one then.
    return age if study_date or age < _ADULT_AGE else None
