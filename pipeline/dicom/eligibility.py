"""Refuses the images that the header alone rules out. Doubtful ones go on to the checks of the pixels."""

import re

from pydicom import uid

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.attributes import Attributes
from pipeline.dicom.dataset import DicomFile, standard_name
from pipeline.dicom.examination import other_examination
from pipeline.dicom.header import Header, RegionKind

ULTRASOUND_CLASSES = frozenset(
    {
        uid.UltrasoundImageStorage,
        uid.UltrasoundMultiFrameImageStorage,
        uid.EnhancedUSVolumeStorage,
        "1.2.840.10008.5.1.4.1.1.6",  # The retired forms of the first two.
        "1.2.840.10008.5.1.4.1.1.3",
    }
)

_OTHER_MODALITIES = frozenset(
    {"CR", "CT", "DX", "ES", "IVOCT", "MG", "MR", "NM", "OCT", "PT", "RF", "XA", "XC"}
)
_NO_MODALITY = frozenset({"", "OT", "SC"})
"""What frame grabbers and converters write."""

# The bit map in ImageType's fourth value, PS3.3 C.8.5.6.1.1.
_TRACE_MODES = 0x0002 | 0x0004 | 0x0008 | 0x0020
_COLOUR_MODES = 0x0010 | 0x0100

_MAY_NAME_THYROID = (
    "SeriesDescription",
    "ProtocolName",
    "BodyPartExamined",
    "ImageType",
    "RequestedProcedureDescription",
    "PerformedProcedureStepDescription",
)


def check_eligible(dicom: DicomFile, header: Header) -> None:
    """Refuse thyrad's own results, other modalities, other body parts, and modes other than B-mode."""
    if header.own_result:
        raise RefusalError(Reason.OWN_RESULT, "thyrad made this object")
    if header.not_ultrasound:
        raise RefusalError(Reason.NOT_ULTRASOUND, header.not_ultrasound)
    _check_examination(dicom.attributes)
    _check_mode(dicom.attributes, header)


def why_not_ultrasound(dicom: DicomFile, *, has_regions: bool) -> str:
    """Return why the header shows that this is not ultrasound, or an empty string."""
    modality = dicom.attributes.code("Modality").upper()
    if not _is_ultrasound(dicom, modality, has_regions):
        return f"its class is {standard_name(dicom.sop_class)}"
    # Some devices borrow the ultrasound classes.
    return f"its modality is {modality}" if modality in _OTHER_MODALITIES else ""


def names_modality(dicom: DicomFile, *, has_regions: bool) -> bool:
    """Whether the file says what it shows. A capture that does not is treated as a screenshot."""
    is_capture = dicom.sop_class.startswith(uid.SecondaryCaptureImageStorage)
    return has_regions or not is_capture or dicom.attributes.code("Modality").upper() not in _NO_MODALITY


def _is_ultrasound(dicom: DicomFile, modality: str, has_regions: bool) -> bool:
    if dicom.sop_class in ULTRASOUND_CLASSES:
        return True
    # Measurement reports may say US too. A capture that lost its pixels must fail, not be skipped.
    is_capture = dicom.sop_class.startswith(uid.SecondaryCaptureImageStorage)
    is_image = is_capture or dicom.pixel_data is not None or dicom.attributes.integer("Rows") > 0
    # Paperwork is left out here, since a page that cannot be decoded would make its study incomplete.
    is_document = (
        dicom.attributes.code("ConversionType") == "SD" or dicom.attributes.integer("BitsAllocated") == 1
    )
    is_screenshot = modality in _NO_MODALITY and not is_document
    return (is_image and modality == "US") or (is_capture and (is_screenshot or has_regions))


def _check_examination(attributes: Attributes) -> None:
    hints = map(attributes.text, _MAY_NAME_THYROID)
    if other := other_examination(attributes.text("StudyDescription"), hints):
        raise RefusalError(Reason.OTHER_EXAMINATION, f"the study's description names another part ({other})")


def _check_mode(attributes: Attributes, header: Header) -> None:
    kinds = {region.kind for region in header.regions}
    image_type = attributes.codes("ImageType")
    modes = int(image_type[3], 16) if image_type[3:] and re.fullmatch("[0-9A-Fa-f]{4}", image_type[3]) else 0
    only_traces = modes != 0 and modes & ~_TRACE_MODES == 0
    if only_traces and kinds <= {RegionKind.TRACE}:
        raise RefusalError(Reason.TRACE, "the header says that it holds only M-mode or spectral Doppler")
    if kinds == {RegionKind.TRACE} and modes == 0:
        raise RefusalError(Reason.TRACE, "its only regions are M-mode or spectral Doppler")
    # Both signs are needed: scanners leave colour flags set on grey scans.
    if modes & _COLOUR_MODES and RegionKind.COLOUR_FLOW in kinds and RegionKind.TISSUE not in kinds:
        raise RefusalError(Reason.COLOUR_FLOW, "its image type and its regions both say colour Doppler")
