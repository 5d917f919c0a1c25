"""One decoder for each family of compressed frames. imagecodecs loads a codec when it is first used."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import cv2
import imagecodecs
import numpy as np
from pydicom import uid

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import codestreams
from pipeline.dicom.codestreams import END_MARKER, JpegFrame
from pipeline.dicom.colour import looks_like_rgb
from pipeline.dicom.layout import DecodedFrame, PixelLayout, Samples

_MID_GREYS = {1 << bits - 1 for bits in range(8, 17)}
_FILL = b"\xff"
"""May pad a stream before any marker."""
_MORE_DATA = b"".join(bytes([*range(170, 0, -1), 0xFF, 0xD0 + number % 8]) for number in range(9))
"""With every restart marker, since a scan may have been cut just before one."""


@dataclass(frozen=True)
class Codec:
    """A decoder, and the bytes that mark the start and the end of its frames."""

    decode: Callable[[bytes, PixelLayout], DecodedFrame]
    signatures: tuple[bytes, ...]
    has_end_marker: bool = False


def decode_whole_jpeg(frame: JpegFrame, decode: Callable[[bytes], Samples]) -> Samples:
    """Decode a JPEG stream, with or without its end marker, unless some of its pixels are missing.

    libjpeg paints mid-grey where a scan runs out early, and says nothing that we can catch. So in case of
    doubt more data is offered: a decoder that takes it had too little.
    """
    samples = decode(frame.body + END_MARKER)
    corners = samples[[0, 0, -1, -1], [0, -1, 0, -1]].reshape(4, -1)  # EXIF may have turned the picture.
    is_painted = any(len(set(corner)) == 1 and corner[0] in _MID_GREYS for corner in corners.tolist())
    if is_painted or not frame.has_end_marker:
        offered = decode(frame.body.rstrip(_FILL) + _MORE_DATA + END_MARKER)
        if not np.array_equal(samples, offered):
            raise codestreams.truncated_error()
    return samples


def _rle(data: bytes, layout: PixelLayout) -> DecodedFrame:
    count, *offsets = struct.unpack_from("<16L", data)
    if count != layout.samples * layout.sample_bytes:
        raise RefusalError(Reason.CORRUPT, "an RLE frame has the wrong number of segments")
    planes = [_rle_segment(data[start:end], layout) for start, end in pairwise([*offsets[:count], len(data)])]
    if layout.sample_bytes == 2:
        planes = [
            np.dstack([low, high]).view("<u2")[..., 0]
            for high, low in zip(planes[::2], planes[1::2], strict=True)
        ]
    return DecodedFrame(cast(Samples, cv2.merge(planes)) if layout.samples == 3 else planes[0])


def _rle_segment(segment: bytes, layout: PixelLayout) -> Samples:
    size = layout.rows * layout.columns
    plane = np.empty(size + 128, np.uint8)  # Some encoders pad with one more run.
    if len(imagecodecs.packbits_decode(segment, out=plane.data)) < size:
        raise codestreams.truncated_error()
    return plane[:size].reshape(layout.rows, layout.columns)


def _jpeg(data: bytes, layout: PixelLayout) -> DecodedFrame:
    frame = codestreams.jpeg_frame(data)
    _check_size((frame.rows, frame.columns, frame.samples), layout)
    if frame.is_jpeg_ls:
        samples = imagecodecs.jpegls_decode(frame.body + END_MARKER)
        # A stream that is not interleaved comes out as planes.
        return DecodedFrame(samples if samples.shape == layout.shape else cv2.merge(list(samples)))

    def decode(stored: str | None, wanted: str | None) -> Samples:
        return decode_whole_jpeg(
            frame, lambda d: imagecodecs.jpeg8_decode(d, colorspace=stored, outcolorspace=wanted)
        )

    if frame.samples == 1:
        return DecodedFrame(decode(None, None))
    if frame.lossy and (frame.subsampled or layout.photometric.startswith("YBR_FULL")):
        rgb = decode("YCbCr", "RGB")
        if frame.subsampled or looks_like_rgb(rgb):
            return DecodedFrame(rgb, is_rgb=True)
    return DecodedFrame(decode("RGB", "RGB"))  # The stored samples, untouched.


def _jpeg_2000(data: bytes, layout: PixelLayout) -> DecodedFrame:
    """OpenJPEG reads the high-throughput form too, and undoes the YBR_RCT and YBR_ICT transforms."""
    codestream = codestreams.j2k_codestream(data)
    _check_size(codestreams.j2k_size(codestream), layout)
    samples = imagecodecs.jpeg2k_decode(codestream, planar=False, numthreads=1)
    return DecodedFrame(samples.view(f"u{samples.itemsize}"))


def _jpeg_xl(data: bytes, layout: PixelLayout) -> DecodedFrame:
    boxes = codestreams.jxl_boxes(data)
    _check_size((*codestreams.jxl_size(boxes), layout.samples), layout)
    if b"jbrd" in boxes:  # A repacked JPEG. Unpacking it gives the very pixels of the original.
        return _jpeg(bytes(imagecodecs.jpegxl_decode_jpeg(data, numthreads=1)), layout)
    return DecodedFrame(imagecodecs.jpegxl_decode(data, 0, keeporientation=True, numthreads=1))


def _check_size(size: tuple[int, int, int], layout: PixelLayout) -> None:
    if size != (layout.rows, layout.columns, layout.samples):
        raise RefusalError(Reason.CORRUPT, "a compressed frame is not the size that the header gives")


_RLE = Codec(_rle, tuple(struct.pack("<LL", segments, 64) for segments in (1, 2, 3, 6)))
_JPEG = Codec(_jpeg, (codestreams.JPEG_START,), has_end_marker=True)
_JPEG_2000 = Codec(_jpeg_2000, (codestreams.J2K_START, codestreams.JP2_START), has_end_marker=True)
_JPEG_XL = Codec(_jpeg_xl, (codestreams.JXL_START, codestreams.JXL_BOX_START))

CODECS: dict[str, Codec] = {
    uid.RLELossless: _RLE,
    **dict.fromkeys(
        (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), _JPEG
    ),
    **dict.fromkeys((uid.JPEGLSLossless, uid.JPEGLSNearLossless), _JPEG),
    **dict.fromkeys((uid.JPEG2000Lossless, uid.JPEG2000), _JPEG_2000),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), _JPEG_2000),
    **dict.fromkeys((f"1.2.840.10008.1.2.4.{number}" for number in (110, 111, 112)), _JPEG_XL),
}
