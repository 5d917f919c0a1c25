"""Compressed pixel data: where its fragments lie, and which of them make each frame."""

import bisect
import io
import struct
from array import array
from itertools import pairwise
from typing import BinaryIO

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import limits

_ITEM = 0xE000FFFE
_DELIMITER = 0xE0DDFFFE


class Fragments:
    """The fragments of the pixel data, as one run of bytes. The offset table is often wrong, and unused."""

    def __init__(self, file: BinaryIO, offset: int) -> None:
        self._file = file
        self._offsets = array("q")
        self._starts = array("q", [0])
        self._index(offset)

    @property
    def size(self) -> int:
        return self._starts[-1]

    def frame_spans(self, frames: int, signatures: tuple[bytes, ...]) -> list[tuple[int, int]]:
        """Each frame's start and end. Where frames are split, a signature tells which fragment opens one."""
        starts = list(self._starts[:-1])
        if len(starts) > frames:
            starts = [
                0,
                *(start for start in starts[1:] if self.between(start, start + 12).startswith(signatures)),
            ]
        return list(pairwise([*starts, self.size]))

    def between(self, start: int, end: int) -> bytes:
        """Read the bytes from `start` to `end`, across fragments."""
        parts = []
        end = min(end, self.size)
        while start < end:
            fragment = bisect.bisect_right(self._starts, start) - 1
            stop = min(end, self._starts[fragment + 1])
            self._file.seek(self._offsets[fragment] + start - self._starts[fragment])
            parts.append(self._file.read(stop - start))
            start = stop
        return b"".join(parts)

    def _index(self, offset: int) -> None:
        file_size = self._file.seek(0, io.SEEK_END)
        for count in range(limits.FRAGMENTS + 2):
            self._file.seek(offset)
            item = self._file.read(8)
            tag, length = struct.unpack("<LL", item) if len(item) == 8 else (_DELIMITER, 0)
            if tag == _DELIMITER:
                return
            if tag != _ITEM:
                raise RefusalError(Reason.CORRUPT, "the pixel data is not a list of fragments")
            if offset + 8 + length > file_size:
                raise RefusalError(Reason.TRUNCATED, "the file ends inside its pixel data")
            if count and length:
                self._offsets.append(offset + 8)
                self._starts.append(self.size + length)
            offset += 8 + length
        raise RefusalError(Reason.TOO_LARGE, f"the pixel data has over {limits.FRAGMENTS:,} fragments")
