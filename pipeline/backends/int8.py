"""Quantises a graph's convolutions to INT8, which makes them three times as fast on a CPU with VNNI.

Only a convolution's input and weights are rounded. Residual sums, resizing and the heads stay FP32.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from pipeline.backends.onnx_edit import add_constant, replace_nodes, stored_weights
from pipeline.core.arrays import Floats
from pipeline.core.errors import BundleError
from pipeline.core.graphs import ChannelRanges

CHANNEL_SHARE = 0.75
"""How closely a channel's step follows its own range. The rest is headroom for a channel that was quiet."""
MIN_CHANNEL_RANGE = 0.05
"""A share of the widest channel's range."""
MAX_WEIGHT_PAIR = 126
"""Rounding can add one to each weight, which makes 128."""
NEIGHBOUR_CORRELATION = 0.85
"""Between the activations of neighbouring pixels."""
LEVELS = 255


def quantise_int8(model: ModelProto, ranges: Mapping[str, ChannelRanges]) -> ModelProto:
    """Rewrite a model in place, given the ranges of its `activations`. Its signature stays the same."""
    graph = model.graph
    if {name: len(measured.mean) for name, measured in ranges.items()}.items() - activations(graph).items():
        raise BundleError(
            "The bundle's ranges are of another graph. Run `thyrad-train quantise` on it again."
        )
    stored = stored_weights(graph)
    grids = {name: _Grid.of(measured) for name, measured in ranges.items()}
    nodes: list[NodeProto] = []
    for node in graph.node:
        if _is_quantisable(node, stored) and node.input[0] in grids:
            nodes.append(_quantise_convolution(graph, node, stored, grids[node.input[0]]))
        nodes.append(node)
        for name in [name for name in node.output if name in grids]:
            nodes += grids[name].rounding(graph, name)
    replace_nodes(graph, nodes)
    return model


def activations(graph: GraphProto) -> dict[str, int]:
    """Return the tensors that need ranges, which are the convolutions' inputs, with their channel counts."""
    stored = stored_weights(graph)
    convolutions = (node for node in graph.node if _is_quantisable(node, stored))
    return {node.input[0]: stored[node.input[1]].dims[1] for node in convolutions}


def _is_quantisable(node: NodeProto, stored: Mapping[str, TensorProto]) -> bool:
    """Grouped convolutions, and a first one that reads a single channel, gain nothing and stay FP32."""
    if node.op_type != "Conv" or not all(name in stored for name in node.input[1:]):
        return False
    is_grouped = any(attribute.name == "group" and attribute.i > 1 for attribute in node.attribute)
    _, channels, *taps = stored[node.input[1]].dims
    return not is_grouped and channels % 2 == 0 and len(taps) == 2


@dataclass(frozen=True)
class _Grid:
    """The 256 levels of an activation: `value = (level - zero) * steps[channel]`."""

    steps: Floats
    zero: int
    means: Floats

    @classmethod
    def of(cls, ranges: ChannelRanges) -> Self:
        below, above = -np.minimum(ranges.low, 0), np.maximum(ranges.high, 1e-6)
        zero = min(round(LEVELS * below.max() / (below.max() + above.max())), LEVELS - 1)
        needed = np.maximum(above / (LEVELS - zero), below / zero if zero else 0)
        steps = needed.max() * np.maximum(needed / needed.max(), MIN_CHANNEL_RANGE) ** CHANNEL_SHARE
        return cls(steps.astype(np.float32), zero, np.array(ranges.mean, np.float32))

    def rounding(self, graph: GraphProto, name: str) -> Iterator[NodeProto]:
        """Yield the nodes that compute `<name>.levels`, the tensor divided by its steps."""
        steps = add_constant(graph, f"{name}.steps", self.steps)
        zeros = add_constant(graph, f"{name}.zeros", np.full(len(self.steps), self.zero, np.uint8))
        one = add_constant(graph, f"{name}.one", np.array(1, np.float32))
        zero = add_constant(graph, f"{name}.zero", np.array(self.zero, np.uint8))
        yield helper.make_node("QuantizeLinear", [name, steps, zeros], [f"{name}.whole"], axis=1)
        yield helper.make_node("DequantizeLinear", [f"{name}.whole", one, zero], [f"{name}.levels"])


def _quantise_convolution(
    graph: GraphProto, node: NodeProto, stored: Mapping[str, TensorProto], grid: _Grid
) -> NodeProto:
    """Make a convolution read levels and integer weights. Return the node that supplies those weights."""
    weights, *bias = (_as_floats(stored[name]) for name in node.input[1:])
    weights *= grid.steps[:, None, None]
    whole, steps = _round_weights(weights)
    # Activations are mostly positive, so the weights' rounding errors would shift the mean output.
    shift = (weights - whole * steps[:, None, None, None]).sum(axis=(2, 3)) @ (grid.means / grid.steps)

    name = node.output[0]
    operands: dict[str, NDArray[Any]] = {
        "weights": whole,
        "weight_steps": steps,
        "weight_zeros": np.zeros(len(steps), np.int8),
    }
    names = [add_constant(graph, f"{name}.{part}", values) for part, values in operands.items()]
    if bias:
        shift += bias[0]
    corrected = add_constant(graph, f"{name}.bias", shift)
    node.input[:] = [f"{node.input[0]}.levels", f"{name}.kernel", corrected]
    return helper.make_node("DequantizeLinear", names, [f"{name}.kernel"], axis=0)


def _as_floats(tensor: TensorProto) -> Floats:
    return numpy_helper.to_array(tensor).astype(np.float32)


def _round_weights(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return the integer weights, and each filter's step.

    Without VNNI a processor sums the products of two neighbouring channels in 16 bits. The steps keep each
    such pair of weights within 128, so the sum cannot overflow and every processor gets the same sums.
    """
    pairs = np.abs(weights[:, ::2] + weights[:, 1::2]).max(axis=(1, 2, 3))
    steps = np.maximum(pairs, np.abs(weights).max(axis=(1, 2, 3), initial=1e-12)) / MAX_WEIGHT_PAIR
    taps = (weights / steps[:, None, None, None]).reshape(-1, weights[0, 0].size).T
    # Neighbouring pixels are alike, so the taps that follow can make up for the rounding of each.
    whole, wanted = np.empty_like(taps, order="C"), taps.copy()
    for tap, shares in enumerate(_error_shares(*weights.shape[2:])):
        whole[tap] = np.clip(np.rint(wanted[tap]), np.ceil(taps[tap] - 1), np.floor(taps[tap] + 1))
        wanted[tap:] -= shares[tap:, None] * (wanted[tap] - whole[tap])
    return whole.T.astype(np.int8).reshape(weights.shape), steps


def _error_shares(rows: int, columns: int) -> Floats:
    """Return, for each tap, the least-squares shares of its error that the later taps take (as in GPTQ)."""
    down, across = np.divmod(np.arange(rows * columns), columns)
    covariance = NEIGHBOUR_CORRELATION ** np.hypot(down[:, None] - down, across[:, None] - across)
    factor = np.linalg.cholesky(np.linalg.inv(covariance)).T
    return np.asarray(factor / factor.diagonal()[:, None], np.float32)
