"""The segmentation U-Net, and its export as the `find` graph."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.bundle.manifest import Enhancement
from training.common.onnx_export import export_graph
from training.networks.resnet18 import Block, ResNet, normalise

TRIAGE = ("presence", "neck", "upside_down")
FIND_OUTPUTS = ("nodule", "gland", *TRIAGE)
FEATURES = 128


class Logits(NamedTuple):
    maps: Tensor
    """Nodule and gland."""
    triage: Tensor
    """Whether the view holds a nodule, shows a neck, and has the skin at the bottom."""
    features: Tensor
    """`FEATURES` channels on a coarse grid, which a student learns to copy from its teacher."""


def convolution(inputs: int, outputs: int, size: int = 3, dilation: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="bilinear")


class UNet(nn.Module):
    """ResNet-18 with a slimmer last stage, and a narrow decoder: 4 million weights."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.trunk = ResNet(stages=3)
        if pretrained:
            self.trunk.load_imagenet()
        self.deepest = nn.Sequential(Block(256, 192, stride=2), Block(192, 192))
        self.whole_view = nn.Sequential(nn.Linear(192, 192), nn.ReLU())
        widths = (192, FEATURES, 64, 32)
        self.narrow = nn.ModuleList(map(convolution, widths, widths[1:], (1, 1, 1)))
        self.skips = nn.ModuleList(map(convolution, (256, 128, 64), widths[1:], (1, 1, 1)))
        self.merges = nn.ModuleList(map(convolution, widths[1:], widths[1:]))
        self.maps = nn.Conv2d(widths[-1], 2, 1)
        self.triage = nn.Linear(192, len(TRIAGE))

    def forward(self, views: Tensor) -> Logits:
        *_, fine, middle, coarse = self.trunk(normalise(views))
        x = self.deepest(coarse)
        summary = self.whole_view(x.mean((2, 3)))
        x = x + summary[:, :, None, None]
        decoded = []
        for narrow, skip, merge, seen in zip(
            self.narrow, self.skips, self.merges, (coarse, middle, fine), strict=True
        ):
            x = merge(doubled(narrow(x)) + skip(seen))
            decoded.append(x)
        return Logits(self.maps(x), self.triage(summary), decoded[0])


class FindGraph(nn.Module):
    """The network as exported, with probabilities under the names in `FIND_OUTPUTS`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, views: Tensor) -> tuple[Tensor, ...]:
        maps, triage = map(torch.sigmoid, self.network(views)[:2])
        return maps[:, 0], maps[:, 1], *(triage[:, place : place + 1] for place in range(len(TRIAGE)))


def find_graph(network: nn.Module, view: Enhancement) -> bytes:
    """Export a segmentation network to ONNX."""
    views = torch.zeros(2, 1, view.rows, view.columns, dtype=torch.uint8)
    return export_graph(FindGraph(network).cpu(), {"views": views}, FIND_OUTPUTS)


def blended(start: nn.Module, tuned: nn.Module, share: float = 0.5) -> nn.Module:
    """Interpolate the weights `share` of the way from `start` to `tuned` (Wortsman et al., 2022)."""
    network, theirs = copy.deepcopy(start), tuned.state_dict()
    for name, values in network.state_dict().items():
        if values.is_floating_point():
            values.lerp_(theirs[name], share)
    return network
