"""Lets a caller use the first files of a batch while the others are still downloading."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import overload

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Downloads(Sequence[Path]):
    """The paths of downloads in progress. Indexing waits for that download, and calls `waiting` meanwhile."""

    futures: Sequence[Future[Path]]
    waiting: Callable[[], None]

    def __len__(self) -> int:
        return len(self.futures)

    @overload
    def __getitem__(self, index: int) -> Path: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Path]: ...

    def __getitem__(self, index: int | slice) -> Path | Sequence[Path]:
        if isinstance(index, slice):
            return Downloads(self.futures[index], self.waiting)
        while wait([self.futures[index]], POLL_SECONDS).not_done:
            self.waiting()
        return self.futures[index].result()
