"""A file that the user named, wherever it is kept."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO, NoReturn, Self

from pipeline.core.errors import RefusalError
from pipeline.dicom import limits

STUB_BYTES = 256 << 10
"""How much of a refused file is kept, to tell which study lacks it."""


@dataclass(frozen=True)
class InputFile:
    """A file on disk or in a zip, which is opened on demand."""

    name: str
    """For display only. A path may hold a patient's name, so it is never logged or stored."""
    open: Callable[[], BinaryIO]
    """Opening raises RefusalError for a missing, damaged or oversized input, and so may reading."""

    @classmethod
    def refused(cls, name: str, refusal: RefusalError) -> Self:
        """An input that is reported in its turn, so that it does not stop the others."""

        def refuse() -> NoReturn:
            raise refusal

        return cls(name, refuse)

    def __post_init__(self) -> None:
        printable = "".join(c if c.isprintable() else "\ufffd" for c in self.name)
        object.__setattr__(self, "name", printable)


class RefusedStream(io.BytesIO):
    """Gives the start of a file, which may name its study, and then raises the file's refusal."""

    def __init__(self, start: bytes, refusal: RefusalError) -> None:
        super().__init__(start)
        self._refusal = refusal

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > 0 and (data := super().read(size)):
            return data
        raise self._refusal


def within_limit(stream: BinaryIO, size: int) -> BinaryIO:
    """Return the stream, or only its start if the file is too large."""
    try:
        limits.check("bytes in the file", size, limits.FILE_BYTES)
    except RefusalError as refusal:
        with stream:
            return RefusedStream(stream.read(STUB_BYTES), refusal)
    return stream


def is_system_file(name: str) -> bool:
    """Whether an operating system left this file or folder behind."""
    is_hidden = name.startswith(".") and name not in (".", "..")
    return is_hidden or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def is_dicomdir(name: str) -> bool:
    return disc_name(name) == "DICOMDIR"


def disc_name(name: str) -> str:
    """A name as a DICOMDIR spells it. Mounted discs show theirs in lower case, or with a version."""
    return name.upper().removesuffix(";1").removesuffix(".")
