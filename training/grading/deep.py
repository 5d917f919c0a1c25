"""Trains a recipe's network, and extracts deep features for the classifier."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from safetensors.numpy import load_file, save_file
from sklearn.decomposition import PCA
from torch import nn

from pipeline.core.arrays import Floats, Pixels
from training.grading.inner_folds import Rows
from training.grading.lowering.linear import Select, affine, evaluate
from training.grading.network import Encoder, Head, NoduleNetwork
from training.grading.objective import Objective
from training.grading.training_loop import apply, tune_head, tune_network
from training.recipes.recipe import Recipe


@dataclass(frozen=True)
class DeepFeatures:
    """A trained network, with its embedding components and head outputs for each row."""

    network: NoduleNetwork
    projection: nn.Module | None
    """Maps the embedding to the components that the classifier uses."""
    components: Floats
    outputs: Floats


def fit_deep_features(
    recipe: Recipe,
    start: Encoder,
    crops: Pixels,
    objective: Objective,
    *,
    learned: Rows,
    read: Rows,
    device: torch.device,
    workdir: Path,
    head: Head | None = None,
) -> DeepFeatures:
    """Train on the `learned` rows, whose labels `objective` holds. Extract features of the `read` rows."""
    settings = recipe.network
    if settings.frozen:
        fixed = _cached_embeddings(start, crops, device, workdir)
        network, embeddings = tune_head(start, fixed[learned], objective, settings, device, head), fixed[read]
    else:
        network = tune_network(
            start, crops[learned], objective, settings, settings.training, device, workdir, head
        )
        embeddings = apply(network.encoder, crops[read], device)
    projection = _projection(embeddings[learned[read]], recipe.inputs.components)
    components = evaluate(projection, embeddings) if projection else embeddings[:, :0]
    outputs = apply(network.head, embeddings, device)
    network.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    return DeepFeatures(network, projection, components, outputs)


def _projection(embeddings: Floats, components: int | str) -> nn.Module | None:
    if isinstance(components, str):
        return Select(np.arange(embeddings.shape[1]))
    if not components:
        return None
    pca = PCA(min(components, *embeddings.shape), random_state=0).fit(embeddings.astype(np.float64))
    return affine(pca.components_, -pca.components_ @ pca.mean_)


def _cached_embeddings(encoder: Encoder, crops: Pixels, device: torch.device, workdir: Path) -> Floats:
    """Return a frozen encoder's embeddings. It has seen no labels, so all folds share one cache."""
    identity = hashlib.sha256(str(encoder.width).encode())
    for value in encoder.state_dict().values():
        identity.update(value.numpy().tobytes())
    path = workdir / f"embeddings-{identity.hexdigest()[:16]}.safetensors"
    keys = [hashlib.sha256(crop.tobytes()).hexdigest() for crop in crops]
    with FileLock(path.with_suffix(".lock")):
        known = load_file(path) if path.exists() else {}
        if missing := [row for row, key in enumerate(keys) if key not in known]:
            known.update(
                zip((keys[row] for row in missing), apply(encoder, crops[missing], device), strict=True)
            )
            save_file(known, path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
    return np.stack([known[key] for key in keys])
