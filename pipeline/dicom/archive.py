"""The files in a zip, read in place."""

import io
import zipfile
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, BinaryIO

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import limits
from pipeline.dicom.inputs import InputFile, is_dicomdir, is_system_file, within_limit
from pipeline.dicom.refusals import refusing

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_ENCRYPTED = 0x1


def files_in_zip(path: Path) -> list[InputFile]:
    """List the files in a zip without unpacking it, after checking the size limits."""
    with refusing("the zip file"):
        status = path.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns)
        members = [member for member in _archive(path, version).infolist() if _is_wanted(member)]
    # zipfile stops at a member's declared size, so these sums cannot be cheated.
    unpacked = sum(member.file_size for member in members)
    limits.check("files in the zip", len(members), limits.ZIP_FILES)
    limits.check("bytes unpacked from the zip", unpacked, limits.ZIP_BYTES)
    limits.check_inflation(status.st_size, unpacked)
    if not members:
        raise RefusalError(Reason.NOT_DICOM, "the zip file holds no files")
    return [
        InputFile(f"{path}/{member.filename}", partial(_open_member, path, version, member))
        for member in members
    ]


def _is_wanted(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename.replace("\\", "/"))
    return not (member.is_dir() or is_dicomdir(path.name) or any(map(is_system_file, path.parts)))


@lru_cache(maxsize=1)
def _archive(path: Path, _version: tuple[int, ...]) -> zipfile.ZipFile:
    """Open a zip. The latest stays open, so that its index is read once and not for each member."""
    return zipfile.ZipFile(_ZipSource(path))


def _open_member(path: Path, version: tuple[int, ...], member: zipfile.ZipInfo) -> BinaryIO:
    if member.flag_bits & _ENCRYPTED:
        raise RefusalError(Reason.UNREADABLE, "the zip file is encrypted; unpack it with its password first")
    # zipfile cannot bound the memory that its other methods take.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise RefusalError(Reason.UNSUPPORTED_ENCODING, "the zip file does not use deflate; unpack it first")
    with refusing("the zip file"):
        return within_limit(
            io.BufferedReader(_Member(_archive(path, version).open(member))), member.file_size
        )


class _ZipSource(io.FileIO):
    """A zip file that limits the size of its index, the only part that zipfile reads in one large piece."""

    def read(self, size: int | None = -1) -> bytes:
        limits.check("bytes in the zip's index", size or 0, limits.ZIP_INDEX_BYTES)
        return super().read(size)

    def __del__(self) -> None:
        self.close()


class _Member(io.RawIOBase):
    """A zip member's stream, which turns the damage found while reading into a refusal."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        with refusing("the zip file"):
            data = self._stream.read(min(len(view), 1 << 20))
        view[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()
