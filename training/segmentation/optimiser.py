"""Muon for the convolutions' kernels, and AdamW for all else."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from training.recipes.segmentation import SegmentationSchedule

WARM_UP = 0.06
WEIGHT_DECAY = 0.05
MAX_GRADIENT_NORM = 2.0
MIN_MUON_CHANNELS = 32
"""The first and the last layer have too few channels to orthogonalise."""


class Optimiser:
    """Muon and AdamW as one optimiser, with warm-up and cosine decay."""

    def __init__(self, model: nn.Module, schedule: SegmentationSchedule) -> None:
        """The model's kernels must be channels-last."""
        self._model = model
        self._kernels: list[tuple[Tensor, Tensor]] = []
        plain, matrices = [], []
        for name, weights in model.named_parameters():
            share = schedule.trunk_share if name.startswith("network.trunk") else 1
            decay = WEIGHT_DECAY * (weights.ndim > 1)
            if schedule.kernel_rate and weights.ndim == 4 and min(weights.shape[:2]) >= MIN_MUON_CHANNELS:
                self._kernels.append((weights, matrix := _as_matrix(weights.detach())))
                matrices.append(
                    {"params": [matrix], "peak": schedule.kernel_rate * share, "weight_decay": decay}
                )
            else:
                plain.append(
                    {"params": [weights], "peak": schedule.learning_rate * share, "weight_decay": decay}
                )
        self._parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(plain, fused=True)]
        if matrices:
            self._parts.append(
                torch.optim.Muon(matrices, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw")
            )

    def step(self, loss: Tensor, elapsed: float) -> None:
        """Backpropagate and update the weights. `elapsed` is the fraction of the schedule that has passed."""
        self._model.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._model.parameters(), MAX_GRADIENT_NORM)
        for weights, matrix in self._kernels:
            matrix.grad = None if weights.grad is None else _as_matrix(weights.grad)
        rate = min(elapsed / WARM_UP, (1 + math.cos(math.pi * elapsed)) / 2)
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = group["peak"] * rate
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view of the same memory, since Muon takes matrices alone."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
