"""The loss function of the grader's network."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pipeline.core.arrays import Floats
from training.grading.descriptor_groups import PUNCTATE, probabilities_of
from training.grading.label_arrays import UNKNOWN, LabelArrays
from training.grading.rules import RuleLoss
from training.grading.table import NoduleTable
from training.recipes.recipe import Network

SHAPE_SPREAD = 0.06
"""The logistic scale of an outline's error in log(height / width)."""
PUNCTATE_PENALTY = 0.025
"""The L2 penalty on the network's correction to the logit of punctate foci."""


@dataclass(frozen=True)
class DescriptorTargets:
    """The per-row inputs of the descriptor loss, other than the descriptor labels."""

    names: tuple[str, ...]
    offsets: Floats
    """Logits that the network's outputs are added to."""
    taller: Floats
    labels: NDArray[np.object_]
    systems: NDArray[np.object_]

    @classmethod
    def of(
        cls, table: NoduleTable, features: tuple[str, ...], names: tuple[str, ...], offsets: Floats
    ) -> Self:
        ratio = table.features[:, features.index("sono.height_over_width")]
        taller = (1 + np.tanh(np.log(ratio) / SHAPE_SPREAD / 2)) / 2
        return cls(names, offsets, taller, table.labels, table.systems)

    def take(self, rows: NDArray[np.bool_]) -> Self:
        return type(self)(
            self.names, self.offsets[rows], self.taller[rows], self.labels[rows], self.systems[rows]
        )


class Objective(nn.Module):
    """The training loss, and each row's sampling weight (`chances`).

    The network's outputs are one ordinal score or a logit for each class, then the descriptor logits.
    """

    def __init__(
        self, answers: LabelArrays, settings: Network, descriptor_targets: DescriptorTargets | None = None
    ) -> None:
        super().__init__()
        self.ordinal = settings.loss == "ordinal"
        self.scores = 1 if self.ordinal else answers.class_count
        self.auxiliary = len(descriptor_targets.names) if descriptor_targets else 0
        # Of being drawn for a batch: labels are scarce, so a described row comes up more often.
        # Not a buffer, since batches are drawn on the host.
        kinds = answers.graded.astype(np.float32)
        self.describe = None
        if descriptor_targets and descriptor_targets.names:
            kinds += (answers.descriptors != UNKNOWN).any(axis=1)
            kinds += [labels.grade is not None for labels in descriptor_targets.labels]
            self.describe = _DescriptorLoss(answers, settings, descriptor_targets)
        self.chances = torch.tensor(answers.weights * kinds)
        self.classes = nn.Buffer(torch.tensor(answers.classes))
        self.ranks = nn.Buffer(torch.arange(answers.class_count - 1))
        self.cuts = nn.Buffer(torch.tensor(answers.cuts, dtype=torch.float32))

    def forward(self, outputs: Tensor, rows: Tensor) -> Tensor:
        scores, classes = outputs[:, : self.scores], self.classes[rows]
        if self.ordinal:
            # Masked by multiplying: selecting the known rows would make the host wait for the GPU.
            known = (classes[:, None] != UNKNOWN).float()
            above = (classes[:, None] > self.ranks).float()
            loss = functional.binary_cross_entropy_with_logits(scores - self.cuts, above, known)
        else:
            loss = functional.cross_entropy(scores, classes, ignore_index=UNKNOWN, reduction="none").mean()
        return loss + self.describe(outputs[:, self.scores :], rows) if self.describe else loss


class _DescriptorLoss(nn.Module):
    def __init__(
        self, answers: LabelArrays, settings: Network, descriptor_targets: DescriptorTargets
    ) -> None:
        super().__init__()
        self.names = descriptor_targets.names
        self.label_weight, self.rule_weight = settings.descriptor_weight, settings.rule_weight
        self.truth = nn.Buffer(torch.tensor(answers.descriptors))
        self.offsets = nn.Buffer(torch.tensor(descriptor_targets.offsets))
        self.taller = nn.Buffer(torch.tensor(descriptor_targets.taller))
        self.is_focus = nn.Buffer(torch.tensor([name.startswith("foci.") for name in self.names]))
        self.penalties = nn.Buffer(
            torch.tensor([PUNCTATE_PENALTY * (name == PUNCTATE) for name in self.names])
        )
        self.rules = RuleLoss(
            self.names, descriptor_targets.labels.tolist(), descriptor_targets.systems.tolist()
        )
        # The rules' likelihoods assume that the classes are equally common.
        balance = np.where(answers.graded, 1 / (answers.class_count * answers.shares[answers.classes]), 1)
        self.balance = nn.Buffer(torch.tensor(np.minimum(balance, 3), dtype=torch.float32))

    def forward(self, logits: Tensor, rows: Tensor) -> Tensor:
        probabilities = probabilities_of(logits + self.offsets[rows], self.names).clamp(1e-6, 1 - 1e-6)
        truth = self.truth[rows]
        absent_foci = self.is_focus & (truth == 0)
        likelihood = (truth == 1) * probabilities.log() + absent_foci * (-probabilities).log1p()
        by_rules: Tensor = self.balance[rows] * self.rules(probabilities, self.taller[rows], rows)
        penalty = (self.penalties * logits.square()).sum(1)
        return (self.rule_weight * by_rules - self.label_weight * likelihood.sum(1) + penalty).mean()
