"""Decides whether two records are of the same patient.

A difference that may mean another person is a conflict. A value that is only filled in or reformatted is not
a conflict.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from typing import Any, NamedTuple, Self

Record = Mapping[Any, Any]
"""A row of `images` or of `studies`."""

DETAILS = (
    *("patient_id", "patient_issuer", "patient_name", "birth_date", "sex", "age_years"),
    *("indication", "referrer"),
    *("accession", "study_date", "description", "synthetic", "scanner"),
)
"""The columns that each image keeps as received, and that are merged into its study."""

MAX_AGE_DIFFERENCE = 1
"""Scanners and archives round an age differently."""
LAST_PLACEHOLDER_DAY = date(1901, 12, 31)
_PLACEHOLDER = re.compile(
    r"0*|x+|na|none|null|unknown|unk|noid|noname|anon|anonymous|anonymi[sz]ed|removed|temp|emergency"
)
_WORD = re.compile(r"[^\W_]+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "'": "", "\u2019": ""})


class PatientId(NamedTuple):
    """Identifies a patient. The fields are named as the columns are."""

    patient_id: str
    patient_issuer: str = ""

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(record["patient_id"], record["patient_issuer"])


@dataclass(frozen=True)
class PatientDetails:
    """The columns of a study that describe its patient. Stored as JSON."""

    patient_id: str
    patient_issuer: str
    patient_name: str
    birth_date: date | None
    sex: str
    age_years: int | None

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(*(record[field.name] for field in fields(cls)))


@dataclass(frozen=True)
class ReportIdentity:
    """The study and the patient that an outgoing object is filed under."""

    study_uid: str
    patient_id: str
    patient_issuer: str
    patient_name: str
    birth_date: date | None
    sex: str
    accession: str
    description: str

    @classmethod
    def of(cls, study: Record) -> Self:
        return cls(dicom_uid(study), *(study[field.name] for field in fields(cls)[1:]))


def dicom_uid(study: Record) -> str:
    """Return the Study Instance UID in the study's files. Two people's studies may share one."""
    return str(study["source_uid"] or study["study_uid"])


def display_name(name: str) -> str:
    """Return `Doe, Dr Jane` for DICOM's `Doe^Jane^^Dr`, in each script that the name is given in."""
    forms = []
    for form in name.split("="):
        family, given, middle, prefix, *suffix = *form.split("^"), "", "", ""
        rest = " ".join(filter(None, (prefix, given, middle, *suffix))).strip()
        forms.append(", ".join(filter(None, (family, rest))))
    return "=".join(forms) or "No name"


def is_placeholder(text: str) -> bool:
    """Whether an id, a name or an accession number is empty, or a placeholder such as `--` or `UNKNOWN`."""
    return bool(_PLACEHOLDER.fullmatch("".join(_WORD.findall(text.casefold()))))


def ids_conflict(a: Record, b: Record) -> bool:
    """Whether the patient ids, or their issuers, conflict."""
    return values_conflict(a["patient_id"], b["patient_id"]) or values_conflict(
        a["patient_issuer"], b["patient_issuer"]
    )


def values_conflict(a: str, b: str) -> bool:
    """Whether both are given, and differ in more than case and spacing."""
    return a != b and not (is_placeholder(a) or is_placeholder(b)) and _tidied(a) != _tidied(b)


def may_be_another_person(a: Record, b: Record) -> bool:
    """Whether the id, sex, birth date, age, accession number or name suggests two patients."""
    if ids_conflict(a, b) or {a["sex"], b["sex"]} == {"M", "F"}:
        return True
    births = [_known(a["birth_date"]), _known(b["birth_date"])]
    if all(births):
        if births[0] != births[1]:
            return True
    elif a["age_years"] and b["age_years"] and abs(a["age_years"] - b["age_years"]) > MAX_AGE_DIFFERENCE:
        return True
    # With neither an id nor a birth date in common, part of a name proves little, and the order counts too.
    anchored = all(births) or _have_ids(a, b)
    if not anchored and values_conflict(a["accession"], b["accession"]):
        return True
    return _names_conflict(a["patient_name"], b["patient_name"], partial=anchored)


def share_id_and_birth_date(a: Record, b: Record) -> bool:
    """Whether both records give the same patient id and the same birth date."""
    born_together = _known(a["birth_date"]) and a["birth_date"] == b["birth_date"]
    return bool(born_together) and _have_ids(a, b) and not ids_conflict(a, b)


def birth_dates_conflict(a: date | None, b: date | None) -> bool:
    """Whether both are known, and differ."""
    return bool(_known(a) and _known(b)) and a != b


def filled_in(details: Record, more: Record) -> dict[str, Any]:
    """Return `details` with its blanks filled from `more`. The lowest age counts: a child gets no advice."""
    pooled = {name: _known(details[name]) or _known(more[name]) or details[name] for name in DETAILS}
    if _known(more["patient_name"]):
        pooled["patient_name"] = max(pooled["patient_name"], more["patient_name"], key=_letters)
    ages = [age for age in (details["age_years"], more["age_years"]) if age is not None]
    return pooled | {"age_years": min(ages, default=None)}


def corrections(old: Record, new: Record) -> dict[str, Any]:
    """Return the details that a resent file fills in or changes."""
    return {name: new[name] for name in DETAILS if _known(new[name]) and new[name] != old[name]}


def _known(value: Any) -> Any:
    """The value, or None if it is a blank or a placeholder."""
    if isinstance(value, date):
        return value if value > LAST_PLACEHOLDER_DAY else None
    return None if isinstance(value, str) and is_placeholder(value) else value


def _have_ids(a: Record, b: Record) -> bool:
    return not (is_placeholder(a["patient_id"]) or is_placeholder(b["patient_id"]))


def _tidied(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _letters(name: str) -> int:
    return sum(map(str.isalnum, name))


def _names_conflict(a: str, b: str, *, partial: bool) -> bool:
    """Whether two names conflict. Each spelling that both give, such as the Latin one, must agree."""
    if a == b:
        return False
    fewer, more = sorted((_spellings(a), _spellings(b)), key=len)
    unmatched = (one for one in fewer if not any(_spellings_agree(one, other, partial) for other in more))
    return any(unmatched)


def _spellings(name: str) -> list[str]:
    return [spelling for spelling in name.split("=") if _known(spelling)]


def _spellings_agree(a: str, b: str, partial: bool) -> bool:
    for expand_umlauts in (False, True):
        shorter, longer = sorted((_words(a, expand_umlauts), _words(b, expand_umlauts)), key=len)
        if "".join(shorter) == "".join(longer) or sorted(shorter) == sorted(longer):
            return True
        if partial and _is_part(shorter, longer):
            return True
    return False


def _words(name: str, expand_umlauts: bool) -> list[str]:
    name = unicodedata.normalize("NFKC", name).casefold()
    name = name.translate(_UMLAUTS) if expand_umlauts else name
    # Only Latin accents go: the marks of other scripts make other letters.
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name.translate(_PLAIN_LETTERS)))
    return re.findall(r"[^\s^,.\-_]+", letters)


def _is_part(shorter: list[str], longer: list[str]) -> bool:
    """Whether one name only adds words to the other, or spells out its initials."""
    unmatched = [word for word in longer if word not in shorter]
    return all(
        any(word[0].isascii() and (word == other[0] or other == word[0]) for other in unmatched)
        for word in shorter
        if word not in longer
    )
