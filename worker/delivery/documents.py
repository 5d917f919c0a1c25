"""Renders the DICOM objects of a result: a structured report, and a secondary capture for each nodule."""

import io
import re
from datetime import datetime, tzinfo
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
from worker.delivery.patient_attributes import set_patient_and_study, source_attributes
from worker.delivery.report_data import ReportData, ReportSignature
from worker.delivery.sr_content import SOFTWARE_VERSION, build_content, frame_numbers
from worker.store.patients import ReportIdentity
from worker.store.spool import Spool

REPORT_SERIES, KEY_IMAGE_SERIES = 9001, 9002
NAME_BYTES = 64
NAME_PARTS = 5
UNSTATED = "Not stated"


def render_object(
    data: ReportData,
    number: int,
    spool: Spool,
    filing: ReportIdentity | None = None,
    zone: tzinfo | None = None,
) -> tuple[str, bytes]:
    """Render the report, or nodule `number`'s key image. Return its SOP Instance UID and its file.

    Without `filing`, the object takes the patient of the first image.
    """
    source = source_attributes(data, spool)
    # highdicom is given no patient: it refuses faults that scanners commit, and quotes them in warnings.
    dataset = _report(data) if number == REPORT else _key_image(data, number, spool)
    set_date(dataset, data.released_at.astimezone(zone))
    written = []
    if data.signature and number == REPORT:
        signer = [_person_name(data.signature.reviewer), _fit_to_name(source.text("InstitutionName"))]
        _mark_verified(dataset, data.signature, *signer)
        written = [*signer, data.text, data.impression]
    set_patient_and_study(dataset, source, filing, needs_unicode=not "".join(written).isascii())
    return encode(dataset)


def encode(dataset: Dataset) -> tuple[str, bytes]:
    """Return a data set's SOP Instance UID, and its bytes as a DICOM file."""
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return str(dataset.SOPInstanceUID), file.getvalue()


def set_date(dataset: Dataset, moment: datetime) -> None:
    """Date an object by `moment` and not by the clock, so that rendering it again gives the same bytes."""
    dataset.ContentDate = dataset.InstanceCreationDate = f"{moment:%Y%m%d}"
    dataset.ContentTime = dataset.InstanceCreationTime = f"{moment:%H%M%S}"
    for item in (dataset, *dataset.get("ContributingEquipmentSequence", ())):
        for keyword in ("DateOfSecondaryCapture", "TimeOfSecondaryCapture", "ContributionDateTime"):
            item.pop(keyword, None)


def _report(data: ReportData) -> Dataset:
    evidence = [
        reference_to(data.study_uid, image.series_uid, image.sop_class_uid, image.sop_uid)
        for image in data.images.values()
        if image.sop_class_uid and image.series_uid
    ]
    if not evidence:
        raise UndeliverableError("no image has the SOP Class and Series Instance UIDs to refer to it by")
    replaced = [
        reference_to(data.study_uid, series_uid_of(uid, REPORT), ComprehensiveSRStorage, uid)
        for uid in data.replaces
    ]
    scheme = highdicom.coding_schemes.CodingSchemeIdentificationItem(
        concepts.SCHEME, name="thyrad's own codes", responsible_organization=RESULT_MANUFACTURER
    )
    report = sr.ComprehensiveSR(
        [_placeholder_evidence(data), *evidence],
        build_content(data),
        series_instance_uid=series_uid_of(data.report_uid, REPORT),
        series_number=REPORT_SERIES,
        sop_instance_uid=data.report_uid,
        instance_number=1,
        is_complete=data.result.complete,
        previous_versions=replaced or None,
        coding_schemes=[scheme],
        **_series_attributes(data, "report"),
    )
    del report.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0]  # The placeholder.
    return report


def _placeholder_evidence(data: ReportData) -> Dataset:
    """Make a first evidence item. highdicom copies the patient from it, and fails on a retired SOP class."""
    uid = data.report_uid
    return blank_patient(reference_to(data.study_uid, uid, UltrasoundImageStorage, uid))


def blank_patient(reference: Dataset) -> Dataset:
    """Add the empty patient and study attributes that highdicom requires of evidence."""
    for keyword in ("PatientID", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"):
        setattr(reference, keyword, None)
    reference.PatientName = reference.StudyDate = reference.StudyTime = None
    return reference


def _mark_verified(report: Dataset, signature: ReportSignature, name: str, institution: str) -> None:
    observer = Dataset()
    observer.VerifyingObserverName = name
    observer.VerifyingOrganization = institution or UNSTATED
    observer.VerificationDateTime = f"{signature.signed_at:%Y%m%d%H%M%S%z}"
    observer.VerifyingObserverIdentificationCodeSequence = []
    report.VerifyingObserverSequence = [observer]
    # DICOM lets only a complete document be verified. Any failed images are still named in its text.
    report.CompletionFlag, report.VerificationFlag, report.PreliminaryFlag = "COMPLETE", "VERIFIED", "FINAL"


def _fit_to_name(text: str) -> str:
    plain = "".join(char if char.isprintable() and char != "\\" else " " for char in text)
    return plain.strip().encode()[:NAME_BYTES].decode(errors="ignore").strip()


def _person_name(reviewer: str) -> str:
    return "^".join(re.split(r"[\^=]", _fit_to_name(reviewer))[:NAME_PARTS]) or UNSTATED


def _key_image(data: ReportData, number: int, spool: Spool) -> Dataset:
    nodule = data.nodules[number]
    if nodule.key_view is None:
        raise UndeliverableError(f"nodule {number} is in no image, so it has no key image")
    image, detection = data.images[nodule.key_view.sop_uid], nodule.key_view.detection
    try:
        with spool.file(image.digest) as path, open_image(path) as opened:
            (frame,) = opened.frames([detection.frame - 1])
    except RefusalError as refusal:
        raise DeliveryError(f"the image of nodule {number} cannot be read: {refusal.detail}") from None
    pixels = draw_key_image(
        frame,
        nodule,
        name=data.name_of(number),
        review=data.review,
        bundle_status=data.bundle_status,
        synthetic=data.synthetic,
        nodes_assessed=data.nodes_assessed,
    )
    pixels = scaled_down(pixels)
    capture = sc.SCImage(
        pixels,
        "RGB",
        8,
        "PATIENT",
        study_instance_uid=data.study_uid,
        series_instance_uid=series_uid_of(data.report_uid, number),
        series_number=KEY_IMAGE_SERIES,
        sop_instance_uid=derived_uid(f"key image {number} of ", data.report_uid.encode()),
        instance_number=number,
        patient_orientation=("L", "P"),
        **_series_attributes(data, "key images"),
    )
    compress(capture, pixels)
    for unknown in ("PatientOrientation", "Laterality"):  # highdicom insists on a value for the first.
        setattr(capture, unknown, None)
    capture.ImageType = ["DERIVED", "SECONDARY"]
    capture.ConversionType = "WSD"
    capture.BurnedInAnnotation = "YES"
    capture.ImageComments = f"Nodule {data.name_of(number)}, {data.review}, {data.bundle_status} model"
    if image.sop_class_uid:
        source = Dataset()
        source.ReferencedSOPClassUID, source.ReferencedSOPInstanceUID = image.sop_class_uid, image.sop_uid
        if frames := frame_numbers(image, detection):
            source.ReferencedFrameNumber = frames
        source.PurposeOfReferenceCodeSequence = [sr.CodedConcept.from_code(concepts.SOURCE_IMAGE)]
        capture.SourceImageSequence = [source]
    return capture


def _series_attributes(data: ReportData, kind: str) -> dict[str, Any]:
    """Return the equipment and series attributes.

    A study list shows little but the series description, so that includes the state of the result.
    """
    algorithm = highdicom.ContributingEquipment(
        RESULT_MANUFACTURER,
        concepts.PROCESSING_EQUIPMENT,
        manufacturer_model_name=data.bundle_id,
        software_versions=SOFTWARE_VERSION,
    )
    algorithm.DeviceUID = data.device_uid
    amended = ", amended" if data.signature and data.signature.amends else ""
    state = f"{data.review}{amended}, {data.bundle_status} model"
    return {
        "manufacturer": RESULT_MANUFACTURER,
        "manufacturer_model_name": data.bundle_id,
        "software_versions": SOFTWARE_VERSION,
        "series_description": f"thyrad {kind} {data.revision}: {state}",
        "contributing_equipment": [algorithm],
        "transfer_syntax_uid": ExplicitVRLittleEndian,
    }


def series_uid_of(report_uid: str, number: int) -> str:
    """Return the Series Instance UID of a delivery's report, or of one of its key images."""
    return derived_uid("report series" if number == REPORT else "key images", report_uid.encode())


def reference_to(study_uid: str, series_uid: str, sop_class_uid: str, sop_uid: str) -> Dataset:
    """Return a data set with only the UIDs that identify an instance."""
    instance = Dataset()
    instance.StudyInstanceUID, instance.SeriesInstanceUID = study_uid, series_uid
    instance.SOPClassUID, instance.SOPInstanceUID = sop_class_uid, sop_uid
    return instance
