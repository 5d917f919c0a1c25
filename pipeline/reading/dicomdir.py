"""The files that a DICOMDIR lists."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from pipeline.errors import RefusalError
from pipeline.outcomes import Reason
from pipeline.reading.boundary import refusing
from pipeline.reading.inputs import disc_name


def listed_files(dicomdir: Path) -> list[Path | None]:
    """Each listed file, or None where it is missing."""
    from pipeline.reading.dicom import parse  # pydicom is slow to import.

    with refusing("the DICOMDIR"), dicomdir.open("rb") as file:
        records = parse(file).attributes.items("DirectoryRecordSequence")
        if not records:
            raise RefusalError(Reason.CORRUPT, "the DICOMDIR is damaged, empty or too long")
        entries = cache(_entries)
        names = filter(None, (record.codes("ReferencedFileID") for record in records))
        return [_find(dicomdir.parent, parts, entries) for parts in names]


def _entries(folder: Path) -> dict[str, Path]:
    return {disc_name(path.name): path for path in folder.iterdir()} if folder.is_dir() else {}


def _find(folder: Path, parts: list[str], entries: Callable[[Path], dict[str, Path]]) -> Path | None:
    """Names are matched against a folder's entries, so none can lead out of it."""
    path: Path | None = folder
    for part in "/".join(parts).split("/"):
        path = entries(path).get(disc_name(part)) if path else None
    return path if path and not path.is_dir() else None
