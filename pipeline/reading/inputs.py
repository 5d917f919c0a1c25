"""A file that the user named, wherever it is kept."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO, NoReturn, Self

from pipeline.errors import RefusalError


@dataclass(frozen=True)
class InputFile:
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


def is_clutter(name: str) -> bool:
    """Whether an operating system left this file or folder behind."""
    return (name.startswith(".") and name not in (".", "..")) or name in (
        "__MACOSX",
        "Thumbs.db",
        "desktop.ini",
    )


def is_dicomdir(name: str) -> bool:
    return disc_name(name) == "DICOMDIR"


def disc_name(name: str) -> str:
    """A name as a DICOMDIR spells it. Mounted discs show theirs in lower case, or with a version."""
    return name.upper().removesuffix(";1").removesuffix(".")
