"""Pieces that several trunks share."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

Kernel = int | tuple[int, int]


class Trunk(nn.Sequential):
    """A CNN backbone without pooling or a head."""

    width: int
    """Channels of the last map."""

    def load_imagenet(self) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no published weights")


class Unit(nn.Sequential):
    """Convolution, batch normalisation and ReLU, under the names that Inception's weights use."""

    def __init__(
        self, inputs: int, outputs: int, kernel: Kernel = 1, stride: int = 1, *, valid: bool = False
    ) -> None:
        rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
        padding = (0, 0) if valid else (rows // 2, columns // 2)
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
        super().__init__(OrderedDict(conv=convolution, bn=nn.BatchNorm2d(outputs, eps=1e-3), relu=nn.ReLU()))


class Branches(nn.Module):
    """Paths that read the same input; their outputs are stacked along the channels."""

    def __init__(self, *paths: nn.Module) -> None:
        super().__init__()
        self.paths = nn.ModuleList(paths)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([path(x) for path in self.paths], 1)


def chain(inputs: int, *steps: tuple[int, Kernel], shrink: bool = False) -> nn.Sequential:
    """Build a sequence of (channels, kernel) units. With `shrink`, the last has stride 2 and no padding."""
    units = []
    for place, (outputs, kernel) in enumerate(steps, 1):
        last = shrink and place == len(steps)
        units.append(Unit(inputs, outputs, kernel, 2 if last else 1, valid=last))
        inputs = outputs
    return nn.Sequential(*units)


def averaged(inputs: int, outputs: int) -> nn.Sequential:
    """Build an Inception pooling path: average pooling, then a 1x1 convolution."""
    return nn.Sequential(nn.AvgPool2d(3, 1, 1), Unit(inputs, outputs))
