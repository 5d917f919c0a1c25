"""The spool on a disk or a shared volume, readable by its owner alone."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from worker.store.spool.incoming import Incoming
from worker.store.spool.spool import Registry, Spool, StoredFile


class FolderSpool(Spool):
    """A spool in a folder."""

    def __init__(self, root: Path, registry: Registry | None = None) -> None:
        super().__init__(root, registry)
        self._files = root / "sha256"
        self._durable_shards: set[Path] = set()

    def __str__(self) -> str:
        return str(self._root)

    def path(self, digest: str) -> Path:
        return self._files.joinpath(digest[:2], digest)

    def keep(self, incoming: Incoming) -> None:
        with self.writing():
            target = self.path(incoming.digest)
            if not target.parent.is_dir():
                self._durable_shards.discard(target.parent)
                target.parent.mkdir(mode=0o700, exist_ok=True)
            incoming.move_to(target)

    def sync(self, digests: Iterable[str]) -> None:
        """Make the files' names durable, with one fsync for each folder that they are in."""
        self.require()
        shards = {self.path(digest).parent for digest in digests}
        with self.writing():
            _sync_folders(shards if shards <= self._durable_shards else [self._files, *shards])
        self._durable_shards.update(shards)

    def files(
        self, digests: Sequence[str], waiting: Callable[[], None] = lambda: None
    ) -> AbstractContextManager[Sequence[Path]]:
        return nullcontext([self.path(digest) for digest in digests])

    def remove(self, digests: Collection[str]) -> None:
        self.require()
        paths = [self.path(digest) for digest in digests]
        with self.writing():
            for path in paths:
                path.unlink(missing_ok=True)
            _sync_folders(filter(Path.is_dir, {path.parent for path in paths}))

    def listing(self) -> Iterator[StoredFile]:
        self.require()
        for path in self._files.glob("??/" + "[0-9a-f]" * 64):
            with suppress(FileNotFoundError):
                yield StoredFile(path.name, path.stat().st_mtime)

    def _exists(self) -> bool:
        return os.access(self._files, os.R_OK | os.X_OK) and self._files.is_dir()

    def _create(self) -> None:
        self._make_folders(self._files)
        with self.writing():
            _sync_folders([self._root.parent, self._root])

    def _has_mark(self, spool_id: str) -> bool:
        return os.access(self._mark_path(spool_id), os.F_OK)

    def _mark(self, spool_id: str) -> None:
        with self.writing():
            self._mark_path(spool_id).mkdir(mode=0o700, exist_ok=True)
            _sync_folders([self._files])

    def _mark_path(self, spool_id: str) -> Path:
        """An empty folder beside the files, so that a backup of those takes it along."""
        return self._files / f"id-{spool_id}"

    def _holds(self, digest: str) -> bool:
        return os.access(self.path(digest), os.F_OK)


def _sync_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
