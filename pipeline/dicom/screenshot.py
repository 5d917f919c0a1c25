"""PNG, JPEG, BMP and TIFF pictures, which have pixels and nothing else."""

import struct
from typing import cast

import cv2
import imagecodecs
import numpy as np

from pipeline.core.arrays import Pixels
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import codestreams, limits
from pipeline.dicom.codecs import decode_whole_jpeg
from pipeline.dicom.depth import ValueRange
from pipeline.dicom.exports import ExportFormat

_TIFF_WIDTH, _TIFF_LENGTH = 256, 257
_TIFF_SHORT = 3


def decode_screenshot(data: bytes, kind: ExportFormat) -> Pixels:
    """Decode a picture as a viewer shows it: turned as its EXIF data asks, and without transparency."""
    if kind is ExportFormat.JPEG:
        frame = codestreams.jpeg_frame(data)
        limits.check_picture(frame.rows, frame.columns)
        if frame.has_end_marker:
            return cast(Pixels, decode_whole_jpeg(frame, _decode))
        decode_whole_jpeg(frame, imagecodecs.jpeg8_decode)  # OpenCV would report the check on stderr.
        return _decode(frame.body + codestreams.END_MARKER)
    size_of = {ExportFormat.PNG: _png_size, ExportFormat.BMP: _bmp_size, ExportFormat.TIFF: _tiff_size}[kind]
    limits.check_picture(*size_of(data))
    return _decode(data)


def _png_size(data: bytes) -> tuple[int, int]:
    if b"IEND" not in data:
        raise RefusalError(Reason.TRUNCATED, "the picture is cut short")
    columns, rows = struct.unpack_from(">LL", data, 16)
    return rows, columns


def _bmp_size(data: bytes) -> tuple[int, int]:
    columns, rows = struct.unpack_from("<ll", data, 18)
    return abs(rows), columns  # Negative where the top row comes first.


def _tiff_size(data: bytes) -> tuple[int, int]:
    order = "<" if data.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(f"{order}L", data, 4)
    (count,) = struct.unpack_from(f"{order}H", data, directory)
    start, end = directory + 2, directory + 2 + 12 * count
    if any(data[end : end + 4]):
        raise RefusalError(
            Reason.UNSUPPORTED_ENCODING, "it is a TIFF of several pages; export it as DICOM, or page by page"
        )
    # Reversed, since the decoder takes the first of a repeated tag.
    entries = reversed([*struct.iter_unpack(f"{order}HH4x4s", data[start:end])])
    values = {
        tag: struct.unpack_from(order + ("H" if kind == _TIFF_SHORT else "L"), value)[0]
        for tag, kind, value in entries
    }
    return values[_TIFF_LENGTH], values[_TIFF_WIDTH]


def _decode(data: bytes) -> Pixels:
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if picture is None:
        raise RefusalError(Reason.CORRUPT, "the picture is damaged")
    if picture.dtype not in (np.uint8, np.uint16):
        raise RefusalError(Reason.UNSUPPORTED_ENCODING, "its samples are not unsigned 8 or 16 bits")
    pixels = cast(Pixels, picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
    if pixels.itemsize == 1:
        return pixels
    used = ValueRange.in_use(pixels) or ValueRange(0, 16)
    return used.to_pixels(pixels)
