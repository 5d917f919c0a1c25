"""PNG and JPEG pictures, which have pixels and nothing else."""

import struct
from typing import cast

import cv2
import numpy as np

from pipeline.arrays import Pixels
from pipeline.errors import RefusalError
from pipeline.outcomes import Reason
from pipeline.reading import codestreams, limits
from pipeline.reading.codecs import decode_whole_jpeg


def decode_screenshot(data: bytes) -> Pixels:
    """The picture as a viewer shows it: turned as its EXIF data asks, and without transparency."""
    if data.startswith(codestreams.JPEG_START):
        frame = codestreams.jpeg_frame(data)
        limits.check_picture(frame.rows, frame.columns)
        return cast(Pixels, decode_whole_jpeg(data, frame.end, _decode))
    if b"IEND" not in data:
        raise RefusalError(Reason.TRUNCATED, "the picture is cut short")
    columns, rows = struct.unpack_from(">LL", data, 16)
    limits.check_picture(rows, columns)
    return _decode(data)


def _decode(data: bytes) -> Pixels:
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR)
    if picture is None:
        raise RefusalError(Reason.CORRUPT, "the picture is damaged")
    return cast(Pixels, picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
