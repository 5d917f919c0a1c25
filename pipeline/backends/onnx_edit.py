"""What every rewrite of an ONNX graph needs."""

from collections.abc import Collection, Sequence

from onnx import GraphProto, NodeProto, TensorProto


def keep_outputs(graph: GraphProto, names: Collection[str]) -> None:
    for index in reversed(range(len(graph.output))):
        if graph.output[index].name not in names:
            del graph.output[index]
    replace_nodes(graph, list(graph.node))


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
        if node.op_type == "Cast" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    return stored
