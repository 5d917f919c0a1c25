"""What every rewrite of an ONNX graph needs."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper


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


def fold_weight_casts(graph: GraphProto) -> None:
    """Store the weights in the types that the nodes read, in place of the casts that convert them."""
    stored, nodes = {tensor.name: tensor for tensor in graph.initializer}, []
    outputs = {output.name for output in graph.output}
    for node in graph.node:
        is_weight = node.op_type in ("Cast", "Identity") and node.input[0] in stored
        if not is_weight or node.output[0] in outputs:
            nodes.append(node)
            continue
        values = numpy_helper.to_array(stored[node.input[0]])
        if node.op_type == "Cast":
            values = values.astype(helper.tensor_dtype_to_np_dtype(helper.get_node_attr_value(node, "to")))
        add_constant(graph, node.output[0], values)
        stored[node.output[0]] = graph.initializer[-1]
    replace_nodes(graph, nodes)


def stored_weights(graph: GraphProto) -> dict[str, TensorProto]:
    """By the names that nodes read them under: a bundle stores float16 kernels behind a cast."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Cast", "Identity") and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    return stored
