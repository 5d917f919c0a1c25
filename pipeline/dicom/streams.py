"""Stream wrappers that limit or inflate a file without holding all of it in memory."""

import io
import zlib
from typing import TYPE_CHECKING, BinaryIO

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import limits

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CHUNK = 1 << 18


class LimitedReader:
    """Limits how much and how often pydicom reads, since it trusts every length in a file."""

    def __init__(self, stream: BinaryIO, max_bytes: int, max_reads: int | None = None) -> None:
        self._stream = stream
        self._max_bytes = max_bytes
        self._reads_left = max_reads or limits.HEADER_READS
        self.tell = stream.tell
        self.ended = False
        self.refusal: RefusalError | None = None
        """Kept, since pydicom replaces exceptions with its own."""

    def read(self, size: int) -> bytes:
        self._reads_left -= 1
        if self._reads_left < 0 or (size > 256 and self._is_too_far(self.tell() + size)):
            raise self._refuse()
        data = self._stream.read(min(size, self._max_bytes))
        if len(data) < size:
            self.ended = True
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if self._is_too_far(offset):
            raise self._refuse()
        return self._stream.seek(offset, whence)

    def _is_too_far(self, offset: int) -> bool:
        return min(offset, self._max_bytes) > limits.HEADER_BYTES

    def _refuse(self) -> RefusalError:
        self.refusal = RefusalError(
            Reason.TOO_LARGE,
            f"the header is over {limits.HEADER_BYTES >> 20} MiB, or has too many attributes",
        )
        return self.refusal


class InflatingReader(io.RawIOBase):
    """The rest of a file, inflated as it is read. A seek backwards starts again from the beginning."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._start = file.tell()
        self._position = 0
        self.allowance: float = 2 * limits.HEADER_BYTES
        """How much more may be inflated. It stops a header that keeps sending the parser back."""
        self._restart()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position}[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._position < self._inflated:
            self._restart()
        while self._inflated < self._position:
            if not self._inflate(self._position - self._inflated):
                return 0
        view = memoryview(buffer)
        data = self._inflate(len(view))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _restart(self) -> None:
        self._file.seek(self._start)
        self._inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        self._inflated = 0

    def _inflate(self, size: int) -> bytes:
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(_CHUNK // 4)
            data = self._inflater.decompress(packed, min(size, _CHUNK))
            if not packed:
                break
        self._inflated += len(data)
        self.allowance -= len(data)
        if self.allowance < 0:
            raise RefusalError(Reason.TOO_LARGE, "the header takes too long to inflate")
        return data
