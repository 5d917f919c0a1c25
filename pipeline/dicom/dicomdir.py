"""The files that a DICOMDIR lists."""

import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.inputs import disc_name
from pipeline.dicom.refusals import refusing


class ListedFile(NamedTuple):
    """One file of a DICOMDIR, with its UIDs."""

    path: Path | None
    """None if it is missing."""
    sop_class_uid: str
    sop_uid: str
    study_uid: str

    def header(self) -> bytes:
        """Return a bare data set of its three UIDs, in implicit VR little endian."""
        uids = {(0x08, 0x16): self.sop_class_uid, (0x08, 0x18): self.sop_uid, (0x20, 0x0D): self.study_uid}
        values = {tag: uid.encode("latin-1") + b"\0" * (len(uid) % 2) for tag, uid in uids.items()}
        return b"".join(struct.pack("<HHL", *tag, len(value)) + value for tag, value in values.items())


def listed_files(dicomdir: Path) -> list[ListedFile]:
    """Return the files that a DICOMDIR lists. A study's record must come before those of its files."""
    from pipeline.dicom.dataset import parse  # noqa: PLC0415 - pydicom is slow to import

    with refusing("the DICOMDIR"), dicomdir.open("rb") as file:
        records = parse(file).attributes.items("DirectoryRecordSequence")
        if not records:
            raise RefusalError(Reason.CORRUPT, "the DICOMDIR is damaged, empty or too long")
        entries, study_uid, listed = cache(_entries), "", []
        for record in records:
            if record.code("DirectoryRecordType") == "STUDY":
                study_uid = record.code("StudyInstanceUID")
            if parts := record.codes("ReferencedFileID"):
                uids = (
                    record.code("ReferencedSOPClassUIDInFile"),
                    record.code("ReferencedSOPInstanceUIDInFile"),
                )
                listed.append(ListedFile(_find(dicomdir.parent, parts, entries), *uids, study_uid))
        return listed


def _entries(folder: Path) -> dict[str, Path]:
    return {disc_name(path.name): path for path in folder.iterdir()} if folder.is_dir() else {}


def _find(folder: Path, parts: list[str], entries: Callable[[Path], dict[str, Path]]) -> Path | None:
    """Resolve a file id. Names are matched against each folder's entries, so none can lead outside it."""
    path: Path | None = folder
    for part in "/".join(parts).split("/"):
        path = entries(path).get(disc_name(part)) if path else None
    return path if path and not path.is_dir() else None
