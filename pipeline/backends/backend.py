"""The one interface behind which a bundle's graphs run."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Protocol

from numpy.typing import NDArray

from pipeline.arrays import Floats


class Graph(StrEnum):
    FIND = "find"
    GRADE = "grade"


class BackendChoice(StrEnum):
    AUTO = "auto"
    TENSORRT = "tensorrt"
    CUDA = "cuda"
    CPU = "cpu"


class Backend(Protocol):
    @property
    def name(self) -> BackendChoice:
        """Never `auto`."""

    @property
    def description(self) -> str:
        """The runtime, its version, the device and the precision."""

    def run(self, graph: Graph, inputs: Mapping[str, NDArray[Any]]) -> dict[str, Floats]:
        """Run a batch of any length along the first axis. Threads may call this at once."""
