"""The transfer syntaxes that are decoded, and the reader of each."""

from pydicom import uid

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import limits
from pipeline.dicom.codecs import CODECS
from pipeline.dicom.compressed import CompressedFrames
from pipeline.dicom.dataset import UNDEFINED_LENGTH, DicomFile, PixelData, standard_name
from pipeline.dicom.fragments import Fragments
from pipeline.dicom.layout import FrameReader, PixelLayout
from pipeline.dicom.native import NativeFrames
from pipeline.dicom.video import VideoFrames

NATIVE_SYNTAXES = frozenset(uid.UncompressedTransferSyntaxes)
VIDEO_SYNTAXES = frozenset(uid.MPEGTransferSyntaxes)
TRANSFER_SYNTAXES = NATIVE_SYNTAXES | CODECS.keys() | VIDEO_SYNTAXES


def frame_reader(
    dicom: DicomFile, pixel_data: PixelData, layout: PixelLayout, file_bytes: int
) -> FrameReader:
    """Return the reader for a file's transfer syntax, unless the file is cut short."""
    if dicom.syntax not in TRANSFER_SYNTAXES:
        name = standard_name(dicom.syntax)
        raise RefusalError(
            Reason.UNSUPPORTED_ENCODING, f"its transfer syntax is {name}; send it uncompressed"
        )
    if (pixel_data.length == UNDEFINED_LENGTH) == (dicom.syntax in NATIVE_SYNTAXES):
        raise RefusalError(Reason.CORRUPT, "its pixel data is not in the transfer syntax that it names")
    if dicom.syntax in NATIVE_SYNTAXES:
        if dicom.syntax == uid.DeflatedExplicitVRLittleEndian:
            limits.check_inflation(file_bytes, pixel_data.length)
        return NativeFrames(dicom, pixel_data, layout)
    fragments = Fragments(dicom.stream, pixel_data.offset)
    if dicom.syntax in VIDEO_SYNTAXES:
        return VideoFrames(fragments, layout)
    return CompressedFrames(fragments, CODECS[dicom.syntax], layout)
