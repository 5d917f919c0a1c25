"""Augmented examples, drawn once into files and shared by every fold's training.

Augmenting costs more than a GPU's training step, so each example is made once and serves five networks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pipeline.bundle.manifest import Enhancement
from training.recipes.segmentation import STRIDE
from training.segmentation.examples import example_type

SIZE_STEP = 32

Draw = Callable[[np.random.Generator], tuple[Any, ...]]
"""Makes one record of `example_type`."""


@dataclass(frozen=True)
class ExampleBatch:
    views: Tensor
    maps: Tensor
    triage: Tensor
    knows_gland: Tensor

    def shrunk(self, sizes: int) -> Self:
        """Downscale the batch by `sizes` steps of `SIZE_STEP` pixels, for progressive resizing."""
        if not sizes:
            return self
        rows, columns = (max(side - sizes * SIZE_STEP, SIZE_STEP) for side in self.views.shape[2:])
        resize = partial(functional.interpolate, mode="bilinear", antialias=True)
        views = resize(self.views.float(), (rows, columns))
        return replace(self, views=views, maps=resize(self.maps, (rows // STRIDE, columns // STRIDE)))


def write_examples(draw: Draw, view: Enhancement, path: Path, count: int, seed: list[int]) -> None:
    """Draw `count` examples, and write them atomically to a `.npy` file."""
    cv2.setNumThreads(0)
    rng = np.random.default_rng(seed)
    unfinished = path.with_suffix(".partial")
    examples = np.lib.format.open_memmap(unfinished, "w+", example_type(view), (count,))
    for index in range(count):
        examples[index] = draw(rng)
    unfinished.replace(path)


class ExamplePool:
    """Samples random batches from memory-mapped files of examples."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files = [np.asarray(np.load(path, mmap_mode="r")) for path in files]

    def batch(self, size: int, rng: np.random.Generator, device: torch.device) -> ExampleBatch:
        files = [self._files[index] for index in rng.integers(len(self._files), size=size)]
        records = [file[row] for file, row in zip(files, rng.integers([len(f) for f in files]), strict=True)]
        views, maps, triage, knows_gland = (
            _to_device(np.stack([record[field] for record in records]), device)
            for field in ("view", "maps", "triage", "knows_gland")
        )
        if rng.random() < 0.5:
            views, maps = views.flip(3), maps.flip(3)
        return ExampleBatch(views, maps / 255, triage.float(), knows_gland.float())


def _to_device(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
