"""n-ClsNet: four input scales, skip blocks and a hybrid atrous block."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.networks.layers import Trunk, Unit

WIDTHS = (32, 64, 128, 256)
# The dilations along each of the atrous block's four parallel paths.
CASCADES = ((1,), (3,), (1, 3), (1, 3, 7))


class SkipBlock(nn.Module):
    """A residual block in the paper's form: the shortcut has a 1x1 convolution and batch normalisation."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            Unit(inputs, outputs, 3),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.skip = nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.main(x) + self.skip(x))


class HybridAtrous(nn.Module):
    """Parallel cascades of dilated convolutions, added to the input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.paths = nn.ModuleList(
            nn.Sequential(
                *(nn.Conv2d(channels, channels, 3, padding=rate, dilation=rate) for rate in rates),
                Unit(channels, channels),
            )
            for rates in CASCADES
        )

    def forward(self, x: Tensor) -> Tensor:
        return sum((path(x) for path in self.paths), x)


class NClsNet(Trunk):
    width = WIDTHS[-1]

    def __init__(self) -> None:
        super().__init__()
        self.first = SkipBlock(1, WIDTHS[0])
        self.shallow = nn.ModuleList(Unit(1, width, 3) for width in WIDTHS[:-1])
        self.deep = nn.ModuleList(SkipBlock(2 * inputs, outputs) for inputs, outputs in pairwise(WIDTHS))
        self.atrous = HybridAtrous(self.width)

    def forward(self, image: Tensor) -> Tensor:
        x = self.first(image)
        for shallow, deep in zip(self.shallow, self.deep, strict=True):
            image = functional.max_pool2d(image, 2)
            x = deep(torch.cat([functional.max_pool2d(x, 2), shallow(image)], 1))
        context: Tensor = self.atrous(functional.max_pool2d(x, 2))
        return context
