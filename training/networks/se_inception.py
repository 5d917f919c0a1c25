"""A shallow, narrow Inception-v4 whose modules end in squeeze-and-excitation."""

from torch import Tensor, nn

from training.networks.inception import ACROSS, DOWN, module_b, module_c, reduction_a, reduction_b
from training.networks.layers import Branches, Trunk, Unit, averaged, chain

SQUEEZE = 16


class Excitation(nn.Module):
    """Mixes a module's stacked channels with a fully connected layer, then weighs each by the whole map."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = Unit(channels, channels)
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(channels, channels // SQUEEZE, 1),
            nn.ReLU(),
            nn.Conv2d(channels // SQUEEZE, channels, 1),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        mixed: Tensor = self.mix(x)
        gate: Tensor = self.gate(mixed)
        return mixed * gate


class SeInception(Trunk):
    """Inception-v4's stem at half its width, and one module of each kind."""

    width = 512

    def __init__(self) -> None:
        super().__init__(
            Unit(1, 16, 3, 2, valid=True),
            Unit(16, 16, 3, valid=True),
            Unit(16, 32, 3),
            Branches(nn.MaxPool2d(3, 2), chain(32, (48, 3), shrink=True)),
            Branches(
                chain(80, (32, 1)).append(Unit(32, 48, 3, valid=True)),
                chain(80, (32, 1), (32, DOWN), (32, ACROSS)).append(Unit(32, 48, 3, valid=True)),
            ),
            Branches(chain(96, (96, 3), shrink=True), nn.MaxPool2d(3, 2)),
            Branches(
                Unit(192, 32),
                chain(192, (24, 1), (32, 3)),
                chain(192, (24, 1), (32, 3), (32, 3)),
                averaged(192, 32),
            ),
            Excitation(128),
            reduction_a(128, 64, 48, 64),
            module_b(256, 48, 64),
            Excitation(256),
            reduction_b(256, 128, 128),
            module_c(512, 128, 80, 96, 64),
            Excitation(512),
        )
