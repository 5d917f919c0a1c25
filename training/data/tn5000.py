"""TN5000 (Zhang et al., 2025): one box per image with its biopsy result, in the Pascal VOC layout."""

import csv
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin
from training.data.drawings import BoxDrawing, DataError
from training.data.sample import Labels, Sample

BLOCK = 50
"""The set names no patients, but neighbouring numbers are one patient. So a block of numbers is a group."""
MISPLACED = {"002589", "004092"}
"""Their boxes were drawn on pictures of another size."""
MALIGNANT = {"0": False, "1": True}
MODEL_LABELS = Path(__file__).with_name("tn5000_model_labels.csv")
"""Descriptors that a vision model gave in one pass, blind to the biopsy. No clinician has checked them."""


def is_tn5000(folder: Path) -> bool:
    """Return whether a folder holds TN5000.

    The name must match too: all VOC sets have this layout, and their classes would be taken as biopsy
    results.
    """
    named = any("tn5000" in part.lower() for part in folder.resolve().parts[-2:])
    return named and (folder / "Annotations").is_dir() and (folder / "JPEGImages").is_dir()


def read_tn5000(folder: Path) -> list[Sample]:
    annotations = sorted(path for path in (folder / "Annotations").glob("*.xml") if path.stem.isdecimal())
    reserved = _test_blocks(folder, [path.stem for path in annotations])
    return [
        _read_image(path, _block(path.stem) in reserved) for path in annotations if path.stem not in MISPLACED
    ]


def _block(number: str) -> int:
    return (int(number) - 1) // BLOCK


def _test_blocks(folder: Path, numbers: list[str]) -> set[int]:
    """Return the blocks that test.txt lists completely. The publisher's random split by image has none."""
    listing = folder / "ImageSets" / "Main" / "test.txt"
    listed = set(listing.read_text().split()) if listing.is_file() else set()
    return set(map(_block, listed)) - {_block(number) for number in numbers if number not in listed}


def _read_image(path: Path, test_only: bool) -> Sample:
    try:
        annotation = ElementTree.parse(path).getroot()
        malignant = MALIGNANT[annotation.findtext("object/name", "").strip()]
        sides = ("xmin", "ymin", "xmax", "ymax")
        box = BoxDrawing(*(round(float(annotation.findtext(f"object/bndbox/{side}", ""))) for side in sides))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise DataError(f"{path} has no box of class 0 or 1. Copy it again, or remove it.") from error
    return Sample(
        id=f"tn5000/{path.stem}",
        source="tn5000",
        image=path.parent.parent / "JPEGImages" / f"{path.stem}.jpg",
        group=f"tn5000/block-{_block(path.stem)}",
        has_nodule=True,
        boxes=(box,),
        labels=Labels(malignant=malignant),
        scanner="TN5000 (several)",
        test_only=test_only,
        shares_group=True,
        model_labels=_model_labels().get(path.stem),
    )


@cache
def _model_labels() -> dict[str, Labels]:
    with MODEL_LABELS.open(newline="") as file:
        return {row["image"]: _labels(row) for row in csv.DictReader(file)}


def _labels(row: dict[str, str]) -> Labels:
    """Parse one row of model labels. An empty cell means that the model could not tell."""
    foci = frozenset(Focus(name) for name in row["foci"].split("+") if name not in ("", "none"))
    return Labels(
        composition=Composition(row["composition"]) if row["composition"] else None,
        echogenicity=Echogenicity(row["echogenicity"]) if row["echogenicity"] else None,
        margin=Margin(row["margin"]) if row["margin"] else None,
        foci=foci if row["foci"] else None,
    )
