"""From the paths that a user names to the files in them."""

import stat
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.archive import files_in_zip
from pipeline.dicom.dicomdir import listed_files
from pipeline.dicom.inputs import InputFile, RefusedStream, is_dicomdir, is_system_file, within_limit
from pipeline.dicom.refusals import refusing

__all__ = ["InputFile", "discover"]


def discover(paths: Iterable[Path]) -> Iterator[InputFile]:
    """Yield every file under the paths once, by name. A bad path gives an input whose `open` refuses."""
    seen: set[tuple[int, int]] = set()
    pending = list(paths)[::-1]
    while pending:
        path = pending.pop()
        try:
            with refusing("the path"):
                status = path.stat()
                identity = (status.st_dev, status.st_ino)
                if status.st_ino and identity in seen:  # Named twice, or reached again through a link.
                    continue
                seen.add(identity)
                found, inside = _expand(path, status.st_mode)
        except RefusalError as refusal:
            found, inside = [InputFile.refused(str(path), refusal)], []
        pending += reversed(inside)
        yield from found


def _expand(path: Path, mode: int) -> tuple[list[InputFile], list[Path]]:
    """The inputs that a path is, and the further paths that it leads to."""
    if stat.S_ISDIR(mode):
        return [], sorted(child for child in path.iterdir() if not is_system_file(child.name))
    if not stat.S_ISREG(mode):
        raise RefusalError(Reason.UNREADABLE, "it is a pipe, a socket or a device, not a file")
    if path.suffix.lower() == ".zip":
        return files_in_zip(path), []
    if is_dicomdir(path.name):
        return _expand_dicomdir(path)
    return [InputFile(str(path), partial(_open, path))], []


def _expand_dicomdir(path: Path) -> tuple[list[InputFile], list[Path]]:
    listed = listed_files(path)
    present = sorted(file.path for file in listed if file.path)
    if len(present) == len(listed):
        return [], present
    detail = f"{len(listed) - len(present)} of the {len(listed)} files that it lists are missing"
    inputs = [InputFile.refused(str(path), RefusalError(Reason.UNREADABLE, detail))]
    # A study that is here in part must not pass for complete.
    begun = {file.study_uid for file in listed if file.path} - {""}
    missing = RefusalError(Reason.UNREADABLE, "its DICOMDIR lists it, but it is missing")
    lacking = [file for file in listed if not file.path and file.study_uid in begun and file.sop_uid]
    inputs += [
        InputFile(f"{path}/{file.sop_uid}", partial(RefusedStream, file.header(), missing))
        for file in lacking
    ]
    return inputs, present


def _open(path: Path) -> BinaryIO:
    with refusing("the file"):
        size = path.stat().st_size
        return within_limit(path.open("rb"), size)
