"""Parses the headers of compressed frames. They are checked first: a decoder allocates what they claim."""

import struct
from dataclasses import dataclass

import numpy as np

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason

JPEG_START = b"\xff\xd8\xff"
J2K_START = b"\xff\x4f\xff\x51"
JP2_START = b"\0\0\0\x0cjP  \r\n\x87\n"
JXL_START = b"\xff\x0a"
JXL_BOX_START = b"\0\0\0\x0cJXL \r\n\x87\n"
END_MARKER = b"\xff\xd9"
"""Ends a JPEG, JPEG-LS or JPEG 2000 stream, and cannot occur in their coded data."""

_JPEG_LOSSY, _JPEG_LOSSLESS, _JPEG_LS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA), 0xC3, 0xF7
_JPEG_PROGRESSIVE = (0xC2, 0xCA)
_MIN_ZERO_FILL = 8
_START_OF_SCAN = b"\xff\xda"
_MAX_SEGMENTS = 65_536
_MAX_SCANS = 100
_MAX_TILES = 4096
_JXL_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


@dataclass(frozen=True)
class JpegFrame:
    """The header fields and the data of one JPEG or JPEG-LS stream."""

    rows: int
    columns: int
    samples: int
    lossy: bool
    is_jpeg_ls: bool
    subsampled: bool
    body: bytes
    """The stream, up to its end marker."""
    has_end_marker: bool


def jpeg_frame(data: bytes) -> JpegFrame:
    """Read the frame header of a JPEG or JPEG-LS stream, and find the stream's end."""
    if not data.startswith(JPEG_START):
        raise RefusalError(Reason.CORRUPT, "a frame is not a JPEG stream")
    position, process, header = 2, 0, b""
    for _ in range(_MAX_SEGMENTS):
        if position + 4 > len(data) or data.startswith(_START_OF_SCAN, position):
            break
        marker, length = struct.unpack_from(">xBH", data, position)
        if data[position] != 0xFF or marker == 0xFF:  # Padding between segments.
            position += 1
            continue
        if not process and marker in (*_JPEG_LOSSY, _JPEG_LOSSLESS, _JPEG_LS):
            process, header = marker, data[position + 4 : position + 2 + length]
        position += 2 + length
    scans, end = _scans_and_end(data, position)
    # A progressive JPEG that is cut between two scans still decodes, but blurred.
    if not scans or (end is None and process in _JPEG_PROGRESSIVE):
        raise truncated_error()
    if not process:
        raise RefusalError(Reason.UNSUPPORTED_ENCODING, "a frame uses an unknown JPEG process")
    # Each scan of a progressive JPEG is a pass over the whole picture, and may take only a few bytes.
    if scans > _MAX_SCANS:
        raise RefusalError(Reason.TOO_LARGE, f"a JPEG frame has over {_MAX_SCANS} scans")
    rows, columns, samples = struct.unpack_from(">xHHB", header)
    subsampled = len(set(header[7::3])) > 1
    lossy, is_jpeg_ls = process in _JPEG_LOSSY, process == _JPEG_LS
    body = _without_zero_fill(data) if end is None else data[:end]
    return JpegFrame(rows, columns, samples, lossy, is_jpeg_ls, subsampled, body, end is not None)


def _without_zero_fill(data: bytes) -> bytes:
    """Strip the zeros that an interrupted copy may leave, which a decoder would take for pixels."""
    return data.rstrip(b"\0") if data.endswith(bytes(_MIN_ZERO_FILL)) else data


def _scans_and_end(data: bytes, start: int) -> tuple[int, int | None]:
    """Count the scans, and find the end marker.

    In NumPy, since `bytes.find` and `bytes.count` take a fifth as long as the decoding.
    """
    stream = np.frombuffer(data, np.uint8)[start:]
    markers = stream[1:] * (stream[:-1] == 0xFF)
    ends = markers == END_MARKER[1]
    end = int(ends.argmax()) if ends.any() else None
    return int(np.count_nonzero(markers[:end] == _START_OF_SCAN[1])), None if end is None else start + end


def j2k_codestream(data: bytes) -> bytes:
    """Return the bare JPEG 2000 codestream. Some writers wrap it in a JP2 file, against the standard."""
    start = data.find(J2K_START) if data.startswith((J2K_START, JP2_START)) else -1
    if start < 0:
        raise RefusalError(Reason.CORRUPT, "a frame is not a JPEG 2000 stream")
    if data.rfind(END_MARKER, start) < 0:
        raise truncated_error()
    return data[start:]


def j2k_size(codestream: bytes) -> tuple[int, int, int]:
    """Rows, columns and samples, from the SIZ segment."""
    right, bottom, left, top, tile_width, tile_height, samples = struct.unpack_from(">6L8xH", codestream, 8)
    if -(-right // tile_width) * -(-bottom // tile_height) > _MAX_TILES:
        raise RefusalError(Reason.TOO_LARGE, f"a JPEG 2000 frame has over {_MAX_TILES:,} tiles")
    return bottom - top, right - left, samples


def jxl_boxes(data: bytes) -> dict[bytes, bytes]:
    """The start of the first box of each type; a bare codestream counts as one box."""
    if not data.startswith(JXL_BOX_START):
        return {b"jxlc": data[:16]}
    boxes: dict[bytes, bytes] = {}
    position = 0
    for _ in range(_MAX_SEGMENTS):
        if position + 8 > len(data):
            break
        size, name = struct.unpack_from(">L4s", data, position)
        content = position + (16 if size == 1 else 8)
        if size == 1:
            (size,) = struct.unpack_from(">Q", data, position + 8)
        boxes.setdefault(name, data[content : content + 20])
        position = position + max(size, 8) if size else len(data)
    if position > len(data):
        raise truncated_error()
    return boxes


def jxl_size(boxes: dict[bytes, bytes]) -> tuple[int, int]:
    """Rows and columns, from the SizeHeader of ISO/IEC 18181-1."""
    start = boxes.get(b"jxlc") or boxes.get(b"jxlp", b"")[4:]
    if not start.startswith(JXL_START):
        raise RefusalError(Reason.CORRUPT, "a frame is not a JPEG XL stream")
    bits = int.from_bytes(start[2:], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    in_eighths = take(1)

    def side() -> int:
        return 8 * (take(5) + 1) if in_eighths else take((9, 13, 18, 30)[take(2)]) + 1

    rows, ratio = side(), take(3)
    if not ratio:
        return rows, side()
    across, down = _JXL_RATIOS[ratio - 1]
    return rows, rows * across // down


def truncated_error() -> RefusalError:
    return RefusalError(Reason.TRUNCATED, "a compressed frame is cut short")
