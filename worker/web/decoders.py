"""The child processes that decode images for the pages. Each starts when it is first needed."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from anyio import CapacityLimiter, to_thread

from worker.common.processes import IsolatedProcess

Result = TypeVar("Result")


class Decoder:
    """One isolated process, used by one request at a time."""

    def __init__(self) -> None:
        self.process = IsolatedProcess()
        self._limiter = CapacityLimiter(1)

    async def run(self, work: Callable[[IsolatedProcess], Result]) -> Result:
        """Call `work` in a thread. Waiting requests hold no thread, so a long loop cannot starve intake."""
        return await to_thread.run_sync(work, self.process, limiter=self._limiter)


class Decoders(NamedTuple):
    """Separate decoders, so that a frame that a reader asks for never waits behind thumbnails."""

    frames: Decoder
    thumbnails: Decoder
