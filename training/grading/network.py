"""A recipe's CNN: a trunk, pooling and a linear head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.networks.googlenet import GoogLeNet
from training.networks.inception import InceptionV3
from training.networks.layers import Trunk
from training.networks.nclsnet import NClsNet
from training.networks.resnet18 import ResNetTrunk, normalise
from training.networks.se_inception import SeInception
from training.networks.shufflenet import AttentiveShuffleNet
from training.recipes.recipe import OUTLINE_STRIDE, Architecture, Network

TRUNKS: dict[Architecture, Callable[[], Trunk]] = {
    "resnet18": ResNetTrunk,
    "shufflenet": AttentiveShuffleNet,
    "inception-v3": InceptionV3,
    "googlenet": GoogLeNet,
    "se-inception": SeInception,
    "nclsnet": NClsNet,
}


class Encoder(nn.Module):
    """Maps crops to embeddings, with a trunk and average pooling."""

    def __init__(self, settings: Network) -> None:
        super().__init__()
        self.trunk = TRUNKS[settings.architecture]()
        self.by_outline = settings.pooling == "outline"
        self.width = self.trunk.width * (2 if self.by_outline else 1)

    def forward(self, crops: Tensor) -> Tensor:
        crops = crops.float()
        return self.pool(self.maps(crops), crops)

    def maps(self, crops: Tensor) -> Tensor:
        maps: Tensor = self.trunk(normalise(crops[:, :1]))
        return maps.float()

    def pool(self, maps: Tensor, crops: Tensor) -> Tensor:
        whole = maps.mean((2, 3))
        if not self.by_outline:
            return whole
        # One grey level everywhere, so that an empty outline falls back on the whole crop.
        weights = functional.avg_pool2d(crops[:, 1:].float(), OUTLINE_STRIDE) + 1
        return torch.cat([whole, (maps * weights).sum((2, 3)) / weights.sum((2, 3))], 1)


class NoduleNetwork(nn.Module):
    """An encoder with a linear head, which outputs the scores and then the descriptor logits."""

    def __init__(self, encoder: Encoder, scores: int, descriptors: int, dropout: float) -> None:
        super().__init__()
        self.scores = scores
        self.encoder = encoder
        linear = nn.Linear(encoder.width, scores + descriptors)
        # A head that starts silent sends no noise back into pretrained weights.
        nn.init.zeros_(linear.weight)
        nn.init.zeros_(linear.bias)
        self.head = nn.Sequential(nn.Dropout(dropout), linear)

    def forward(self, crops: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.encoder(crops))
        return outputs


Head = dict[str, Tensor]
"""The state of a `NoduleNetwork`'s head."""


@dataclass(frozen=True)
class ParentNetwork:
    """An earlier bundle's network and the names of its outputs, as the start of fine-tuning."""

    network: NoduleNetwork
    outputs: tuple[str, ...]

    def head(self, outputs: Sequence[str]) -> Head:
        """Return head weights for `outputs`: the parent's row for a known output, and zeros for a new one."""
        rows = [self.outputs.index(name) if name in self.outputs else -1 for name in outputs]
        return {
            name: torch.cat([values, torch.zeros_like(values[:1])])[rows]
            for name, values in self.network.head.state_dict().items()
        }
