"""Recognises the pictures and videos that scanners export in place of DICOM."""

import re
from enum import StrEnum

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason


class ExportFormat(StrEnum):
    PNG = "PNG"
    JPEG = "JPEG"
    BMP = "BMP"
    TIFF = "TIFF"
    AVI = "AVI"
    MP4 = "MP4"
    """And QuickTime, from which it descends."""

    @property
    def is_video(self) -> bool:
        return self in (ExportFormat.AVI, ExportFormat.MP4)


_SIGNATURES = {
    ExportFormat.PNG: rb"\x89PNG\r\n\x1a\n",
    ExportFormat.JPEG: rb"\xff\xd8\xff",
    ExportFormat.BMP: rb"BM.{12}[\x28\x34\x38\x6c\x7c]\0\0\0",
    ExportFormat.TIFF: rb"II\*\0|MM\0\*",
    ExportFormat.AVI: rb"RIFF....AVI ",
    ExportFormat.MP4: rb"....ftyp|\0...(moov|mdat|wide)",
}
_OTHER_PICTURES = {
    "GIF": rb"GIF8[79]a",
    "WebP": rb"RIFF....WEBP",
    "HEIC or AVIF": rb"....ftyp(hei[cx]|mif1|avif)",
}
_OTHER_VIDEOS = {
    "WMV": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "Matroska or WebM": rb"\x1a\x45\xdf\xa3",
    "MPEG": rb"\0\0\x01[\xb3\xba]",
}


def export_format(start: bytes) -> ExportFormat:
    """Tell the format of a file that is not DICOM from its first bytes, or refuse the file."""

    def matches(signature: bytes) -> bool:
        return bool(re.match(signature, start, re.DOTALL))

    # Such a picture is most often a viewer's icon, but a video is likely to be a scan.
    for signatures, reason, instead in (
        (_OTHER_PICTURES, Reason.NOT_DICOM, "PNG"),
        (_OTHER_VIDEOS, Reason.UNSUPPORTED_ENCODING, "AVI or MP4"),
    ):
        for name, signature in signatures.items():
            if matches(signature):
                raise RefusalError(reason, f"its format is {name}; export it as DICOM, or else as {instead}")
    for kind, signature in _SIGNATURES.items():
        if matches(signature):
            return kind
    if start.startswith(b"PK\x03\x04"):
        raise RefusalError(Reason.NOT_DICOM, "it is an archive or a document; unpack any images first")
    raise RefusalError(Reason.NOT_DICOM, "it is not DICOM, a picture or a video" if start else "it is empty")
