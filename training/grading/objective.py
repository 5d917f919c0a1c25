"""What a network is asked to get right."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.grading.answers import UNKNOWN, Answers
from training.recipes.recipe import Network


class Objective(nn.Module):
    """Outputs are one ordinal score or a logit for each class, then the auxiliary descriptors' logits."""

    def __init__(self, answers: Answers, settings: Network) -> None:
        super().__init__()
        self.ordinal = settings.loss == "ordinal"
        self.descriptor_weight = settings.descriptor_weight
        described = answers.descriptors[:, : None if self.descriptor_weight else 0] != UNKNOWN
        self.scores = 1 if self.ordinal else answers.class_count
        self.auxiliary = described.shape[1]
        # Of being drawn for a batch. Not a buffer: batches are drawn on the host.
        self.chances = torch.tensor(answers.weights * (answers.graded | described.any(axis=1)))
        self.classes = nn.Buffer(torch.tensor(answers.classes))
        self.descriptors = nn.Buffer(torch.tensor(answers.descriptors))
        self.ranks = nn.Buffer(torch.arange(answers.class_count - 1))
        self.cuts = nn.Buffer(torch.tensor(answers.cuts, dtype=torch.float32))

    def forward(self, outputs: Tensor, rows: Tensor) -> Tensor:
        scores, descriptors = outputs[:, : self.scores], outputs[:, self.scores :]
        classes = self.classes[rows]
        if self.ordinal:
            above = (classes[:, None] > self.ranks).float()
            loss = _known_loss(scores - self.cuts, torch.where(classes[:, None] == UNKNOWN, UNKNOWN, above))
        else:
            loss = functional.cross_entropy(scores, classes, ignore_index=UNKNOWN, reduction="none").mean()
        if descriptors.shape[1]:
            loss = loss + self.descriptor_weight * _known_loss(descriptors, self.descriptors[rows])
        return loss


def _known_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Masked by multiplying: selecting the known entries would make the host wait for the GPU."""
    known = (truth != UNKNOWN).float()
    return functional.binary_cross_entropy_with_logits(logits, truth * known, known)
