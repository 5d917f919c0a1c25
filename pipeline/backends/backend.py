"""The one interface behind which a bundle's graphs run."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Floats
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph

if TYPE_CHECKING:  # onnx is slow to import, and the settings import this module.
    from pipeline.backends.signature import GraphSignature


class BackendChoice(StrEnum):
    AUTO = "auto"
    TENSORRT = "tensorrt"
    CUDA = "cuda"
    CPU = "cpu"


class Precision(StrEnum):
    AUTO = "auto"
    """INT8 on a CPU and FP16 on a GPU, for a bundle that has ranges."""
    FP32 = "fp32"


class Backend(Protocol):
    @property
    def name(self) -> BackendChoice:
        """Never `auto`."""

    @property
    def description(self) -> str:
        """The runtime, its version and the device."""

    @property
    def signatures(self) -> Mapping[Graph, "GraphSignature"]: ...

    def run(self, graph: Graph, inputs: Mapping[str, NDArray[Any]]) -> dict[str, Floats]:
        """Run a batch of any length, in the types that the graph states. Threads may call this at once."""


def run_finite(backend: Backend, graph: Graph, inputs: Mapping[str, NDArray[Any]]) -> dict[str, Floats]:
    """Run a graph, and refuse NaN or infinity. FP16 can overflow, and NaN would read as "no nodule"."""
    outputs = backend.run(graph, inputs)
    for name, values in outputs.items():
        if not np.isfinite(values).all():
            raise BackendError(f"The {graph} graph's {name} is not a number on {backend.description}.")
    return outputs
