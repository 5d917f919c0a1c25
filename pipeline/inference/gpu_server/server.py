"""The inside of a GPU server: a thread for each caller, and a dynamic batcher for each graph."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from mmap import mmap
from multiprocessing.connection import Connection, wait
from multiprocessing.reduction import recv_handle
from socket import socket

from pipeline.backends.backend import Backend
from pipeline.core.errors import BackendError, ThyradError
from pipeline.inference.gpu_server.batcher import DynamicBatcher
from pipeline.inference.gpu_server.protocol import Call, Handshake, shared_arrays

HANG_SECONDS = 10.0
"""A GPU needs well under a second for all that its callers can have waiting."""
WATCH_SECONDS = 0.1


class GpuServer:
    def __init__(self, bundle_id: str, backends: Sequence[Backend]) -> None:
        """The first backend runs the bundle. Any others add graphs of their own."""
        by_graph = {graph: backend for backend in backends for graph in backend.signatures}
        signatures = {graph: backend.signatures[graph] for graph, backend in by_graph.items()}
        self._handshake = Handshake(bundle_id, backends[0].name, backends[0].description, signatures)
        self._batchers = {graph: DynamicBatcher(backend, graph) for graph, backend in by_graph.items()}
        self._failure: BaseException | None = None

    def serve(self, listener: socket) -> None:
        """Serve callers until an inference fails or hangs, then raise. The GPU's state is then unknown."""
        while True:
            called = wait([listener], WATCH_SECONDS)
            # A caller that comes after a failure is left for the process that replaces this one.
            if self._failure:
                raise self._failure
            if max(batcher.busy_seconds for batcher in self._batchers.values()) > HANG_SECONDS:
                raise BackendError(f"{self._handshake.description} gave no answer in {HANG_SECONDS:.0f} s.")
            if called:
                threading.Thread(target=self._serve_caller, args=(_accept(listener),), daemon=True).start()

    def _serve_caller(self, caller: Connection) -> None:
        """Answer one caller's calls. It may die at any point without affecting the others."""
        with caller, suppress(EOFError, OSError):
            caller.send(self._handshake)
            with open(recv_handle(caller), "r+b") as file:  # noqa: PTH123
                memory = mmap(file.fileno(), 0)
            while (call := caller.recv()) and not self._failure:
                caller.send(self._answer(call, memory))

    def _answer(self, call: Call, memory: mmap) -> str | None:
        signature = self._handshake.signatures[call.graph]
        inputs = shared_arrays(memory, signature.inputs, call.rows)
        answer = self._batchers[call.graph].submit(inputs, call.rows)
        if failure := answer.exception():
            self._failure = failure
            return str(failure) or type(failure).__name__
        for name, shared in shared_arrays(memory, signature.outputs, call.rows).items():
            shared[:] = answer.result()[name]
        return None


def refuse_callers(listener: socket, error: ThyradError) -> None:
    """Tell every caller why the server could not start, so that the worker stops with that error."""
    while True:
        with _accept(listener) as caller, suppress(OSError):
            caller.send(error)


def _accept(listener: socket) -> Connection:
    return Connection(listener.accept()[0].detach())
