"""The files that have been received, named by their SHA-256 and readable by their owner alone."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from worker.errors import SpoolError

ABANDONED_SECONDS = 3600
MEGABYTE = 1 << 20


class Incoming:
    """A file on its way in. Whatever has been written can be read at `path`."""

    def __init__(self, folder: Path) -> None:
        descriptor, name = tempfile.mkstemp(dir=folder)
        self.path = Path(name)
        self.size = 0
        self._file = os.fdopen(descriptor, "wb")
        self._hash = hashlib.sha256()
        self._moved = False

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def write(self, block: bytes | memoryview) -> None:
        self._hash.update(block)
        self._file.write(block)
        self._file.flush()
        self.size += len(block)

    def move_to(self, target: Path) -> None:
        os.fsync(self._file.fileno())
        self._file.close()
        self.path.replace(target)
        self._moved = True

    def discard(self) -> None:
        if self._moved:
            return
        with suppress(OSError):  # Closing flushes, which fails again on a full disk.
            self._file.close()
        with suppress(OSError):
            self.path.unlink()


class Spool:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._files = root / "sha256"
        self._incoming = root / "incoming"
        self._durable_shards: set[Path] = set()

    def path(self, digest: str) -> Path:
        return self._files.joinpath(digest[:2], digest)

    def require(self) -> None:
        """Tell a spool that is not mounted here from one that has lost a file. Only intake creates one."""
        if not self._files.is_dir() or not os.access(self._files, os.R_OK | os.X_OK):
            raise SpoolError(
                f"There is no readable spool in {self._root}. "
                "Give every command that shares a database the same THYRAD_HOME and user."
            )

    def require_room(self, megabytes: int) -> None:
        with self.writing():
            free = shutil.disk_usage(self._incoming).free // MEGABYTE
        if free < megabytes:
            raise SpoolError(
                f"The spool in {self._root} has {free:,} MB free, and THYRAD_MIN_FREE_MB is {megabytes:,}. "
                "Make room there."
            )

    def prepare(self) -> None:
        with self.writing():
            for folder in (self._root.parent, self._root, self._files, self._incoming):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _sync_folders([self._root.parent, self._root])
        self.tidy()

    def tidy(self) -> None:
        """Remove what a killed process left behind."""
        with self.writing():
            for leftover in self._incoming.iterdir():
                with suppress(FileNotFoundError):
                    if time.time() - leftover.stat().st_mtime > ABANDONED_SECONDS:
                        leftover.unlink()

    def open(self) -> Incoming:
        with self.writing():
            return Incoming(self._incoming)

    def keep(self, incoming: Incoming) -> None:
        """Sync a file and give it its name, which `settle` makes durable."""
        with self.writing():
            target = self.path(incoming.digest)
            if not target.parent.is_dir():
                self._durable_shards.discard(target.parent)
                target.parent.mkdir(mode=0o700, exist_ok=True)
            incoming.move_to(target)

    @contextmanager
    def receive(self, blocks: Iterable[bytes]) -> Iterator[Incoming]:
        """Offer a copy for inspection, and `keep` it unless the caller raises."""
        incoming = self.open()
        try:
            with self.writing():
                for block in blocks:
                    incoming.write(block)
                yield incoming
            self.keep(incoming)
        finally:
            incoming.discard()

    def settle(self, digests: Iterable[str]) -> None:
        """Make the names of received files durable, with one sync for each folder that they are in."""
        shards = {self.path(digest).parent for digest in digests}
        with self.writing():
            _sync_folders(shards if shards <= self._durable_shards else [self._files, *shards])
        self._durable_shards.update(shards)

    @contextmanager
    def writing(self) -> Iterator[None]:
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
