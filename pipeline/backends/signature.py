"""What a graph takes and gives, so that every backend refuses a wrong batch in the same words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from numpy.typing import NDArray

from pipeline.core.arrays import Floats
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph

Batch: TypeAlias = Mapping[str, NDArray[Any]]

ANY_SIZE = 0


def parse_graph(graph: Graph, content: bytes) -> onnx.ModelProto:
    try:
        model = onnx.load_from_string(content)
    except DecodeError as error:
        raise BackendError(f"The {graph} graph is not ONNX: {error}") from error
    # A graph could otherwise name any file of the node as its weights.
    constants = [attribute.t for node in model.graph.node for attribute in node.attribute]
    if any(tensor.external_data for tensor in [*model.graph.initializer, *constants]):
        raise BackendError(
            f"The {graph} graph keeps weights in other files; a bundle's graphs must be whole."
        )
    return model


@dataclass(frozen=True)
class TensorSpec:
    dtype: np.dtype[Any]
    row: tuple[int, ...]
    """The shape without the batch axis. Only the `text` graph has an axis of `ANY_SIZE`."""

    def accepts(self, other: Self) -> bool:
        if (self.dtype, len(self.row)) != (other.dtype, len(other.row)):
            return False
        return all(ours in (ANY_SIZE, theirs) for ours, theirs in zip(self.row, other.row, strict=True))

    def __str__(self) -> str:
        return f"{self.dtype} [{', '.join(['N', *map(str, self.row)])}]"


@dataclass(frozen=True)
class GraphSignature:
    graph: Graph
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    precision: str = "FP32"
    """Of the convolutions."""

    @classmethod
    def of(cls, graph: Graph, model: onnx.ModelProto) -> Self:
        inputs, outputs = _ports(graph, model.graph.input), _ports(graph, model.graph.output)
        signature = cls(graph, inputs, outputs, _precision(model.graph))
        if not signature.inputs or {port.dtype for port in signature.outputs.values()} != {np.dtype("f4")}:
            raise BackendError(f"The {graph} graph must have inputs, and outputs that are all float32.")
        return signature

    def count_rows(self, batch: Batch) -> int:
        """The length of a batch, once it is known to fit the graph."""
        given = {name: TensorSpec(array.dtype, array.shape[1:]) for name, array in batch.items()}
        if given.keys() != self.inputs.keys() or not all(self.inputs[n].accepts(given[n]) for n in given):
            raise BackendError(f"The {self.graph} graph takes {_listed(self.inputs)}, not {_listed(given)}.")
        lengths = {len(array) for array in batch.values()}
        if len(lengths) > 1:
            raise BackendError(f"The inputs of the {self.graph} graph differ in length: {sorted(lengths)}.")
        return lengths.pop()

    def empty_outputs(self, rows: int) -> dict[str, Floats]:
        return {name: np.empty((rows, *port.row), np.float32) for name, port in self.outputs.items()}


def _ports(graph: Graph, values: Iterable[onnx.ValueInfoProto]) -> dict[str, TensorSpec]:
    ports = {}
    for value in values:
        tensor = value.type.tensor_type
        axes = tensor.shape.dim
        fixed = axes[1:-1] if graph is Graph.TEXT else axes[1:]
        if not axes or [axis for axis in axes if axis.HasField("dim_value")] != fixed:
            raise BackendError(f"{value.name} of the {graph} graph must be dynamic on its first axis alone.")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        ports[value.name] = TensorSpec(dtype, tuple(axis.dim_value for axis in axes[1:]))
    return ports


def _precision(graph: onnx.GraphProto) -> str:
    if any(node.op_type == "QuantizeLinear" for node in graph.node):
        return "INT8"
    casts = (attribute.i for node in graph.node if node.op_type == "Cast" for attribute in node.attribute)
    return "FP16" if onnx.TensorProto.FLOAT16 in casts else "FP32"


def _listed(ports: Mapping[str, TensorSpec]) -> str:
    return " and ".join(f"{name} {port}" for name, port in ports.items()) or "nothing"
