"""Makes the DICOM objects: a structured report, and a secondary capture for each nodule."""

import io
import re
from datetime import datetime
from typing import Any

import highdicom
from highdicom import sc, sr
from pydicom import Dataset
from pydicom.uid import ComprehensiveSRStorage, ExplicitVRLittleEndian, UltrasoundImageStorage

from pipeline.core.errors import RefusalError
from pipeline.dicom.header import RESULT_MANUFACTURER
from pipeline.dicom.identity import derived_uid
from pipeline.dicom.image import open_image
from pipeline.study.key_image import draw_key_image
from worker.common.errors import DeliveryError, UndeliverableError
from worker.delivery import concepts
from worker.delivery.compression import compress, scaled_down
from worker.delivery.leases import REPORT
from worker.delivery.patient_attributes import file_under, source_attributes
from worker.delivery.report_data import Signature, Subject
from worker.delivery.sr_content import SOFTWARE_VERSION, content_of, frame_numbers
from worker.store.patients import Filing
from worker.store.spool import Spool

REPORT_SERIES, KEY_IMAGE_SERIES = 9001, 9002
NAME_BYTES = 64
NAME_PARTS = 5
UNSTATED = "Not stated"


def make_object(
    subject: Subject, number: int, spool: Spool, filing: Filing | None = None
) -> tuple[str, bytes]:
    """Return the SOP Instance UID and the file of the report, or of a nodule's key image.

    Without `filing`, it goes under the patient of the first image.
    """
    source = source_attributes(subject, spool)
    # highdicom is given no patient: it refuses faults that scanners commit, and quotes them in warnings.
    dataset = _report(subject) if number == REPORT else _key_image(subject, number, spool)
    set_date(dataset, subject.released_at.astimezone())
    signer = []
    if subject.signature and number == REPORT:
        signer = [_person_name(subject.signature.reviewer), _fitted(source.text("InstitutionName"))]
        _verify(dataset, subject.signature, *signer)
    file_under(dataset, source, filing, needs_unicode=not "".join(signer).isascii())
    return encoded(dataset)


def encoded(dataset: Dataset) -> tuple[str, bytes]:
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return str(dataset.SOPInstanceUID), file.getvalue()


def set_date(dataset: Dataset, moment: datetime) -> None:
    """Date an object. Not by the time of making, so that one which is made again comes out the same."""
    dataset.ContentDate = dataset.InstanceCreationDate = f"{moment:%Y%m%d}"
    dataset.ContentTime = dataset.InstanceCreationTime = f"{moment:%H%M%S}"
    for each in (dataset, *dataset.get("ContributingEquipmentSequence", ())):
        for keyword in ("DateOfSecondaryCapture", "TimeOfSecondaryCapture", "ContributionDateTime"):
            each.pop(keyword, None)


def _report(subject: Subject) -> Dataset:
    evidence = [
        reference_to(subject.study_uid, image.series_uid, image.sop_class_uid, image.sop_uid)
        for image in subject.images.values()
        if image.sop_class_uid and image.series_uid
    ]
    if not evidence:
        raise UndeliverableError("no image has the SOP Class and Series Instance UIDs to refer to it by")
    replaced = [
        reference_to(subject.study_uid, series_uid_of(uid, REPORT), ComprehensiveSRStorage, uid)
        for uid in subject.replaces
    ]
    scheme = highdicom.coding_schemes.CodingSchemeIdentificationItem(
        concepts.SCHEME, name="thyrad's own codes", responsible_organization=RESULT_MANUFACTURER
    )
    report = sr.ComprehensiveSR(
        [_nobody(subject), *evidence],
        content_of(subject),
        series_instance_uid=series_uid_of(subject.report_uid, REPORT),
        series_number=REPORT_SERIES,
        sop_instance_uid=subject.report_uid,
        instance_number=1,
        is_complete=subject.result.complete,
        previous_versions=replaced or None,
        coding_schemes=[scheme],
        **_labels(subject, "report"),
    )
    del report.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0]  # Nobody's.
    return report


def _nobody(subject: Subject) -> Dataset:
    """highdicom copies the patient from the first evidence, and fails on a retired SOP class there."""
    uid = subject.report_uid
    return blank_patient(reference_to(subject.study_uid, uid, UltrasoundImageStorage, uid))


def blank_patient(reference: Dataset) -> Dataset:
    """Add the empty attributes that highdicom wants of evidence."""
    for keyword in ("PatientID", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"):
        setattr(reference, keyword, None)
    reference.PatientName = reference.StudyDate = reference.StudyTime = None
    return reference


def _verify(report: Dataset, signature: Signature, name: str, institution: str) -> None:
    observer = Dataset()
    observer.VerifyingObserverName = name
    observer.VerifyingOrganization = institution or UNSTATED
    observer.VerificationDateTime = f"{signature.signed_at:%Y%m%d%H%M%S%z}"
    observer.VerifyingObserverIdentificationCodeSequence = []
    report.VerifyingObserverSequence = [observer]
    # DICOM lets only a complete document be verified. Any failed images are still named in its text.
    report.CompletionFlag, report.VerificationFlag, report.PreliminaryFlag = "COMPLETE", "VERIFIED", "FINAL"


def _fitted(text: str) -> str:
    plain = "".join(each if each.isprintable() and each != "\\" else " " for each in text)
    return plain.strip().encode()[:NAME_BYTES].decode(errors="ignore").strip()


def _person_name(reviewer: str) -> str:
    return "^".join(re.split(r"[\^=]", _fitted(reviewer))[:NAME_PARTS]) or UNSTATED


def _key_image(subject: Subject, number: int, spool: Spool) -> Dataset:
    nodule = subject.nodules[number]
    image, detection = subject.images[nodule.key_view.sop_uid], nodule.key_view.detection
    try:
        with spool.file(image.digest) as path, open_image(path) as opened:
            (frame,) = opened.frames([detection.frame - 1])
    except RefusalError as refusal:
        raise DeliveryError(f"the image of nodule {number} cannot be read: {refusal.detail}") from None
    pixels = draw_key_image(
        frame,
        nodule,
        number=number,
        review=subject.review,
        bundle_status=subject.bundle_status,
        synthetic=subject.synthetic,
        side=side.label if (side := subject.sides.get(number)) else None,
    )
    pixels = scaled_down(pixels)
    capture = sc.SCImage(
        pixels,
        "RGB",
        8,
        "PATIENT",
        study_instance_uid=subject.study_uid,
        series_instance_uid=series_uid_of(subject.report_uid, number),
        series_number=KEY_IMAGE_SERIES,
        sop_instance_uid=derived_uid(f"key image {number} of ", subject.report_uid.encode()),
        instance_number=number,
        patient_orientation=("L", "P"),
        **_labels(subject, "key images"),
    )
    compress(capture, pixels)
    for unknown in ("PatientOrientation", "Laterality"):  # highdicom insists on a value for the first.
        setattr(capture, unknown, None)
    capture.ImageType = ["DERIVED", "SECONDARY"]
    capture.ConversionType = "WSD"
    capture.BurnedInAnnotation = "YES"
    capture.ImageComments = f"Nodule {number}, {subject.review}, {subject.bundle_status} model"
    if image.sop_class_uid:
        source = Dataset()
        source.ReferencedSOPClassUID, source.ReferencedSOPInstanceUID = image.sop_class_uid, image.sop_uid
        if frames := frame_numbers(image, detection):
            source.ReferencedFrameNumber = frames
        source.PurposeOfReferenceCodeSequence = [sr.CodedConcept.from_code(concepts.SOURCE_IMAGE)]
        capture.SourceImageSequence = [source]
    return capture


def _labels(subject: Subject, kind: str) -> dict[str, Any]:
    """A study list shows the series' description and little else, so the state of the result is in it."""
    algorithm = highdicom.ContributingEquipment(
        RESULT_MANUFACTURER,
        concepts.PROCESSING_EQUIPMENT,
        manufacturer_model_name=subject.bundle_id,
        software_versions=SOFTWARE_VERSION,
    )
    algorithm.DeviceUID = subject.device_uid
    amended = ", amended" if subject.signature and subject.signature.amends else ""
    state = f"{subject.review}{amended}, {subject.bundle_status} model"
    return {
        "manufacturer": RESULT_MANUFACTURER,
        "manufacturer_model_name": subject.bundle_id,
        "software_versions": SOFTWARE_VERSION,
        "series_description": f"thyrad {kind} {subject.revision}: {state}",
        "contributing_equipment": [algorithm],
        "transfer_syntax_uid": ExplicitVRLittleEndian,
    }


def series_uid_of(report_uid: str, number: int) -> str:
    """Return the series of a delivery's report, or of one of its key images."""
    return derived_uid("report series" if number == REPORT else "key images", report_uid.encode())


def reference_to(study_uid: str, series_uid: str, sop_class_uid: str, sop_uid: str) -> Dataset:
    instance = Dataset()
    instance.StudyInstanceUID, instance.SeriesInstanceUID = study_uid, series_uid
    instance.SOPClassUID, instance.SOPInstanceUID = sop_class_uid, sop_uid
    return instance
