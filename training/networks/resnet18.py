"""ResNet-18's stages, under the names that its published weights use."""

from torch import Tensor, nn

from training.networks.layers import Trunk
from training.networks.pretrained import pretrained_weights

IMAGENET = "timm/resnet18.a1_in1k"
WIDTHS = (64, 128, 256, 512)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride != 1 or inputs != outputs:
            projection = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(projection, nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        total: Tensor = residual + self.downsample(x)
        return total.relu_()


class ResNet(nn.Module):
    """ResNet-18 on one normalised grey channel. Returns the stem's map (stride 2), then each stage's."""

    def __init__(self, stages: int = 3) -> None:
        super().__init__()
        self.widths = WIDTHS[:stages]
        self.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.pool = nn.MaxPool2d(3, 2, 1)
        for stage, (inputs, outputs) in enumerate(zip((64, *WIDTHS), self.widths, strict=False), 1):
            blocks = Block(inputs, outputs, stride=min(stage, 2)), Block(outputs, outputs)
            self.add_module(f"layer{stage}", nn.Sequential(*blocks))

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = [self.bn1(self.conv1(x)).relu_()]
        x = self.pool(maps[0])
        for stage in range(1, len(self.widths) + 1):
            x = self.get_submodule(f"layer{stage}")(x)
            maps.append(x)
        return maps

    def load_imagenet(self) -> None:
        weights = pretrained_weights(IMAGENET)
        weights["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})


class ResNetTrunk(Trunk):
    """ResNet-18 up to its third stage, as a grader's backbone."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = ResNet(stages=3)
        self.width = self.stages.widths[-1]

    def forward(self, x: Tensor) -> Tensor:
        maps: list[Tensor] = self.stages(x)
        return maps[-1]

    def load_imagenet(self) -> None:
        self.stages.load_imagenet()


def normalise(pixels: Tensor) -> Tensor:
    """Convert uint8 pixels to network input. The cast is first: TensorRT can do nothing else with uint8."""
    return pixels.float() / 64 - 1.5
