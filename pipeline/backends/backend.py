"""The one interface behind which a bundle's graphs run."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from pipeline.core.arrays import Floats

if TYPE_CHECKING:
    from pipeline.backends.signature import Signature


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
        """The runtime, its version and the device."""

    @property
    def signatures(self) -> Mapping[Graph, "Signature"]: ...

    def run(self, graph: Graph, inputs: Mapping[str, NDArray[Any]]) -> dict[str, Floats]:
        """Run a batch of any length, in the types that the graph states. Threads may call this at once."""
