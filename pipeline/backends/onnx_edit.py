"""What every rewrite of an ONNX graph needs."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, numpy_helper


def add_constant(graph: GraphProto, name: str, values: NDArray[Any]) -> str:
    """Store an array in the graph, and return its name."""
    graph.initializer.append(numpy_helper.from_array(values, name))
    return name


def replace_nodes(graph: GraphProto, nodes: Sequence[NodeProto]) -> None:
    """Make these the graph's nodes, less those and the weights that no output depends on."""
    read = {output.name for output in graph.output}
    kept = []
    for node in reversed(nodes):
        if read.intersection(node.output):
            kept.append(node)
            read.update(node.input)
    del graph.node[:], graph.value_info[:]
    graph.node.extend(reversed(kept))
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in read:
            del graph.initializer[index]


def stored_weights(graph: GraphProto) -> dict[str, TensorProto]:
    """By the names that nodes read them under: a bundle stores float16 kernels behind a cast."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Cast", "Identity") and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    return stored
