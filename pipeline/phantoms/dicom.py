"""Wraps any pixels as an ultrasound DICOM object."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.tag import Tag
from pydicom.uid import (
    UID,
    ExplicitVRLittleEndian,
    UltrasoundImageStorage,
    UltrasoundMultiFrameImageStorage,
    generate_uid,
)

from pipeline.core.anatomy import Plane
from pipeline.core.arrays import Pixels
from pipeline.dicom.header import PHANTOM_MANUFACTURER, Patient, Region, RegionKind

_DEFAULT_PATIENT = Patient(id="SYNTHETIC", name="SYNTHETIC^PHANTOM")
_CENTIMETRES = 3
_VIEW_CODES = {Plane.TRANSVERSE: "62824007", Plane.LONGITUDINAL: "38717003"}
# Region Spatial Format and Region Data Type (PS3.3 C.8.5.5.1).
_REGION_CODES = {RegionKind.TISSUE: (1, 1), RegionKind.COLOUR_FLOW: (1, 2), RegionKind.TRACE: (3, 3)}


@dataclass(frozen=True)
class Exam:
    """What the images of one study share."""

    key: str = "study"
    """The seed of the UIDs: the same key is the same study."""
    patient: Patient = _DEFAULT_PATIENT
    description: str = "US THYROID"
    accession: str = ""
    day: date = date(2000, 1, 1)
    synthetic: bool = True
    referrer: str = ""

    @property
    def study_uid(self) -> UID:
        return generate_uid(entropy_srcs=[f"thyrad study {self.key}"])

    @property
    def series_uid(self) -> UID:
        return generate_uid(entropy_srcs=[f"thyrad series {self.key}"])

    def sop_uid(self, number: int) -> UID:
        return generate_uid(entropy_srcs=[f"thyrad image {number} of {self.key}"])


def to_dicom(
    pixels: Pixels | Sequence[Pixels],
    exam: Exam,
    number: int = 1,
    *,
    regions: Sequence[Region] = (),
    pixel_aspect: float = 1.0,
    plane: Plane = Plane.UNKNOWN,
) -> Dataset:
    """Build an ultrasound DICOM object. An array is one grey or RGB frame, and a list of them a cine loop."""
    frames = pixels[np.newaxis] if isinstance(pixels, np.ndarray) else np.stack(pixels)
    if frames.dtype != np.uint8 or frames.ndim < 3 or frames.shape[3:] not in {(), (3,)}:
        raise ValueError("a frame is uint8, rows by columns, grey or RGB; give a cine loop as a list")
    dataset = _base_dataset(exam, number)
    is_cine = len(frames) > 1
    dataset.SOPClassUID = UltrasoundMultiFrameImageStorage if is_cine else UltrasoundImageStorage
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.preamble = bytes(128)
    colours = "RGB" if frames.ndim == 4 else "MONOCHROME2"
    dataset.set_pixel_data(frames if is_cine else frames[0], colours, 8, generate_instance_uid=False)
    if is_cine:
        dataset.FrameTime = 40
        dataset.FrameIncrementPointer = Tag("FrameTime")
    if pixel_aspect != 1:
        dataset.PixelAspectRatio = [round(1000 * pixel_aspect), 1000]
    if regions:
        dataset.SequenceOfUltrasoundRegions = [_calibration(region) for region in regions]
    if plane is not Plane.UNKNOWN:
        dataset.ViewCodeSequence = [_view_code(plane)]
    return dataset


def save(dataset: Dataset, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def _base_dataset(exam: Exam, number: int) -> Dataset:
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.PatientName = exam.patient.name
    dataset.PatientID = exam.patient.id
    if exam.patient.issuer:
        dataset.IssuerOfPatientID = exam.patient.issuer
    if exam.patient.age_years is not None:
        dataset.PatientAge = f"{exam.patient.age_years:03}Y"
    dataset.StudyInstanceUID = exam.study_uid
    dataset.StudyDate = f"{exam.day:%Y%m%d}"
    dataset.StudyTime = "120000"
    dataset.StudyID = "1"
    dataset.StudyDescription = exam.description
    dataset.AccessionNumber = exam.accession
    dataset.SeriesInstanceUID = exam.series_uid
    dataset.SeriesNumber = 1
    dataset.Modality = "US"
    dataset.Manufacturer = PHANTOM_MANUFACTURER if exam.synthetic else ""
    dataset.SOPInstanceUID = exam.sop_uid(number)
    dataset.InstanceNumber = number
    dataset.ImageType = ["ORIGINAL", "PRIMARY", "SMALL PARTS", "0001"]
    dataset.PatientSex = exam.patient.sex
    dataset.ReferringPhysicianName = exam.referrer
    for unknown in ("PatientBirthDate", "PatientOrientation", "Laterality"):
        setattr(dataset, unknown, "")
    return dataset


def _view_code(plane: Plane) -> Dataset:
    item = Dataset()
    item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning = _VIEW_CODES[plane], "SCT", plane.title()
    return item


def _calibration(region: Region) -> Dataset:
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType = _REGION_CODES[region.kind]
    item.RegionFlags = 0
    item.RegionLocationMinX0, item.RegionLocationMinY0 = region.left, region.top
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = region.right - 1, region.bottom - 1
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = _CENTIMETRES if region.mm_per_pixel else 0
    item.PhysicalDeltaX, item.PhysicalDeltaY = (mm / 10 for mm in region.mm_per_pixel or (0.0, 0.0))
    return item
