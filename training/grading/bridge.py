"""Where a network starts: ImageNet weights if it has any, then breast ultrasound with its pathology."""

import hashlib
from pathlib import Path

import torch
from filelock import FileLock
from safetensors.torch import load_file, save_file

from training.grading.answers import answers_of
from training.grading.network import Encoder
from training.grading.table import NoduleTable
from training.grading.target import PATHOLOGY, Classes
from training.grading.tuning import tune_network
from training.recipes.recipe import Network


def starting_encoder(
    settings: Network, bridge: NoduleTable | None, *, seed: int, device: torch.device, workdir: Path
) -> Encoder:
    """Training on the bridge happens once for all folds, and for all processes that share `workdir`."""
    torch.manual_seed(seed)
    encoder = Encoder(settings)
    if settings.imagenet:
        encoder.trunk.load_imagenet()
    if bridge is None or settings.bridge is None:
        return encoder

    answers = answers_of(bridge, Classes(PATHOLOGY), descriptors=())
    key = hashlib.sha256(f"{settings.model_dump_json(exclude={'training'})} {seed}".encode())
    for array in (bridge.crops, answers.classes, answers.weights):
        key.update(array.tobytes())
    path = workdir / f"bridge-{key.hexdigest()[:16]}.safetensors"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            tuned = tune_network(encoder, bridge.crops, answers, settings, settings.bridge, device).encoder
            state = {name: value.cpu().contiguous() for name, value in tuned.state_dict().items()}
            save_file(state, path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
    encoder.load_state_dict(load_file(path))
    return encoder
