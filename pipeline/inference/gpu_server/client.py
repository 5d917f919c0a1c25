"""A backend whose graphs run in engine processes. Its own process loads no weights, PyTorch or CUDA."""

import os
import threading
from collections.abc import Mapping
from itertools import count
from mmap import mmap
from multiprocessing.connection import Client
from multiprocessing.reduction import send_handle

from pipeline.backends.signature import Batch
from pipeline.core.arrays import Floats
from pipeline.core.errors import BackendError, BundleError, ThyradError
from pipeline.core.graphs import Graph
from pipeline.inference.gpu_server.protocol import ROWS_PER_CALL, Call, GraphRole, Handshake, shared_arrays
from pipeline.inference.gpu_server.supervisor import GpuServers

SPARE_TRIES = 2
"""An engine that dies is replaced, and that is no fault of the images in hand."""


class RemoteBackend:
    """Calls go to the engines in turn, so several GPUs share the work evenly."""

    def __init__(self, engines: GpuServers, bundle_id: str, role: GraphRole) -> None:
        self._sockets, self._bundle_id, self._role = engines.sockets, bundle_id, role
        self._turns = count(os.getpid())
        self._local = threading.local()
        try:
            welcome, *_ = [self._line_to(socket).welcome for socket in self._sockets]
        except (EOFError, OSError) as error:
            raise BackendError("An engine process could not start; see standard error.") from error
        self.name, self.signatures = welcome.name, welcome.signatures[role]
        self.description = welcome.description + (f", {len(self._sockets)} GPUs" if self._sockets[1:] else "")

    def run(self, graph: Graph, inputs: Batch) -> dict[str, Floats]:
        signature = self.signatures[graph]
        rows = signature.count_rows(inputs)
        outputs = signature.empty_outputs(rows)
        for start in range(0, rows, ROWS_PER_CALL):
            span = slice(start, min(start + ROWS_PER_CALL, rows))
            self._call(Call(self._role, graph, span.stop - start), inputs, outputs, span)
        return outputs

    def _call(self, call: Call, inputs: Batch, outputs: Batch, span: slice) -> None:
        for _ in range(len(self._sockets) + SPARE_TRIES):
            socket = self._sockets[next(self._turns) % len(self._sockets)]
            try:
                failure = self._line_to(socket).call(call, inputs, outputs, span)
            except (EOFError, OSError):
                failure = "The engine process has ended; see standard error."
            except BundleError as error:
                # No later call can succeed either. As any other error, it would be blamed on the images.
                raise BackendError(f"An engine process could not be replaced. {error}") from error
            if failure is None:
                return
            self._lines.pop(socket, None)
        raise BackendError(failure)

    @property
    def _lines(self) -> dict[str, "_Line"]:
        """This thread's."""
        lines: dict[str, _Line] = vars(self._local).setdefault("lines", {})
        return lines

    def _line_to(self, socket: str) -> "_Line":
        if socket not in self._lines:
            self._lines[socket] = _Line(socket, self._bundle_id)
        return self._lines[socket]


class _Line:
    """Connecting waits for an engine that is still starting. Dropping the line closes it."""

    def __init__(self, socket: str, bundle_id: str) -> None:
        self._connection = Client(socket, "AF_UNIX")
        if isinstance(welcome := self._connection.recv(), ThyradError):
            raise welcome
        self.welcome: Handshake = welcome
        if welcome.bundle_id != bundle_id:
            raise BundleError("The bundle's files have changed since this worker started. Start it again.")
        # It has no name, so the kernel frees it with its last user, however that one ends.
        with open(os.memfd_create("thyrad-batch"), "r+b") as file:  # noqa: PTH123
            file.truncate(welcome.memory_bytes)
            self._memory = mmap(file.fileno(), 0)
            send_handle(self._connection, file.fileno(), 0)

    def call(self, call: Call, inputs: Batch, outputs: Mapping[str, Floats], span: slice) -> str | None:
        """Returns why it failed, if it did."""
        signature = self.welcome.signatures[call.role][call.graph]
        for name, shared in shared_arrays(self._memory, signature.inputs, call.rows).items():
            shared[:] = inputs[name][span]
        self._connection.send(call)
        if failure := self._connection.recv():
            return str(failure)
        for name, shared in shared_arrays(self._memory, signature.outputs, call.rows).items():
            outputs[name][span] = shared
        return None
