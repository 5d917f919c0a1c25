"""Saves a training's state, so that an interrupted run loses little."""

from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import torch

CHECKPOINT_SECONDS = 120


def save_checkpoint(state: dict[str, Any], path: Path) -> None:
    """Write a checkpoint atomically, even if several processes train the same network."""
    with NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False) as file:
        torch.save(state, file.file)
    Path(file.name).replace(path)
