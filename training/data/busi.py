"""BUSI (Al-Dhabyani et al., 2020): breast ultrasound with masks and pathology."""

import glob
from pathlib import Path

from training.data.drawings import MaskPicture
from training.data.sample import Labels, Organ, Sample

MALIGNANT = {"benign": False, "malignant": True, "normal": None}


def is_busi(folder: Path) -> bool:
    return all(any((folder / kind).glob(f"{kind} (*)_mask.png")) for kind in ("benign", "malignant"))


def read_busi(folder: Path) -> list[Sample]:
    """Load BUSI. It has no patient ids, so each image is a group until its duplicates are joined to it."""
    return [
        Sample(
            id=f"busi/{image.stem}",
            source="busi",
            image=image,
            group=f"busi/{image.stem}",
            has_nodule=malignant is not None,
            nodules=() if malignant is None else _masks(image),
            labels=Labels(malignant=malignant),
            organ=Organ.BREAST,
            scanner="BUSI (GE)",
        )
        for kind, malignant in MALIGNANT.items()
        for image in sorted((folder / kind).glob("*).png"))
    ]


def _masks(image: Path) -> tuple[MaskPicture, ...]:
    return tuple(map(MaskPicture, sorted(image.parent.glob(f"{glob.escape(image.stem)}_mask*.png"))))
