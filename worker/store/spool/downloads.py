"""Files that arrive while the first of them are already in use."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import overload

PATIENCE_SECONDS = 0.1


@dataclass(frozen=True)
class Downloads(Sequence[Path]):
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
        while wait([self.futures[index]], PATIENCE_SECONDS).not_done:
            self.waiting()
        return self.futures[index].result()
