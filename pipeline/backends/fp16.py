"""Writes float16 into a graph's convolutional trunk, for a GPU.

Whatever follows the last convolution (pooling, the head, the final sigmoid) stays FP32.
"""

import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from pipeline.backends.onnx_edit import replace_nodes, stored_weights

CONVOLUTIONS = frozenset({"Conv", "ConvTranspose"})

# These lose nothing in 16 bits, so they follow a convolution even where no other comes after.
_EXACT = frozenset({"Relu", "MaxPool"})
# Sums of many terms, powers and attention can overflow float16, and so are not listed.
_BETWEEN_CONVOLUTIONS = _EXACT | {
    *("Add", "Mul", "Sub", "AveragePool", "Resize", "Clip", "HardSigmoid", "HardSwish", "LeakyRelu"),
    *("Sigmoid", "Concat", "Identity", "Pad", "Reshape", "Slice", "Split", "Transpose"),
}


def convert_to_fp16(model: ModelProto) -> ModelProto:
    """The model with its trunk's precision written in as casts. Inputs and outputs keep their types."""
    model = onnx.shape_inference.infer_shapes(model)
    graph = model.graph
    floats = _float_tensors(graph)
    trunk = _trunk(graph, floats)

    nodes: list[NodeProto] = []
    halved = trunk | _halve_weights(graph, trunk, floats)
    for node in graph.node:
        if node.op_type == "Shape" and node.input[0] in trunk:
            node.input[0] = _half(node.input[0])
        if node.output[0] not in trunk:
            nodes.append(node)
            continue
        for position, name in enumerate(_values_read(node)):
            if name in floats:
                if name not in halved:
                    nodes.append(helper.make_node("Cast", [name], [_half(name)], to=TensorProto.FLOAT16))
                    halved.add(name)
                node.input[position] = _half(name)
        results = list(node.output)
        node.output[:] = [_half(name) if name in floats else name for name in results]
        nodes.append(node)
        nodes.extend(
            helper.make_node("Cast", [_half(name)], [name], to=TensorProto.FLOAT)
            for name in results
            if name in floats
        )
    replace_nodes(graph, nodes)
    return model


def _halve_weights(graph: GraphProto, trunk: set[str], floats: set[str]) -> set[str]:
    """Store the trunk's weights in its own type, so that no runtime has to see through a cast."""
    stored = stored_weights(graph)
    read = {name for node in graph.node if node.output[0] in trunk for name in _values_read(node)}
    weights = read & floats & stored.keys()
    for name in sorted(weights):
        values = numpy_helper.to_array(stored[name]).astype("float16")
        graph.initializer.append(numpy_helper.from_array(values, _half(name)))
    return weights


def _values_read(node: NodeProto) -> list[str]:
    """Resize's other operands are coordinates, which stay as they are."""
    return list(node.input[:1] if node.op_type == "Resize" else node.input)


def _half(name: str) -> str:
    return f"{name}.half"


def _float_tensors(graph: GraphProto) -> set[str]:
    values = [*graph.input, *graph.value_info, *graph.output]
    types = {value.name: value.type.tensor_type.elem_type for value in values}
    types.update((tensor.name, tensor.data_type) for tensor in graph.initializer)
    return {name for name, kind in types.items() if kind == TensorProto.FLOAT}


def _trunk(graph: GraphProto, floats: set[str]) -> set[str]:
    """The names of the tensors that are computed in 16 bits."""
    # Only a tensor's values matter here, and Shape passes on none of them.
    nodes = [node for node in graph.node if node.op_type != "Shape"]
    feeds_convolution: set[str] = set()
    for node in reversed(nodes):
        if node.op_type in CONVOLUTIONS or feeds_convolution.intersection(node.output):
            feeds_convolution.update(filter(None, node.input))

    trunk: set[str] = set()
    for node in nodes:
        if node.output[0] in floats:
            allowed = _BETWEEN_CONVOLUTIONS if feeds_convolution.intersection(node.output) else _EXACT
            if node.op_type in CONVOLUTIONS or (node.op_type in allowed and trunk.intersection(node.input)):
                trunk.update(floats.intersection(node.output))
    return trunk
