"""Copies the patient and study attributes from a source image to an outgoing object, byte for byte."""

import re
from collections.abc import Iterable
from datetime import date

from pydicom import Dataset
from pydicom.charset import python_encoding
from pydicom.config import IGNORE
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import DataElement

from pipeline.core.errors import RefusalError
from pipeline.dicom import dataset as dicom
from pipeline.dicom.attributes import Attributes
from pipeline.dicom.identity import identifier_of, patient_of, text_of
from worker.common.errors import DeliveryError, UndeliverableError
from worker.delivery.report_data import ReportData
from worker.store.patients import ReportIdentity
from worker.store.spool import Spool

UTF_8 = "ISO_IR 192"

_ALWAYS = ("PatientName", "PatientID", "AccessionNumber", "StudyID", "ReferringPhysicianName")
_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription")
_UNIVERSAL = ("UniversalEntityID", "UniversalEntityIDType")
_ISSUERS = {
    "IssuerOfPatientIDQualifiersSequence": _UNIVERSAL,
    "IssuerOfAccessionNumberSequence": ("LocalNamespaceEntityID", *_UNIVERSAL),
}
_QUALIFIED = dict(zip(_ISSUERS, ("IssuerOfPatientID", "AccessionNumber"), strict=True))
_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?")


def source_attributes(data: ReportData, spool: Spool) -> Attributes:
    """Return the header of the first image that is still in the spool and names the study."""
    unread = 0
    for image in data.images.values():
        try:
            attributes = attributes_of(image.digest, spool)
        except (OSError, RefusalError):
            unread += 1
            continue
        if attributes.code("StudyInstanceUID") == data.study_uid:
            return attributes
    if unread:
        raise DeliveryError("the spool has lost the study's images; send them again")
    raise UndeliverableError("the images have no valid Study Instance UID to file a report under")


def attributes_of(digest: str, spool: Spool) -> Attributes:
    """Return the header of a spooled file."""
    with spool.file(digest) as path, path.open("rb") as file:
        return dicom.parse(file).attributes


def set_patient_and_study(
    dataset: Dataset, source: Attributes, filing: ReportIdentity | None, *, needs_unicode: bool
) -> None:
    """Give an object the source's patient and study, with any newer values from `filing`.

    It keeps the source's bytes and character set, since a PACS may know no other, or match byte by byte.
    """
    newer = _newer_values(source, filing) if filing else {}
    needs_unicode = needs_unicode or not "".join(newer.values()).isascii()
    character_sets = source.codes("SpecificCharacterSet")
    declared = (
        any(character_sets)
        and all(term in python_encoding for term in character_sets)
        and character_sets != ["ISO_IR 6"]
    )
    verbatim = declared and not needs_unicode

    def copy(origin: Attributes, target: Dataset, keywords: Iterable[str]) -> None:
        for keyword in keywords:
            if (text := origin.text(keyword)) or keyword in _ALWAYS:
                value = origin.raw(keyword).rstrip(b" \0") if verbatim else text
                target.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=IGNORE))

    copy(source, dataset, _ALWAYS + _IF_PRESENT)
    for keyword, value in newer.items():
        dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=IGNORE))
    for sequence, keywords in _ISSUERS.items():
        issuer = Dataset()
        for item in source.items(sequence)[:1]:
            copy(item, issuer, keywords)
        if issuer and _QUALIFIED[sequence] not in newer:
            setattr(dataset, sequence, [issuer])
    if verbatim:
        dataset.SpecificCharacterSet = character_sets
    elif needs_unicode or not all(str(element.value).isascii() for element in _copied_elements(dataset)):
        dataset.SpecificCharacterSet = UTF_8
    _copy_normalised(source, dataset)
    if filing and filing.birth_date:
        dataset.PatientBirthDate = _date(filing.birth_date.isoformat())
    if filing and filing.sex:
        dataset.PatientSex = filing.sex


def _newer_values(source: Attributes, filing: ReportIdentity) -> dict[str, str]:
    patient = patient_of(source, None)
    pairs = {
        "PatientID": (patient.id, filing.patient_id),
        "IssuerOfPatientID": (patient.issuer, filing.patient_issuer),
        "PatientName": (patient.name, filing.patient_name),
        "AccessionNumber": (identifier_of(source, "AccessionNumber"), filing.accession),
        "StudyDescription": (text_of(source, "StudyDescription"), filing.description),
    }
    return {keyword: new for keyword, (old, new) in pairs.items() if new != old}


def _copied_elements(dataset: Dataset) -> list[DataElement]:
    elements = [dataset[keyword] for keyword in _ALWAYS + _IF_PRESENT if keyword in dataset]
    for sequence in _ISSUERS:
        for item in dataset.get(sequence, ()):
            elements.extend(item)
    return elements


def _copy_normalised(source: Attributes, dataset: Dataset) -> None:
    """Copy the dates, time and sex in valid DICOM form, or leave them empty.

    Old scanners write `1997.04.24` and `13:45:00`.
    """
    dataset.PatientBirthDate = _date(source.code("PatientBirthDate"))
    dataset.StudyDate = _date(source.code("StudyDate"))
    time = source.code("StudyTime").replace(":", "")
    dataset.StudyTime = time if _TIME.fullmatch(time) else ""
    sex = source.code("PatientSex").upper()
    dataset.PatientSex = sex if sex in {"M", "F", "O"} else ""


def _date(value: str) -> str:
    digits = re.sub(r"[-./]", "", value)
    try:
        return digits if date.fromisoformat(digits).year >= 1000 and digits.isdigit() else ""
    except ValueError:
        return ""
