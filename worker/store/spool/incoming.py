"""A file that is being written to this machine's disk, and hashed on the way."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path


class Incoming:
    """A temporary file that is being received. What has been written so far can be read at `path`."""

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
        """Flush the file to the disk and rename it."""
        os.fsync(self._file.fileno())
        self._file.close()
        self.path.replace(target)
        self._moved = True

    def discard(self) -> None:
        """Delete the file, unless it has been moved."""
        if self._moved:
            return
        with suppress(OSError):  # Closing flushes, which fails again on a full disk.
            self._file.close()
        with suppress(OSError):
            self.path.unlink()
