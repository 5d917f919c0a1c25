"""What passes between a host process and an engine process: a few words on a socket, and shared arrays.

1. The engine sends a `Handshake`, or the error that kept it from starting.
2. The caller sends the descriptor of its shared memory.
3. The caller writes inputs there and sends a `Call`. The engine writes the outputs over them and sends None,
   or else why it could not. This repeats.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from mmap import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.backends.backend import BackendChoice
from pipeline.backends.buckets import BUCKETS
from pipeline.backends.signature import GraphSignature, TensorSpec
from pipeline.core.graphs import Graph

ROWS_PER_CALL = BUCKETS[-1]
ALIGNMENT = 64


class GraphRole(StrEnum):
    """Which of a chain's two backends."""

    EXACT = "exact"
    PREFILTER = "prefilter"


@dataclass(frozen=True)
class Handshake:
    bundle_id: str
    name: BackendChoice
    description: str
    signatures: dict[GraphRole, dict[Graph, GraphSignature]]

    @property
    def memory_bytes(self) -> int:
        """Enough for the inputs or the outputs of any call."""
        graphs = [signature for graphs in self.signatures.values() for signature in graphs.values()]
        return max(
            sum(map(_room, ports.values())) for each in graphs for ports in (each.inputs, each.outputs)
        )


class Call(NamedTuple):
    role: GraphRole
    graph: Graph
    rows: int


def shared_arrays(memory: mmap, ports: Mapping[str, TensorSpec], rows: int) -> dict[str, NDArray[Any]]:
    arrays, offset = {}, 0
    for name, port in ports.items():
        arrays[name] = np.ndarray((rows, *port.row), port.dtype, memory, offset)
        offset += _room(port)
    return arrays


def _room(port: TensorSpec) -> int:
    return math.ceil(ROWS_PER_CALL * math.prod(port.row) * port.dtype.itemsize / ALIGNMENT) * ALIGNMENT
