"""TG3K (Gong et al., 2021; Wunderling et al., 2017): sweeps of healthy thyroids, with gland masks."""

from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pipeline.core.arrays import Mask
from training.data.drawings import MaskPicture
from training.data.sample import Sample

# The set does not say where a sweep starts. These are model-labelled, and may be a few frames out.
SWEEP_STARTS = (0, 246, 449, 657, 1018, 1461, 1712, 2196, 2711, 3031, 3275)
SPECK = np.ones((5, 5), np.uint8)
CORNER = np.s_[:24, :48]


@dataclass(frozen=True)
class GlandPicture(MaskPicture):
    """A TG3K gland mask: a JPEG with specks of text in one corner."""

    def mask(self, rows: int, columns: int) -> Mask:
        mask = super().mask(rows, columns)
        mask[CORNER] = False
        return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, SPECK).astype(bool)


def is_tg3k(folder: Path) -> bool:
    """Return whether a folder holds TG3K, strictly by folder names.

    Nodule sets have the same layout, and must never be loaded as healthy.
    """
    images, masks = _folders(folder)
    named = images.name.startswith("thyroid") or "tg3k" in folder.resolve().name.lower()
    return named and images.is_dir() and masks.is_dir()


def _folders(folder: Path) -> tuple[Path, Path]:
    prefix = "thyroid-" if (folder / "thyroid-image").is_dir() else ""
    return folder / f"{prefix}image", folder / f"{prefix}mask"


def read_tg3k(folder: Path) -> list[Sample]:
    images, masks = _folders(folder)
    return [
        Sample(
            id=f"tg3k/{image.stem}",
            source="tg3k",
            image=image,
            group=f"tg3k/sweep-{bisect_right(SWEEP_STARTS, int(image.stem))}",
            has_nodule=False,
            gland=GlandPicture(masks / image.name),
            scanner="TG3K (GE)",
        )
        for image in sorted(images.glob("*.jpg"))
        if image.stem.isdecimal()
    ]
