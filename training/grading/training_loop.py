"""The training loop, and running a network over many crops."""

import copy
import hashlib
import math
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn
from tqdm import tqdm

from pipeline.core.arrays import Floats, Pixels
from training.common.amp import mixed_precision
from training.common.checkpoints import CHECKPOINT_SECONDS, save_checkpoint
from training.grading.augment import augment
from training.grading.network import Encoder, Head, NoduleNetwork
from training.grading.objective import Objective
from training.recipes.recipe import Network, Schedule

WARM_UP = 0.1
MAX_GRADIENT_NORM = 5.0
BATCH_NORM_BATCHES = 30
BATCH = 32


def tune_network(
    start: Encoder,
    crops: Pixels,
    objective: Objective,
    settings: Network,
    schedule: Schedule,
    device: torch.device,
    workdir: Path,
    head: Head | None = None,
) -> NoduleNetwork:
    """Train a copy of `start` end to end, with a new head or the one given.

    The checkpoint in `workdir` is named by a hash of all the inputs, so the same training never runs twice.
    """
    network = _headed(copy.deepcopy(start), objective, settings, head)
    key = hashlib.sha256(f"{settings} {schedule} {torch.initial_seed()}".encode())
    key.update(crops.tobytes())
    for values in (*network.state_dict().values(), *objective.state_dict().values(), objective.chances):
        key.update(values.cpu().numpy().tobytes())
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    held = torch.from_numpy(crops).to(device)
    rows = torch.multinomial(objective.chances, BATCH_NORM_BATCHES * schedule.batch, replacement=True)
    checkpoint = workdir / f"network-{key.hexdigest()[:16]}.pt"
    _tune(
        network,
        lambda rows: augment(held[rows], settings.augmentation),
        objective,
        schedule,
        device,
        checkpoint,
    )
    # A short schedule leaves the running statistics behind the weights, and they describe augmented crops.
    update_bn((held[batch] for batch in rows.to(device).chunk(BATCH_NORM_BATCHES)), network)
    return network


def tune_head(
    encoder: Encoder,
    embeddings: Floats,
    objective: Objective,
    settings: Network,
    device: torch.device,
    head: Head | None = None,
) -> NoduleNetwork:
    """Train only a head, on the embeddings of a frozen encoder."""
    network = _headed(encoder, objective, settings, head)
    held = torch.tensor(embeddings, device=device)
    _tune(network.head.to(device), lambda rows: held[rows], objective, settings.training, device, None)
    return network


def _headed(encoder: Encoder, objective: Objective, settings: Network, head: Head | None) -> NoduleNetwork:
    network = NoduleNetwork(encoder, objective.scores, objective.auxiliary, settings.dropout)
    if head:
        network.head.load_state_dict(head)
    return network


def _tune(
    model: nn.Module,
    batch_of: Callable[[Tensor], Tensor],
    objective: Objective,
    schedule: Schedule,
    device: torch.device,
    checkpoint: Path | None,
) -> None:
    model.train()
    objective.to(device)
    optimiser = _optimiser(model.parameters(), schedule)
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, partial(_rate_share, steps=schedule.steps))
    draws = torch.multinomial(objective.chances, schedule.steps * schedule.batch, replacement=True)
    parts: dict[str, Any] = {"model": model, "optimiser": optimiser, "rates": rates}
    if checkpoint and checkpoint.exists():
        for name, state in torch.load(checkpoint, device).items():
            parts[name].load_state_dict(state)
    saved_at = time.monotonic()
    remaining = draws.view(schedule.steps, schedule.batch)[rates.last_epoch :].to(device)
    for rows in tqdm(remaining, "Grader's network", leave=False, mininterval=10):
        batch = batch_of(rows)
        with mixed_precision(device):
            outputs = model(batch)
        optimiser.zero_grad()
        objective(outputs.float(), rows).backward()
        nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        rates.step()
        if checkpoint and (
            rates.last_epoch == schedule.steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS
        ):
            save_checkpoint({name: part.state_dict() for name, part in parts.items()}, checkpoint)
            saved_at = time.monotonic()
    model.eval()


@torch.no_grad()
def apply(model: nn.Module, inputs: Pixels | Floats, device: torch.device) -> Floats:
    """Run a model in batches. This uses FP32, as the exported graph does, and not bfloat16."""
    model.to(device).eval()
    outputs: Tensor = torch.cat([model(batch.to(device)) for batch in batches(inputs)])
    return outputs.cpu().numpy()


def batches(rows: Pixels | Floats) -> tuple[Tensor, ...]:
    return torch.split(torch.tensor(rows), BATCH)


def _rate_share(step: int, steps: int) -> float:
    return min(1, (step + 1) / (WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2


def _optimiser(parameters: Iterable[nn.Parameter], schedule: Schedule) -> torch.optim.Optimizer:
    rate, decay = schedule.rate, schedule.weight_decay
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(parameters, rate, momentum=0.9, weight_decay=decay)
    if schedule.optimiser == "rmsprop":
        return torch.optim.RMSprop(parameters, rate, alpha=0.9, eps=1e-7, weight_decay=decay)
    return torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)
