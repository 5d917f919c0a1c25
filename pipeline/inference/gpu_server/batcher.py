"""One graph's queue in an engine process. Whatever has come during one run goes into the next together."""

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
    """No call waits for company: batches grow by themselves as the device gets busier."""

    def __init__(self, backend: Backend, graph: Graph) -> None:
        self._backend, self._graph = backend, graph
        self._waiting: SimpleQueue[_Request] = SimpleQueue()
        self._began: float | None = None
        threading.Thread(target=self._work, name=f"thyrad-{graph}", daemon=True).start()

    @property
    def busy_seconds(self) -> float:
        """How long the present run has taken."""
        began = self._began
        return 0.0 if began is None else time.monotonic() - began

    def submit(self, inputs: Batch, rows: int) -> Future[dict[str, Floats]]:
        self._waiting.put(request := _Request(inputs, rows))
        return request.answer

    def _work(self) -> None:
        while True:
            requests = [self._waiting.get()]
            while not self._waiting.empty():
                requests.append(self._waiting.get())
            self._began = time.monotonic()
            self._run(requests)
            self._began = None

    def _run(self, requests: list[_Request]) -> None:
        merged = {
            name: np.concatenate([each.inputs[name] for each in requests]) for name in requests[0].inputs
        }
        try:
            outputs = self._backend.run(self._graph, merged)
        except Exception as error:  # noqa: BLE001 - every caller is told
            for request in requests:
                request.answer.set_exception(error)
            return
        start = 0
        for request in requests:
            span = slice(start, start := start + request.rows)
            request.answer.set_result({name: values[span] for name, values in outputs.items()})
