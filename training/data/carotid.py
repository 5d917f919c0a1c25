"""Common Carotid Artery Ultrasound Images (Momot, 2022): volunteers' necks, with no nodule marked."""

import re
from pathlib import Path

from training.data.sample import Sample

RECORDING = re.compile(r"(\d+)(?:_\d+|\D*_slice_\d+)", re.IGNORECASE)
"""A frame's name starts with its recording's number."""
IMAGE_FOLDERS = ("image", "US images")


def is_carotid(folder: Path) -> bool:
    """Return whether a folder holds the carotid frames.

    The folder's name must match too: nodule sets have the same layout, and must never be loaded as healthy.
    """
    return "carotid" in folder.resolve().name.lower() and bool(_frames(folder))


def read_carotid(folder: Path) -> list[Sample]:
    """Load the frames as images without a nodule. The set's masks show the artery, and are not used."""
    return [
        Sample(
            id=f"carotid/{image.stem}",
            source="carotid",
            image=image,
            group=f"carotid/recording-{recording}",
            has_nodule=False,
            scanner="Carotid frames (Mindray)",
        )
        for image, recording in _frames(folder).items()
    ]


def _frames(folder: Path) -> dict[Path, str]:
    images = sorted(image for name in IMAGE_FOLDERS for image in (folder / name).glob("*.*g"))
    return {image: match[1] for image in images if (match := RECORDING.fullmatch(image.stem))}
