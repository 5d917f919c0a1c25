"""Decides, from the graph alone and for every backend, what may run in 16 bits.

Only the convolutional trunk does. Whatever a float input reaches (the measured features) and whatever follows
the last convolution (pooling, PCA, trees, kernels, calibration, the final sigmoid) stays FP32.
"""

from enum import StrEnum

import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

CONVOLUTIONS = frozenset({"Conv", "ConvTranspose"})

# These lose nothing in 16 bits, so they follow a convolution even where no other comes after.
_EXACT = frozenset({"Relu", "MaxPool"})
# Sums of many terms, powers and attention can overflow float16, and so are not listed.
_BETWEEN_CONVOLUTIONS = _EXACT | {
    *("Add", "Mul", "Sub", "AveragePool", "Resize", "Clip", "HardSigmoid", "HardSwish", "LeakyRelu"),
    *("Sigmoid", "Concat", "Identity", "Pad", "Reshape", "Slice", "Split", "Transpose"),
}


class Precision(StrEnum):
    FLOAT32 = "float32"
    FLOAT16 = "float16"
    BFLOAT16 = "bfloat16"


_ONNX_TYPES = {Precision.FLOAT16: TensorProto.FLOAT16, Precision.BFLOAT16: TensorProto.BFLOAT16}


def with_precision(model: ModelProto, precision: Precision) -> ModelProto:
    """The model with its trunk's precision written in as casts. Inputs and outputs keep their types."""
    if precision is Precision.FLOAT32:
        return model
    model = onnx.shape_inference.infer_shapes(model)
    graph = model.graph
    floats = _float_tensors(graph)
    trunk = _trunk(graph, floats)
    read_in_full = {output.name for output in graph.output}
    read_in_full.update(*(node.input for node in graph.node if not _reads_halves(node, trunk)))

    nodes: list[NodeProto] = []
    halved: set[str] = set()
    for node in graph.node:
        if node.op_type == "Shape" and node.input[0] in trunk:
            node.input[0] = _half(node.input[0])
        if node.output[0] not in trunk:
            nodes.append(node)
            continue
        # Resize's other operands are coordinates.
        for position, name in enumerate(node.input[:1] if node.op_type == "Resize" else node.input):
            if name in floats:
                if name not in trunk and name not in halved:
                    nodes.append(helper.make_node("Cast", [name], [_half(name)], to=_ONNX_TYPES[precision]))
                    halved.add(name)
                node.input[position] = _half(name)
        results = list(node.output)
        node.output[:] = [_half(name) if name in floats else name for name in results]
        nodes.append(node)
        nodes.extend(
            helper.make_node("Cast", [_half(name)], [name], to=TensorProto.FLOAT)
            for name in results
            if name in floats and name in read_in_full
        )
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)
    return model


def _half(name: str) -> str:
    return f"{name}.half"


def _reads_halves(node: NodeProto, trunk: set[str]) -> bool:
    return node.output[0] in trunk or node.op_type == "Shape"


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

    measured = floats.intersection(value.name for value in graph.input)
    trunk: set[str] = set()
    for node in nodes:
        if measured.intersection(node.input):
            measured.update(node.output)
        elif node.output[0] in floats:
            allowed = _BETWEEN_CONVOLUTIONS if feeds_convolution.intersection(node.output) else _EXACT
            if node.op_type in CONVOLUTIONS or (node.op_type in allowed and trunk.intersection(node.input)):
                trunk.update(floats.intersection(node.output))
    return trunk
