"""A backend whose graphs run in GPU servers. Its own process loads no weights, PyTorch or CUDA."""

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
from pipeline.inference.gpu_server.protocol import ROWS_PER_CALL, Call, Handshake, shared_arrays
from pipeline.inference.gpu_server.supervisor import GpuServers

EXTRA_ATTEMPTS = 2
"""A server that dies is replaced, so a call is tried again before it counts against its images."""


class RemoteBackend:
    """Sends calls to the servers in turn, so that several GPUs share the work evenly."""

    def __init__(self, servers: GpuServers, bundle_id: str) -> None:
        self._sockets, self._bundle_id = servers.sockets, bundle_id
        self._turns = count(os.getpid())
        self._local = threading.local()
        try:
            handshakes = [self._channel_to(socket).handshake for socket in self._sockets]
        except (EOFError, OSError) as error:
            raise BackendError("A GPU server could not start; see standard error.") from error
        self.name = handshakes[0].name
        self.signatures = handshakes[0].signatures
        self.description = handshakes[0].description
        if len(handshakes) > 1:
            self.description += f", {len(handshakes)} GPUs"

    def run(self, graph: Graph, inputs: Batch) -> dict[str, Floats]:
        signature = self.signatures[graph]
        rows = signature.count_rows(inputs)
        outputs = signature.empty_outputs(rows)
        for start in range(0, rows, ROWS_PER_CALL):
            span = slice(start, min(start + ROWS_PER_CALL, rows))
            self._call(Call(graph, span.stop - start), inputs, outputs, span)
        return outputs

    def _call(self, call: Call, inputs: Batch, outputs: Batch, span: slice) -> None:
        for _ in range(len(self._sockets) + EXTRA_ATTEMPTS):
            socket = self._sockets[next(self._turns) % len(self._sockets)]
            try:
                failure = self._channel_to(socket).call(call, inputs, outputs, span)
            except (EOFError, OSError):
                failure = "The GPU server has ended; see standard error."
            except BundleError as error:
                # No later call can succeed either. As any other error, it would be blamed on the images.
                raise BackendError(f"A GPU server could not be replaced. {error}") from error
            if failure is None:
                return
            self._channels.pop(socket, None)
        raise BackendError(failure)

    @property
    def _channels(self) -> dict[str, "_Channel"]:
        """This thread's channels, by socket path."""
        channels: dict[str, _Channel] = vars(self._local).setdefault("channels", {})
        return channels

    def _channel_to(self, socket: str) -> "_Channel":
        if socket not in self._channels:
            self._channels[socket] = _Channel(socket, self._bundle_id)
        return self._channels[socket]


class _Channel:
    """A socket and shared memory to one server. Connecting waits for a server that is still starting.

    It closes when it is garbage-collected.
    """

    def __init__(self, socket: str, bundle_id: str) -> None:
        self._connection = Client(socket, "AF_UNIX")
        handshake = self._connection.recv()
        if isinstance(handshake, ThyradError):
            raise handshake
        self.handshake: Handshake = handshake
        if handshake.bundle_id != bundle_id:
            raise BundleError("The bundle's files have changed since this worker started. Start it again.")
        # It has no name, so the kernel frees it with its last user, however that one ends.
        with open(os.memfd_create("thyrad-batch"), "r+b") as file:  # noqa: PTH123
            file.truncate(handshake.memory_bytes)
            self._memory = mmap(file.fileno(), 0)
            send_handle(self._connection, file.fileno(), 0)

    def call(self, call: Call, inputs: Batch, outputs: Mapping[str, Floats], span: slice) -> str | None:
        """Run one call and fill in `outputs`. Return the reason if it failed, and otherwise None."""
        signature = self.handshake.signatures[call.graph]
        for name, shared in shared_arrays(self._memory, signature.inputs, call.rows).items():
            shared[:] = inputs[name][span]
        self._connection.send(call)
        if failure := self._connection.recv():
            return str(failure)
        for name, shared in shared_arrays(self._memory, signature.outputs, call.rows).items():
            outputs[name][span] = shared
        return None
