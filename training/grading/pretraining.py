"""Initialises a network: ImageNet weights if the recipe asks, then pretraining on breast ultrasound."""

from pathlib import Path

import torch

from training.grading.label_arrays import label_arrays
from training.grading.network import Encoder
from training.grading.objective import Objective
from training.grading.table import NoduleTable
from training.grading.target import PATHOLOGY, Classes
from training.grading.training_loop import tune_network
from training.recipes.recipe import Network


def starting_encoder(
    settings: Network, bridge: NoduleTable | None, *, seed: int, device: torch.device, workdir: Path
) -> Encoder:
    """Return a pretrained encoder. All folds share the pretraining, through its checkpoint in `workdir`."""
    torch.manual_seed(seed)
    encoder = Encoder(settings)
    if settings.imagenet:
        encoder.trunk.load_imagenet()
    if bridge is None or settings.bridge is None:
        return encoder
    objective = Objective(label_arrays(bridge, Classes(PATHOLOGY), descriptors=()), settings)
    return tune_network(encoder, bridge.crops, objective, settings, settings.bridge, device, workdir).encoder
