"""Restores trainable PyTorch networks from a bundle's ONNX graphs.

The export fuses each batch normalisation into its convolution. Here they are separated again: the
normalisation gets the statistics of the site's images, and the scale and shift that leave the output
unchanged.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn.functional import pad

from pipeline.backends.signature import parse_graph
from pipeline.backends.torch_module import OnnxModule
from pipeline.bundle.bundle import Bundle
from pipeline.core.errors import BundleError
from pipeline.core.graphs import Graph
from training.grading.network import Encoder, NoduleNetwork
from training.recipes.recipe import Network
from training.segmentation.networks import FIND_OUTPUTS, FindGraph, UNet

HEAD = "network.head.1.weight"
TOLERANCE = 2e-3
CHECKED_ROWS = 4


def restore_segmentation_network(bundle: Bundle, views: Tensor) -> UNet:
    """Rebuild the U-Net, and check it against the graph. `views` give the batch statistics."""
    model, network = parse_graph(Graph.FIND, bundle.graph(Graph.FIND)), UNet(pretrained=False)
    _load(bundle, network, model, views)
    wanted = OnnxModule(model)({"views": views[:CHECKED_ROWS]})
    for name, answer in zip(FIND_OUTPUTS, FindGraph(network)(views[:CHECKED_ROWS]), strict=True):
        _check(bundle, answer, wanted.get(name, torch.zeros_like(answer)))
    return network


def restore_grader_network(bundle: Bundle, settings: Network, crops: Tensor) -> NoduleNetwork:
    """Rebuild the grader's network, and check it against the graph. `crops` give the batch statistics."""
    model = parse_graph(Graph.GRADE, bundle.graph(Graph.GRADE))
    head = next((node.output[0] for node in model.graph.node if HEAD in node.input), None)
    if head is None:
        raise _unsupported(bundle)
    model.graph.output.append(helper.make_empty_tensor_value_info(head))
    rows = crops[:CHECKED_ROWS]
    features = torch.zeros(len(rows), len(bundle.manifest.grade.features))
    wanted = OnnxModule(model)({"crops": rows, "features": features})[head]
    network = NoduleNetwork(Encoder(settings), wanted.shape[1], 0, settings.dropout)
    _load(bundle, network, model, crops)
    _check(bundle, network(rows), wanted)
    return network


@torch.no_grad()
def _load(bundle: Bundle, network: nn.Module, model: onnx.ModelProto, inputs: Tensor) -> None:
    """Copy the graph's weights in one forward pass. A graph lists its convolutions in execution order."""
    constants = _constants(model.graph)
    unfolding = _Unfolding(_convolutions(model.graph, constants))
    hooks = []
    try:
        for name, layer in network.named_modules(prefix="network"):
            if isinstance(layer, nn.Linear):
                weight, bias = constants[f"{name}.weight"], constants[f"{name}.bias"]
                # Earlier bundles have no `upside_down` output. It starts as "never".
                missing = len(layer.bias) - len(bias) if name == "network.triage" else 0
                layer.load_state_dict(
                    {"weight": pad(weight, (0, 0, 0, missing)), "bias": pad(bias, (0, missing), value=-10)}
                )
            elif isinstance(layer, nn.Conv2d):
                hooks.append(layer.register_forward_pre_hook(unfolding.convolution))
            elif isinstance(layer, nn.BatchNorm2d):
                hooks.append(layer.register_forward_pre_hook(unfolding.normalisation))
        network.eval()(inputs)
    except (KeyError, RuntimeError, StopIteration) as error:
        raise _unsupported(bundle) from error
    for hook in hooks:
        hook.remove()


class _Unfolding:
    """Forward hooks that split each fused convolution into a convolution and a batch normalisation."""

    def __init__(self, convolutions: Iterator[list[Tensor]]) -> None:
        self._convolutions = convolutions

    def convolution(self, layer: Any, _inputs: tuple[Tensor]) -> None:
        weights, *bias = next(self._convolutions)
        self._filters, self._bias = layer.weight.copy_(weights), sum(bias)
        if layer.bias is not None:
            layer.bias.copy_(self._bias)
            self._bias = 0

    def normalisation(self, layer: Any, inputs: tuple[Tensor]) -> Tensor:
        # Folding left the filters with lengths far apart, and Adam takes steps of one size.
        lengths = self._filters.flatten(1).norm(dim=1).clamp(min=1e-8)
        self._filters /= lengths[:, None, None, None]
        maps: Tensor = inputs[0] / lengths[:, None, None]
        variance, mean = torch.var_mean(maps, (0, 2, 3))
        layer.running_mean.copy_(mean)
        layer.running_var.copy_(variance)
        layer.weight.copy_(lengths * (variance + layer.eps).sqrt())
        layer.bias.copy_(self._bias + lengths * mean)
        return maps


def _constants(graph: onnx.GraphProto) -> dict[str, Tensor]:
    """Return the weights by name, following Cast (FP16 storage) and Identity (shared weights) nodes."""
    known = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)).float() for tensor in graph.initializer}
    for kind in ("Cast", "Identity"):
        nodes = [node for node in graph.node if node.op_type == kind and node.input[0] in known]
        known |= {node.output[0]: known[node.input[0]] for node in nodes}
    return known


def _convolutions(graph: onnx.GraphProto, constants: Mapping[str, Tensor]) -> Iterator[list[Tensor]]:
    return ([constants[name] for name in node.input[1:]] for node in graph.node if node.op_type == "Conv")


def _check(bundle: Bundle, answer: Tensor, wanted: Tensor) -> None:
    if answer.shape != wanted.shape or not torch.allclose(answer, wanted, TOLERANCE, TOLERANCE):
        raise _unsupported(bundle)


def _unsupported(bundle: Bundle) -> BundleError:
    return BundleError(
        f"The networks of {bundle.id} are not ones that this release trains, so it cannot be tuned. "
        "Tune another bundle, or use `thyrad-train train`."
    )
