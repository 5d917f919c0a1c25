"""From a DICOM file's attributes to its header."""

import re
from collections.abc import Callable

from pydicom import uid

from pipeline.core.anatomy import Plane
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import identity, limits
from pipeline.dicom.attributes import Attributes
from pipeline.dicom.dataset import DicomFile
from pipeline.dicom.eligibility import names_modality, why_not_ultrasound
from pipeline.dicom.header import PHANTOM_MANUFACTURER, RESULT_MANUFACTURER, Header, Region, RegionKind
from pipeline.dicom.regions import has_stale_regions, pixel_aspect_of, regions_of

_SCANNER = ("Manufacturer", "ManufacturerModelName")
_PLANE_CODES = {  # SNOMED CT, and the SNOMED RT codes that they replaced.
    Plane.TRANSVERSE: {"62824007", "G-A117"},
    Plane.LONGITUDINAL: {"30730003", "38717003", "G-A145", "G-A143"},
}
_PLANE_WORDS = {
    Plane.TRANSVERSE: re.compile(r"\b(trans|transverse|trv)\b", re.IGNORECASE),
    Plane.LONGITUDINAL: re.compile(r"\b(sag|sagittal|long|longitudinal)\b", re.IGNORECASE),
}


def describe(dicom: DicomFile, content_hash: Callable[[], bytes]) -> Header:
    """Build a file's `Header`. `content_hash` is called only if a UID is missing."""
    attributes = dicom.attributes
    study_uid, sop_uid = _uids(dicom, content_hash)
    study_date = identity.study_date_of(attributes)
    regions = regions_of(attributes)
    manufacturer = attributes.text("Manufacturer").lower()
    return Header(
        study_uid=study_uid,
        sop_uid=sop_uid,
        series_uid=identity.uid_of(attributes, "SeriesInstanceUID"),
        sop_class_uid=_either_uid(attributes, "SOPClassUID"),
        patient=identity.patient_of(attributes, study_date),
        accession=identity.identifier_of(attributes, "AccessionNumber"),
        study_date=study_date,
        referrer=identity.referrer_of(attributes),
        indication=identity.indication_of(attributes),
        study_description=identity.text_of(attributes, "StudyDescription"),
        frames=min(max(attributes.integer("NumberOfFrames"), 1), limits.FRAMES + 1),
        frame_ms=max([0.0, *attributes.numbers("FrameTime"), *attributes.numbers("FrameTimeVector")[1:2]]),
        regions=regions,
        stale_regions=not regions and has_stale_regions(attributes),
        pixel_aspect=pixel_aspect_of(attributes, regions),
        plane=_plane(attributes, regions),
        synthetic="SYNTHETIC" in attributes.codes("ImageType") or manufacturer == PHANTOM_MANUFACTURER,
        own_result=manufacturer == RESULT_MANUFACTURER,
        not_ultrasound=why_not_ultrasound(dicom, has_regions=bool(regions)),
        has_modality=names_modality(dicom, has_regions=bool(regions)),
        order=(attributes.integer("SeriesNumber"), attributes.integer("InstanceNumber")),
        scanner=" ".join(filter(None, (identity.text_of(attributes, name) for name in _SCANNER))),
    )


def _uids(dicom: DicomFile, content_hash: Callable[[], bytes]) -> tuple[str, str]:
    """Return the study and instance UIDs. An image that an anonymiser left without them is its own study."""
    study_uid = identity.uid_of(dicom.attributes, "StudyInstanceUID")
    sop_uid = _either_uid(dicom.attributes, "SOPInstanceUID")
    if study_uid and sop_uid:
        return study_uid, sop_uid
    if dicom.sop_class == uid.MediaStorageDirectoryStorage:
        raise RefusalError(Reason.NOT_ULTRASOUND, "a DICOMDIR is an index of files, not an image")
    if not study_uid and dicom.pixel_data is None:
        raise dicom.damage or RefusalError(Reason.TRUNCATED, "the file ends before it names a study")
    content = content_hash()
    study_uid = study_uid or identity.derived_uid("study", content)
    sop_uid = sop_uid or identity.derived_uid("sop", content)
    return study_uid, sop_uid


def _either_uid(attributes: Attributes, keyword: str) -> str:
    return identity.uid_of(attributes, keyword) or identity.uid_of(attributes, f"MediaStorage{keyword}")


def _plane(attributes: Attributes, regions: tuple[Region, ...]) -> Plane:
    """Find the scan plane in this image's own attributes. It is unknown for an image with two panes."""
    if sum(region.kind is RegionKind.TISSUE for region in regions) > 1:
        return Plane.UNKNOWN
    codes = {item.code("CodeValue") for item in attributes.items("ViewCodeSequence")}
    name = attributes.text("ViewName").replace("_", " ")
    planes = [
        plane for plane in _PLANE_CODES if codes & _PLANE_CODES[plane] or _PLANE_WORDS[plane].search(name)
    ]
    return planes[0] if len(planes) == 1 else Plane.UNKNOWN
