"""GoogLeNet (Szegedy et al., 2015): nine inception modules, with batch normalisation."""

from torch import nn

from training.networks.layers import Branches, Trunk, Unit, chain

# Channels of the 1x1 path, the 3x3 path's two layers, the 5x5 path's two, and the pooled path.
STAGES = (
    ((64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)),
    (
        (192, 96, 208, 16, 48, 64),
        (160, 112, 224, 24, 64, 64),
        (128, 128, 256, 24, 64, 64),
        (112, 144, 288, 32, 64, 64),
        (256, 160, 320, 32, 128, 128),
    ),
    ((256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)),
)


class GoogLeNet(Trunk):
    def __init__(self) -> None:
        super().__init__(Unit(1, 64, 7, 2), nn.MaxPool2d(3, 2, 1), chain(64, (64, 1), (192, 3)))
        self.width = 192
        for stage in STAGES:
            self.append(nn.MaxPool2d(3, 2, 1))
            for point, before_three, three, before_five, five, pooled in stage:
                module = Branches(
                    Unit(self.width, point),
                    chain(self.width, (before_three, 1), (three, 3)),
                    chain(self.width, (before_five, 1), (five, 5)),
                    nn.Sequential(nn.MaxPool2d(3, 1, 1), Unit(self.width, pooled)),
                )
                self.append(module)
                self.width = point + three + five + pooled
