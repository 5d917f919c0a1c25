"""`thyrad-train quantise`: gives an existing bundle the ranges that INT8 needs."""

import random
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from pipeline.backends.backend import BackendChoice
from pipeline.backends.cpu import CpuBackend
from pipeline.bundle.bundle import Bundle, load_bundle, save_bundle
from pipeline.bundle.manifest import BundleStatus
from pipeline.core.errors import RefusalError
from pipeline.dicom.discover import discover
from pipeline.dicom.image import open_image
from pipeline.inference.chain import Chain
from pipeline.inference.parity import check_parity
from pipeline.inference.precision import graphs_for
from training.evaluation.card import MODEL_CARD
from training.experiments.goldens import QuantisationError, with_goldens
from training.experiments.ranges import MAX_IMAGES, with_ranges

MIN_IMAGES = 20
CHECKED_EVERY = 3
"""One image in this many is kept out of the ranges, to check parity on."""


def quantise(
    bundle: Annotated[Path, typer.Argument(help="A bundle's folder or archive.")],
    images: Annotated[list[Path], typer.Argument(exists=True, help="Usual scans, many with a nodule.")],
    out: Annotated[Path, typer.Option(help="A new folder.")],
) -> None:
    """Measure a bundle's ranges on your images, and check parity. The result is a new `research` bundle."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise QuantisationError(f"{out} is not empty. Choose a new folder.")
    original = load_bundle(bundle)
    # A trial judged the findings without these ranges.
    research = Bundle(original.manifest.model_copy(update={"status": BundleStatus.RESEARCH}), original.files)
    with TemporaryDirectory(prefix="thyrad-quantise-") as scratch:
        files = _draw_images(images, Path(scratch))
        if len(files) < MIN_IMAGES:
            raise QuantisationError(f"It takes {MIN_IMAGES} ultrasound images, and {len(files)} were found.")
        measured = [file for number, file in enumerate(files) if number % CHECKED_EVERY]
        result = with_goldens(with_ranges(research, measured))
        chain = Chain(result, CpuBackend(graphs_for(result, BackendChoice.CPU), threads=1))
        parity = check_parity(chain, files[::CHECKED_EVERY])
    if not parity.holds:
        raise QuantisationError(f"Nothing was written. {parity}")
    save_bundle(result, out)
    if (bundle / MODEL_CARD).is_file():
        _copy_card(bundle / MODEL_CARD, out / MODEL_CARD, original, result)
    typer.echo(f"{parity}\n{result.id} ({result.manifest.status}) is in {out}.")


def _draw_images(paths: Sequence[Path], folder: Path) -> list[Path]:
    """Copy ultrasound images into a folder, drawn with a fixed seed."""
    files = list(discover(paths))
    random.Random(0).shuffle(files)
    drawn: list[Path] = []
    for file in files:
        if len(drawn) == MAX_IMAGES * CHECKED_EVERY // (CHECKED_EVERY - 1):
            break
        path = folder / str(len(drawn))
        with suppress(RefusalError):
            with file.open() as stream, path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            with open_image(path):
                drawn.append(path)
    return drawn


def _copy_card(source: Path, target: Path, original: Bundle, result: Bundle) -> None:
    card = source.read_text(encoding="utf-8").replace(original.id, result.id, 1)
    card = card.replace(f"**{original.manifest.status}**", f"**{result.manifest.status}**", 1)
    note = f"The ranges for INT8 were added to {original.id} after these figures were measured."
    target.write_text(f"{card.rstrip()}\n\n{note}\n", encoding="utf-8")
