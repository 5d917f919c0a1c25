"""ResNet-18 to its third stage."""

from torch import Tensor

from training.networks.layers import Trunk
from training.networks.resnet18 import ResNet


class ResNetTrunk(Trunk):
    def __init__(self) -> None:
        super().__init__()
        self.stages = ResNet(stages=3)
        self.width = self.stages.widths[-1]

    def forward(self, x: Tensor) -> Tensor:
        maps: list[Tensor] = self.stages(x)
        return maps[-1]

    def load_imagenet(self) -> None:
        self.stages.load_imagenet()
