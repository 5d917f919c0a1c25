"""What passes between a host process and a GPU server: short messages on a socket, and shared arrays.

1. The server sends a `Handshake`, or the error that kept it from starting.
2. The caller sends the descriptor of its shared memory.
3. The caller writes inputs there and sends a `Call`. The server writes the outputs over them and sends None,
   or else why it could not. This repeats.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Handshake:
    """What a server tells each new caller about its bundle and graphs."""

    bundle_id: str
    name: BackendChoice
    description: str
    signatures: dict[Graph, GraphSignature]

    @property
    def memory_bytes(self) -> int:
        """The size of shared memory that holds the inputs or the outputs of any call."""
        sizes = []
        for signature in self.signatures.values():
            sizes.append(sum(map(_aligned_bytes, signature.inputs.values())))
            sizes.append(sum(map(_aligned_bytes, signature.outputs.values())))
        return max(sizes)


class Call(NamedTuple):
    graph: Graph
    rows: int


def shared_arrays(memory: mmap, specs: Mapping[str, TensorSpec], rows: int) -> dict[str, NDArray[Any]]:
    """Return a view of the shared memory for each tensor."""
    arrays, offset = {}, 0
    for name, spec in specs.items():
        arrays[name] = np.ndarray((rows, *spec.row), spec.dtype, memory, offset)
        offset += _aligned_bytes(spec)
    return arrays


def _aligned_bytes(spec: TensorSpec) -> int:
    return math.ceil(ROWS_PER_CALL * math.prod(spec.row) * spec.dtype.itemsize / ALIGNMENT) * ALIGNMENT
