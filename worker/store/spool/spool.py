"""The base class of spools. Every spool receives files through a private folder on this machine."""

import secrets
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol

from worker.common.errors import SpoolError
from worker.store.spool.incoming import Incoming

ABANDONED_SECONDS = 3600
MEGABYTE = 1 << 20


class StoredFile(NamedTuple):
    """A file in the spool."""

    digest: str
    written_at: float
    """In seconds since the epoch."""


class MissingSpoolError(SpoolError):
    """The site's spool is not where the settings say."""


class Registry(Protocol):
    """What the database knows of its spool."""

    def spool_id(self) -> str | None:
        """Return the id of the site's spool, if it has one yet."""

    def register(self, spool_id: str, *, replace: bool) -> None:
        """Record the spool's id. Without `replace`, an earlier id is kept."""

    def is_new(self) -> bool:
        """Whether the site has had neither a spool nor an image."""

    def newest_files(self) -> Sequence[str]:
        """Return the digests of the newest files that should be in the spool."""


class Spool(ABC):
    """A store of files, each named by its SHA-256 digest."""

    def __init__(self, root: Path, registry: Registry | None = None) -> None:
        self._root = root
        self._incoming = root / "incoming"
        self._registry = registry
        self._id: str | None = None

    def require(self) -> None:
        """Raise `MissingSpoolError` unless the site's spool is in place. Cheap enough for every file."""
        self._verify()

    def prepare(self) -> None:
        """Get ready to take files in. Only a new site's spool is created."""
        if not self._is_marked():
            if self._registry and not self._registry.is_new():
                self._verify()
            self.adopt(replace=False)
        self._make_folders()
        self.tidy()

    def adopt(self, *, replace: bool) -> None:
        """Make this the site's spool, creating it if need be. With `replace`, any earlier one is disowned."""
        self._create()
        if self._registry:
            spool_id = self._id if self._id and not replace else secrets.token_hex(16)
            self._mark(spool_id)
            self._registry.register(spool_id, replace=replace)
            self._verify()  # Another process may have registered another spool first.

    @abstractmethod
    def keep(self, incoming: Incoming) -> None:
        """Store a received file under its digest. It is durable only once `sync` has returned too."""

    @abstractmethod
    def sync(self, digests: Iterable[str]) -> None:
        """Make the names of kept files durable."""

    @abstractmethod
    def files(
        self, digests: Sequence[str], waiting: Callable[[], None] = lambda: None
    ) -> AbstractContextManager[Sequence[Path]]:
        """Provide the files as local paths until the block ends. The path of a lost file does not exist.

        Indexing the sequence may wait for a download, calling `waiting` meanwhile, and may raise
        `SpoolError`.
        """

    @abstractmethod
    def remove(self, digests: Collection[str]) -> None:
        """Delete files durably. A file that is already gone is not an error."""

    @abstractmethod
    def listing(self) -> Iterator[StoredFile]:
        """Yield every file in the spool."""

    def has(self, digest: str) -> bool:
        """Tell whether a file is there. It raises, and does not say no, when the whole spool is missing."""
        if not (found := self._holds(digest)):
            self._verify()
        return found

    @contextmanager
    def file(self, digest: str) -> Iterator[Path]:
        """Provide one file as a local path until the block ends."""
        with self.files([digest]) as paths:
            yield paths[0]

    def open(self) -> Incoming:
        """Start receiving a file."""
        self.require()
        with self.writing():
            return Incoming(self._incoming)

    @contextmanager
    def receive(self, blocks: Iterable[bytes]) -> Iterator[Incoming]:
        """Write the blocks to a temporary file and yield it. It is kept unless the caller raises."""
        incoming = self.open()
        try:
            with self.writing():
                for block in blocks:
                    incoming.write(block)
                yield incoming
            self.keep(incoming)
        finally:
            incoming.discard()

    def check(self) -> None:
        """Write a file, read it and remove it."""
        self._verify()
        self._make_folders()  # A restore brings only the files.
        content = secrets.token_bytes(32)
        with self.receive([content]) as probe:
            pass
        try:
            with self.file(probe.digest) as path:
                if not path.exists() or path.read_bytes() != content:
                    raise SpoolError(f"The spool in {self} does not give back what was written to it.")
        finally:
            self.remove([probe.digest])

    def free_megabytes(self) -> int:
        """Return the free space on the disk that receives files."""
        with self.writing():
            return shutil.disk_usage(self._root).free // MEGABYTE

    def require_room(self, megabytes: int) -> None:
        """Raise `SpoolError` if less than this much space is free."""
        if (free := self.free_megabytes()) < megabytes:
            raise SpoolError(
                f"The spool in {self._root} has {free:,} MB free, and THYRAD_MIN_FREE_MB is {megabytes:,}. "
                "Make room there."
            )

    def in_transit(self) -> list[Path]:
        """Return this machine's temporary files, including those that a killed process left behind."""
        with self.writing():
            return list(self._incoming.iterdir()) if self._incoming.is_dir() else []

    def tidy(self) -> None:
        """Remove what a killed process left behind."""
        for leftover in self.in_transit():
            with self.writing(), suppress(FileNotFoundError):
                if time.time() - leftover.stat().st_mtime > ABANDONED_SECONDS:
                    leftover.unlink()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn an `OSError` in the block into a `SpoolError` that names the spool."""
        try:
            yield
        except OSError as error:
            raise SpoolError(
                f"Cannot write to the spool in {self._root}: {error.strerror}. "
                "Make room there, or set THYRAD_HOME to a folder that this user can write to."
            ) from None

    def _verify(self) -> None:
        """Raise unless this is the site's spool. An old or copied one has no mark: its files identify it."""
        if self._is_marked():
            return
        if digests := self._registry.newest_files() if self._registry else ():
            half = (len(digests) + 1) // 2  # A trial's spool may have been sent a few of the same.
            if len(list(islice(filter(self._holds, digests), half))) == half:
                return
        elif self._id is None and self._exists():
            return
        problem = f"There is no spool in {self}, or this user cannot read it"
        if self._exists():
            problem = f"The spool in {self} is not this database's: it lacks the id and the newest files"
        raise MissingSpoolError(
            f"{problem}. Mount it, and give every command that shares a database the same THYRAD_HOME and "
            "user, or the same THYRAD_SPOOL_URL. If the files are lost for good, run `thyrad db adopt-spool`."
        )

    def _is_marked(self) -> bool:
        if self._id and self._has_mark(self._id):
            return True
        self._id = self._registry.spool_id() if self._registry else None
        return self._id is not None and self._has_mark(self._id)

    @abstractmethod
    def _exists(self) -> bool: ...

    @abstractmethod
    def _create(self) -> None: ...

    @abstractmethod
    def _has_mark(self, spool_id: str) -> bool: ...

    @abstractmethod
    def _mark(self, spool_id: str) -> None:
        """Write the spool's id into it, durably."""

    @abstractmethod
    def _holds(self, digest: str) -> bool: ...

    def _make_folders(self, *others: Path) -> None:
        with self.writing():
            for folder in (self._root.parent, self._root, self._incoming, *others):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
