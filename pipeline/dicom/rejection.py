"""Rejection notes (IHE Imaging Object Change Management), by which a PACS takes images back."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pydicom import uid

from pipeline.dicom import dataset
from pipeline.dicom.attributes import Attributes
from pipeline.dicom.eligibility import ULTRASOUND_CLASSES
from pipeline.dicom.header import Header
from pipeline.dicom.identity import uid_of
from pipeline.dicom.refusals import refusing


class RejectionReason(StrEnum):
    """A note's title, as its DCM code. Retention expiry is left out: it does not invalidate an image."""

    QUALITY = "113001"
    PATIENT_SAFETY = "113037"
    WRONG_WORKLIST_ENTRY = "113038"


@dataclass(frozen=True)
class RejectionNote:
    """The objects that a PACS rejects, and why."""

    reason: RejectionReason
    studies: dict[str, str]
    """The Study Instance UID of each rejected object, by its SOP Instance UID."""
    may_reject_ultrasound: bool


def read_rejection_note(path: Path, header: Header) -> RejectionNote | None:
    """Return what the file rejects, or None if it is not a rejection note."""
    if header.sop_class_uid != uid.KeyObjectSelectionDocumentStorage:
        return None
    with refusing("the rejection note"), path.open("rb") as file:
        note = dataset.parse(file).attributes
        titles = {
            item.code("CodeValue")
            for item in note.items("ConceptNameCodeSequence")
            if item.code("CodingSchemeDesignator") == "DCM"
        }
        reason = next((reason for reason in RejectionReason if reason in titles), None)
        if reason is None:
            return None
        # The content and the evidence should list the same objects. The evidence also names their study.
        holders = [(header.study_uid, item) for item in note.items("ContentSequence")]
        for study in note.items("CurrentRequestedProcedureEvidenceSequence"):
            study_uid = uid_of(study, "StudyInstanceUID") or header.study_uid
            holders += [(study_uid, series) for series in study.items("ReferencedSeriesSequence")]
        listed = [
            (study, item) for study, holder in holders for item in holder.items("ReferencedSOPSequence")
        ]
        studies = {uid_of(item, "ReferencedSOPInstanceUID"): study for study, item in listed}
        return RejectionNote(reason, studies, any(_may_be_ultrasound(item) for _, item in listed))


def _may_be_ultrasound(reference: Attributes) -> bool:
    sop_class = reference.code("ReferencedSOPClassUID")
    return sop_class in {*ULTRASOUND_CLASSES, ""} or sop_class.startswith(uid.SecondaryCaptureImageStorage)
