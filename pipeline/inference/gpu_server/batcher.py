"""Dynamic batching for one graph: requests that arrive during one inference form the next batch."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue

import numpy as np

from pipeline.backends.backend import Backend
from pipeline.backends.signature import Batch
from pipeline.core.arrays import Floats
from pipeline.core.graphs import Graph


@dataclass(frozen=True)
class _Request:
    inputs: Batch
    rows: int
    answer: Future[dict[str, Floats]] = field(default_factory=Future)


class DynamicBatcher:
    """Merges waiting requests. It never waits to fill a batch: batches grow as the GPU gets busier."""

    def __init__(self, backend: Backend, graph: Graph) -> None:
        self._backend, self._graph = backend, graph
        self._waiting: SimpleQueue[_Request] = SimpleQueue()
        self._started_at: float | None = None
        threading.Thread(target=self._work, name=f"thyrad-{graph}", daemon=True).start()

    @property
    def busy_seconds(self) -> float:
        """How long the present run has taken."""
        started_at = self._started_at
        return 0.0 if started_at is None else time.monotonic() - started_at

    def submit(self, inputs: Batch, rows: int) -> Future[dict[str, Floats]]:
        """Queue a request, and return the future of its outputs."""
        request = _Request(inputs, rows)
        self._waiting.put(request)
        return request.answer

    def _work(self) -> None:
        while True:
            requests = [self._waiting.get()]
            while not self._waiting.empty():
                requests.append(self._waiting.get())
            self._started_at = time.monotonic()
            self._run(requests)
            self._started_at = None

    def _run(self, requests: list[_Request]) -> None:
        merged = {
            name: np.concatenate([request.inputs[name] for request in requests])
            for name in requests[0].inputs
        }
        try:
            outputs = self._backend.run(self._graph, merged)
        except Exception as error:  # noqa: BLE001 - every caller is told
            for request in requests:
                request.answer.set_exception(error)
            return
        start = 0
        for request in requests:
            span = slice(start, start + request.rows)
            start = span.stop
            request.answer.set_result({name: values[span] for name, values in outputs.items()})
