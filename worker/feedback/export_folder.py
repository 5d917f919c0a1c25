"""The folder of an export, which each run updates."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from pipeline.core.errors import ThyradError
from worker.feedback.deidentify import Pane
from worker.feedback.training_examples import DESCRIPTORS, Cells

MANIFEST, INDEX, LOCK = "manifest.csv", "export.json", ".lock"
FILE_COLUMNS = ("image", "mask", "other mask")
LABELS = ("nodule", "grade", *DESCRIPTORS)
COLUMNS = (
    *("patient", *FILE_COLUMNS, *LABELS, "pathology", "grade system", "scanner"),
    *(f"{label} source" for label in ("mask", *LABELS)),
)


class ExportError(ThyradError):
    """The export cannot be written to the folder."""


class ExportIndex(BaseModel):
    """Lists what the folder holds, so that the next export can skip it. All names are pseudonyms."""

    key: str
    studies: set[str] = set()
    """A keyed hash of each study's labels as they were exported."""
    frames: dict[str, list[Pane]] = {}


class ExportFolder:
    """Writes an export's files atomically. `before` is the last export's index, and `index` the new one."""

    def __init__(self, root: Path, key: str) -> None:
        self.root = root
        self.before, self.index = self._read_index(key), ExportIndex(key=key)
        self._write(INDEX, self.before.model_dump_json().encode())

    def has(self, name: str) -> bool:
        return (self.root / name).exists()

    def add(self, name: str, content: bytes) -> None:
        if not self.has(name):
            self._write(name, content)

    def finish(self, rows: Sequence[Cells]) -> int:
        """Write the manifest, delete the files that it no longer lists, and return how many were images."""
        table = csv.DictWriter(text := io.StringIO(), COLUMNS)
        table.writeheader()
        # Not in the order of arrival, which would tell when a patient came.
        table.writerows(sorted(rows, key=lambda row: (row["patient"], row["image"])))
        self._write(MANIFEST, text.getvalue().encode("utf-8-sig"))
        self._write(INDEX, self._in_order(self.index).model_dump_json().encode())
        listed = {self.root / row[column] for row in rows for column in FILE_COLUMNS if column in row}
        stale = {*self.root.glob("images/*.dcm"), *self.root.glob("masks/*.png")} - listed
        for path in stale:
            path.unlink()
        return sum(path.suffix == ".dcm" for path in stale)

    @staticmethod
    def _in_order(index: ExportIndex) -> ExportIndex:
        return index.model_copy(update={"frames": dict(sorted(index.frames.items()))})

    def _write(self, name: str, content: bytes) -> None:
        (self.root / name).parent.mkdir(exist_ok=True)
        (unfinished := self.root / ".partial").write_bytes(content)
        unfinished.replace(self.root / name)

    def _read_index(self, key: str) -> ExportIndex:
        if not self.has(INDEX):
            return ExportIndex(key=key)
        try:
            index = ExportIndex.model_validate_json((self.root / INDEX).read_bytes())
        except ValidationError:
            raise ExportError(f"{self.root / INDEX} is damaged. Export to a new folder.") from None
        if index.key != key:
            raise ExportError(f"{self.root} holds the export of another database. Choose another folder.")
        return index


@contextmanager
def open_folder(root: Path, key: str) -> Iterator[ExportFolder]:
    """Create or reopen an export folder, and lock it against other exports."""
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        names = {path.name for path in root.iterdir()} - {LOCK, "lost+found"}
        if names and INDEX not in names:
            raise ExportError(f"{root} holds other files. Choose a new folder, or that of an earlier export.")
        with FileLock(root / LOCK, timeout=0):
            yield ExportFolder(root, key)
    except Timeout:
        raise ExportError(f"Another export is writing to {root}. Wait for it to end.") from None
    except OSError as error:
        raise ExportError(f"Cannot write to {root}: {error.strerror}.") from None
