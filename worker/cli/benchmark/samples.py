"""The sample images for the benchmark."""

import io
import random
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.core.errors import RefusalError
from pipeline.dicom.discover import InputFile, discover
from pipeline.dicom.image import open_image
from pipeline.nodules.cine import sampled_frames
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study

PHANTOM_STUDIES = 3
MAX_FRAMES = 500


def write_phantoms(folder: Path) -> list[Path]:
    """Write uncompressed stills of a usual size, a third of them with a nodule."""
    screen = ScreenStyle(rows=768, columns=1024)
    studies = (random_study(seed, nodules=1, healthy=4, screen=screen) for seed in range(PHANTOM_STUDIES))
    return [
        path for number, study in enumerate(studies) for path in study.write(folder / f"phantom-{number}")
    ]


def sample_images(paths: Sequence[Path], folder: Path) -> list[Path]:
    """Pick ultrasound images at random, with a fixed seed. Only those in archives are copied."""
    files = list(discover(paths))
    random.Random(0).shuffle(files)
    drawn: list[Path] = []
    frames = 0
    for file in files:
        with suppress(RefusalError), open_image(path := _on_disk(file, folder / str(len(drawn)))) as image:
            drawn.append(path)
            frames += len(sampled_frames(image.header.frames, image.header.frame_ms))
        if frames >= MAX_FRAMES:
            break
    return drawn


def _on_disk(file: InputFile, spare: Path) -> Path:
    with file.open() as stream:
        if isinstance(stream, io.BufferedReader) and isinstance(stream.raw, io.FileIO):
            return Path(stream.name)
        with spare.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
    return spare
