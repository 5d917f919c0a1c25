"""The `grade` graph, as PyTorch."""

import torch
from torch import Tensor, nn

from training.grading.network import NoduleNetwork

GRADE_OUTPUTS = ("scores", "descriptors")


class GradeGraph(nn.Module):
    """The complete grader. Each voter gives calibrated probabilities, and these are averaged."""

    def __init__(
        self,
        network: NoduleNetwork,
        projection: nn.Module | None,
        voters: list[nn.Module],
        describe: nn.Module,
    ) -> None:
        super().__init__()
        self.network = network
        self.projection = projection
        self.voters = nn.ModuleList(voters)
        self.describe = describe

    def columns(self, crops: Tensor, features: Tensor) -> Tensor:
        """The measured features, the embedding's components, then the network's outputs."""
        embedding = self.network.encoder(crops)
        components = [] if self.projection is None else [self.projection(embedding)]
        return torch.cat([features, *components, self.network.head(embedding)], 1)

    def forward(self, crops: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        columns = self.columns(crops, features)
        return torch.stack([voter(columns) for voter in self.voters]).mean(0), self.describe(columns)
