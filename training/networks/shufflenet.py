"""ShuffleNetV2 1x (Ma et al., 2018) with multi-head self-attention after each stage."""

import torch
from torch import Tensor, nn

from training.networks.layers import Trunk, Unit

STAGES = ((116, 4), (232, 8), (464, 4))
HEADS = 4


def _depthwise(channels: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(channels, channels, 3, stride, 1, groups=channels, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels))


class ShuffleBlock(nn.Module):
    """A ShuffleNetV2 block. It downsamples if the width changes; otherwise half of the channels bypass it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.shrinks = inputs != outputs
        self.side = (
            nn.Sequential(_depthwise(inputs, 2), Unit(inputs, half)) if self.shrinks else nn.Identity()
        )
        self.main = nn.Sequential(
            Unit(inputs if self.shrinks else half, half),
            _depthwise(half, 2 if self.shrinks else 1),
            Unit(half, half),
        )

    def forward(self, x: Tensor) -> Tensor:
        left, right = (x, x) if self.shrinks else x.chunk(2, 1)
        return torch.stack([self.side(left), self.main(right)], 2).flatten(1, 2)


class SelfAttention(nn.Module):
    """Residual self-attention over the positions of a feature map. It starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(channels, 3 * channels, 1)
        self.merge = nn.Sequential(nn.Conv2d(channels, channels, 1, bias=False), nn.BatchNorm2d(channels))
        nn.init.zeros_(self.merge.get_parameter("1.weight"))

    def forward(self, x: Tensor) -> Tensor:
        _, channels, rows, columns = x.shape
        depth = channels // HEADS
        query, key, value = self.project(x).reshape(-1, HEADS, 3 * depth, rows * columns).chunk(3, 2)
        attention = (key.transpose(2, 3) @ query * depth**-0.5).softmax(2)
        update: Tensor = self.merge((value @ attention).reshape(-1, channels, rows, columns))
        return x + update


class AttentiveShuffleNet(Trunk):
    width = 1024

    def __init__(self) -> None:
        inputs = 24
        super().__init__(Unit(1, inputs, 3, 2), nn.MaxPool2d(3, 2, 1))
        for outputs, blocks in STAGES:
            for _ in range(blocks):
                self.append(ShuffleBlock(inputs, outputs))
                inputs = outputs
            self.append(SelfAttention(outputs))
        self.append(Unit(inputs, self.width))
