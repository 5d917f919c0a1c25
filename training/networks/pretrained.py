"""Published weights, from the Hugging Face hub or a folder."""

import os
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from pipeline.core.errors import ThyradError

FOLDER_VARIABLE = "THYRAD_PRETRAINED"
FILE = "model.safetensors"


class WeightsError(ThyradError):
    """Pretrained weights could not be downloaded or loaded."""


def pretrained_weights(name: str) -> dict[str, Tensor]:
    """Load the state dict of a published model, such as `timm/resnet18.a1_in1k`."""
    folder = os.environ.get(FOLDER_VARIABLE)
    try:
        return load_file(Path(folder, name, FILE) if folder else hf_hub_download(name, FILE))
    except OSError as error:
        raise WeightsError(
            f"Could not get the weights of {name} ({error}). On a machine without the hub, save them as "
            f"FOLDER/{name}/{FILE} and set {FOLDER_VARIABLE}=FOLDER."
        ) from error
