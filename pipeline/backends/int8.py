"""Writes 8-bit integers into a graph's convolutions, which about quarters their time on a CPU."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from pipeline.backends.onnx_edit import replace_nodes, stored_weights
from pipeline.core.arrays import Floats

HEADROOM = 1.5
"""Scans excite a layer more than the few examples that its range is read from."""
MAX_WEIGHT = 63
"""Without VNNI a processor adds two products in 16 bits, which weights of 8 bits would overflow."""


def range_probe(model: ModelProto) -> ModelProto:
    """A graph with the same inputs, which gives the least and greatest values that convolutions meet."""
    probe = deepcopy(model)
    graph = probe.graph
    axes, nodes = _constant(graph, "range.axes", np.array([1])), list(graph.node)
    del graph.output[:]
    for name in _activations(graph):
        nodes.append(helper.make_node("Flatten", [name], [f"{name}.flat"]))
        for end in ("Min", "Max"):
            nodes.append(helper.make_node(f"Reduce{end}", [f"{name}.flat", axes], [f"{name}.{end}"]))
            graph.output.append(helper.make_tensor_value_info(f"{name}.{end}", TensorProto.FLOAT, ["N", 1]))
    replace_nodes(graph, nodes)
    return probe


def quantise_int8(model: ModelProto, ranges: Mapping[str, Floats]) -> ModelProto:
    """Given what `range_probe` answered for some examples. Inputs and outputs keep their types."""
    model = deepcopy(model)
    graph = model.graph
    activations, stored = _activations(graph), stored_weights(graph)
    nodes: list[NodeProto] = []
    for node in graph.node:
        if node.op_type == "Conv" and node.input[1] in stored:
            nodes.append(_kernel(graph, f"{node.output[0]}.kernel", stored[node.input[1]]))
            node.input[1] = nodes[-1].output[0]
        nodes.append(node)
        if (name := node.output[0]) in activations:
            node.output[0] = f"{name}.exact"
            nodes += _rounding(graph, name, ranges[f"{name}.Min"].min(), ranges[f"{name}.Max"].max())
    replace_nodes(graph, nodes)
    return model


def _activations(graph: GraphProto) -> list[str]:
    """What the convolutions read; ahead of any pooling, so that it too runs on integers."""
    pooled = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "MaxPool"}
    return sorted({pooled.get(node.input[0], node.input[0]) for node in graph.node if node.op_type == "Conv"})


def _kernel(graph: GraphProto, name: str, stored: TensorProto) -> NodeProto:
    weights = numpy_helper.to_array(stored).astype(np.float32)
    filters = weights.reshape(len(weights), -1)
    steps = np.maximum(abs(filters).max(axis=1), 1e-8) / MAX_WEIGHT
    # Each weight makes up for the rounding of those before it. Activations are positive, so errors that
    # were left to add up would shift every answer.
    running = np.rint(np.cumsum(filters / steps[:, None], axis=1, dtype=np.float64))
    operands = {
        "whole": np.diff(running, prepend=0).astype(np.int8).reshape(weights.shape),
        "step": steps,
        "zero": np.zeros(len(steps), np.int8),
    }
    names = [_constant(graph, f"{name}.{part}", values) for part, values in operands.items()]
    return helper.make_node("DequantizeLinear", names, [name], axis=0)


def _rounding(graph: GraphProto, name: str, least: float, greatest: float) -> list[NodeProto]:
    least = min(least, 0) * HEADROOM
    step = max(greatest * HEADROOM - least, 1e-8) / 255
    scale = (
        _constant(graph, f"{name}.step", np.array(step, np.float32)),
        _constant(graph, f"{name}.zero", np.array(min(round(-least / step), 255), np.uint8)),
    )
    return [
        helper.make_node("QuantizeLinear", [f"{name}.exact", *scale], [f"{name}.whole"]),
        helper.make_node("DequantizeLinear", [f"{name}.whole", *scale], [name]),
    ]


def _constant(graph: GraphProto, name: str, values: NDArray[Any]) -> str:
    graph.initializer.append(numpy_helper.from_array(values, name))
    return name
