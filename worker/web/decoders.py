"""The child processes that decode for the page. Each starts when it is first needed."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from anyio import CapacityLimiter, to_thread

from worker.common.processes import IsolatedProcess

Answer = TypeVar("Answer")


class Decoder:
    def __init__(self) -> None:
        self.sidecar = IsolatedProcess()
        self._turns = CapacityLimiter(1)

    async def run(self, work: Callable[[IsolatedProcess], Answer]) -> Answer:
        """A request waits its turn without a thread, so a long loop takes none from intake."""
        return await to_thread.run_sync(work, self.sidecar, limiter=self._turns)


class Decoders(NamedTuple):
    """Two, so that the image that a reader asks for never waits behind a strip of thumbnails."""

    frames: Decoder
    thumbnails: Decoder
