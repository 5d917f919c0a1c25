"""The training loop of the teacher and of the U-Net."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.common.amp import mixed_precision
from training.common.checkpoints import CHECKPOINT_SECONDS, save_checkpoint
from training.recipes.segmentation import SegmentationSchedule
from training.segmentation.networks import FEATURES, Logits
from training.segmentation.optimiser import Optimiser
from training.segmentation.pool import ExampleBatch, ExamplePool

TEACHER_SHARE = 0.5


class NetworkWithLoss(nn.Module):
    """A network with its loss: against the outlines, and against a teacher where there is one."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.to_teacher = nn.Conv2d(FEATURES, FEATURES, 1)

    def forward(self, batch: ExampleBatch, teacher_logits: Logits | None) -> Tensor:
        logits: Logits = self.network(batch.views)
        nodule, gland = logits.maps.float().unbind(1)
        wanted = batch.maps[:, 0]
        presence, neck, upside_down = cross_entropy(logits.triage.float(), batch.triage).unbind(1)
        # An upside-down view is turned and read again, so only that it is upside down matters.
        upright = 1 - batch.triage[:, 2]
        loss = 0.3 * (presence * upright).mean() + 0.15 * (neck + upside_down).mean()
        loss = loss + 0.3 * (cross_entropy(gland, batch.maps[:, 1]).mean((1, 2)) * batch.knows_gland).mean()
        if teacher_logits is not None:
            wanted = torch.lerp(wanted, teacher_logits.maps[:, 0].float().sigmoid(), TEACHER_SHARE)
            features = functional.interpolate(
                teacher_logits.features, logits.features.shape[2:], mode="bilinear"
            )
            copied = functional.cosine_similarity(self.to_teacher(logits.features).float(), features.float())
            loss = loss + 2 * (1 - copied.mean())
        overlap = soft_dice_loss(nodule.sigmoid(), wanted) * batch.triage[:, 0]
        return loss + (upright * (3 * cross_entropy(nodule, wanted).mean((1, 2)) + overlap)).mean()


def cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")


def soft_dice_loss(found: Tensor, wanted: Tensor) -> Tensor:
    """Return the soft Dice loss. Its denominator is squared, so a soft target is its own optimum."""
    return (found - wanted).square().sum((1, 2)) / ((found.square() + wanted.square()).sum((1, 2)) + 1)


def fit(
    network: nn.Module,
    examples: ExamplePool,
    schedule: SegmentationSchedule,
    *,
    teacher: nn.Module | None,
    seed: int,
    device: torch.device,
    checkpoint: Path,
    on_progress: Callable[[int], object],
) -> None:
    """Train in place, from the checkpoint if there is one. A step's batch depends on its number alone."""
    model = NetworkWithLoss(network).to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
            layer.eval()  # A frozen layer keeps its statistics too.
    optimiser = Optimiser(model, schedule)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, device)
        model.load_state_dict(saved["lesson"])
        optimiser.load_state_dict(saved["optimiser"])
        on_progress(done := saved["steps"])
    saved_at = time.monotonic()
    for step in range(done, schedule.steps):
        elapsed = (step + 0.5) / schedule.steps
        batch = examples.batch(schedule.batch, np.random.default_rng([seed, step]), device)
        batch = batch.shrunk(sum(elapsed < share for share in schedule.grows_at))
        with mixed_precision(device):
            with torch.no_grad():
                teacher_logits = teacher(batch.views) if teacher else None
            loss = model(batch, teacher_logits)
        optimiser.step(loss, elapsed)
        on_progress(1)
        if step + 1 == schedule.steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            state = {"lesson": model.state_dict(), "optimiser": optimiser.state_dict(), "steps": step + 1}
            save_checkpoint(state, checkpoint)
            saved_at = time.monotonic()
    network.eval()
