"""The files that have been received, named by their SHA-256 and readable by their owner alone."""

import hashlib
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from worker.errors import SpoolError

ABANDONED_SECONDS = 86_400


class Incoming(NamedTuple):
    path: Path
    digest: str


class Spool:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._files = root / "sha256"
        self._incoming = root / "incoming"

    def path(self, digest: str) -> Path:
        return self._files / digest[:2] / digest

    def require(self) -> None:
        """Tell a spool that is not mounted here from one that has lost a file. Only intake creates one."""
        if not self._files.is_dir() or not os.access(self._files, os.R_OK | os.X_OK):
            raise SpoolError(
                f"There is no readable spool in {self._root}. "
                "Give every command that shares a database the same THYRAD_HOME and user."
            )

    def prepare(self) -> None:
        """Create the folders, and remove what an interrupted transfer left behind."""
        with self._writing():
            for folder in (self._root.parent, self._root, self._files, self._incoming):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _sync_folders([self._root.parent, self._root])
            for leftover in self._incoming.iterdir():
                with suppress(FileNotFoundError):
                    if time.time() - leftover.stat().st_mtime > ABANDONED_SECONDS:
                        leftover.unlink()

    @contextmanager
    def receive(self, blocks: Iterable[bytes]) -> Iterator[Incoming]:
        """Offer a copy for inspection, and keep it unless the caller raises. `settle` makes that durable."""
        with self._writing():
            descriptor, name = tempfile.mkstemp(dir=self._incoming)
            try:
                with os.fdopen(descriptor, "wb") as copy:
                    digest = hashlib.sha256()
                    for block in blocks:
                        digest.update(block)
                        copy.write(block)
                    copy.flush()
                    yield Incoming(Path(name), digest.hexdigest())
                    os.fsync(descriptor)
                target = self.path(digest.hexdigest())
                target.parent.mkdir(mode=0o700, exist_ok=True)
                Path(name).replace(target)
            finally:
                Path(name).unlink(missing_ok=True)

    def settle(self, digests: Iterable[str]) -> None:
        """Make the names of received files durable, with one sync for each folder that they are in."""
        with self._writing():
            _sync_folders([self._files, *{self.path(digest).parent for digest in digests}])

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SpoolError(
                f"Cannot write to the spool in {self._root}: {error.strerror}. "
                "Make room there, or set THYRAD_HOME to a folder that this user can write to."
            ) from None


def _sync_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
