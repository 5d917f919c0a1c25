"""Where a network starts: ImageNet weights if it has any, then breast ultrasound with its pathology."""

from pathlib import Path

import torch

from training.grading.answers import answers_of
from training.grading.network import Encoder
from training.grading.objective import Objective
from training.grading.table import NoduleTable
from training.grading.target import PATHOLOGY, Classes
from training.grading.training_loop import tune_network
from training.recipes.recipe import Network


def starting_encoder(
    settings: Network, bridge: NoduleTable | None, *, seed: int, device: torch.device, workdir: Path
) -> Encoder:
    """All folds share the training on the bridge, through its checkpoint in `workdir`."""
    torch.manual_seed(seed)
    encoder = Encoder(settings)
    if settings.imagenet:
        encoder.trunk.load_imagenet()
    if bridge is None or settings.bridge is None:
        return encoder
    objective = Objective(answers_of(bridge, Classes(PATHOLOGY), descriptors=()), settings)
    return tune_network(encoder, bridge.crops, objective, settings, settings.bridge, device, workdir).encoder
