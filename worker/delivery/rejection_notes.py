"""Renders the rejection note (IHE IOCM) that withdraws thyrad's own objects from the PACS."""

from contextlib import suppress
from datetime import tzinfo

from highdicom import ko
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import ComprehensiveSRStorage, ExplicitVRLittleEndian, SecondaryCaptureImageStorage

from pipeline.core.errors import RefusalError
from pipeline.dicom.attributes import Attributes
from pipeline.dicom.header import RESULT_MANUFACTURER
from pipeline.dicom.identity import derived_uid
from pipeline.dicom.rejection import RejectionReason
from worker.delivery.documents import blank_patient, encode, reference_to, series_uid_of, set_date
from worker.delivery.leases import REPORT
from worker.delivery.needed_objects import RejectionNoteData, SentObject
from worker.delivery.patient_attributes import attributes_of, set_patient_and_study
from worker.delivery.sr_content import SOFTWARE_VERSION
from worker.store.patients import ReportIdentity
from worker.store.spool import Spool

NOTE_SERIES = 9003
_TITLES = {
    RejectionReason.QUALITY: "Rejected for Quality Reasons",
    RejectionReason.PATIENT_SAFETY: "Rejected for Patient Safety Reasons",
    RejectionReason.WRONG_WORKLIST_ENTRY: "Incorrect Modality Worklist Entry",
}


def render_rejection_note(
    rejection: RejectionNoteData, filing: ReportIdentity, spool: Spool, zone: tzinfo | None = None
) -> tuple[str, bytes]:
    """Render a rejection note. Return its SOP Instance UID and its file."""
    rejected = [blank_patient(_reference(sent, filing.study_uid)) for sent in rejection.objects]
    title = Code(rejection.reason.value, "DCM", _TITLES[rejection.reason])
    note = ko.KeyObjectSelectionDocument(
        rejected,
        ko.KeyObjectSelection(title, rejected),
        series_instance_uid=derived_uid("note series", rejection.report_uid.encode()),
        series_number=NOTE_SERIES,
        sop_instance_uid=derived_uid("note", rejection.report_uid.encode()),
        instance_number=1,
        manufacturer=RESULT_MANUFACTURER,
        software_versions=SOFTWARE_VERSION,
        series_description="thyrad rejection note",
        transfer_syntax_uid=ExplicitVRLittleEndian,
    )
    set_date(note, rejection.released_at.astimezone(zone))
    source = Attributes([])
    with suppress(OSError, RefusalError):  # It only gives the spelling, and what the record lacks.
        source = attributes_of(rejection.objects[0].digest, spool)
    set_patient_and_study(note, source, filing, needs_unicode=False)
    return encode(note)


def _reference(sent: SentObject, study_uid: str) -> Dataset:
    sop_class = ComprehensiveSRStorage if sent.number == REPORT else SecondaryCaptureImageStorage
    reference = reference_to(study_uid, series_uid_of(sent.report_uid, sent.number), sop_class, sent.sop_uid)
    if sent.number != REPORT:  # highdicom tells an image by these.
        reference.Rows = reference.Columns = 1
    return reference
