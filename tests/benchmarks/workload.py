"""The benchmark's studies: real scans, at the sizes and in the encodings that scanners send.

Everything in here was fixed before anything was tuned. README.md gives the reasons.

    python -m tests.benchmarks.workload FOLDER --studies 11 --stills 3 --seed 1
"""

import struct
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Annotated

import imagecodecs
import numpy as np
import typer
from pydicom import uid
from pydicom.encaps import encapsulate

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam, save, to_dicom
from tests.benchmarks.screens import Scans, back_and_forth, screen
from tests.conftest import SHARED_DATA

STILLS, LOOP_FRAMES = 18, 96
NODULE_EVERY = 3
"""One still in three shows a nodule, and one loop in three."""
RAW, RLE, JPEG = uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEGBaseline8Bit
JPEG_LS, JPEG_2000 = uid.JPEGLSLossless, uid.JPEG2000Lossless

Data = Annotated[Path, typer.Option(help="Holds ddti/*.jpg and tg3k/image/*.jpg.")]


@dataclass(frozen=True)
class Scanner:
    columns: int
    rows: int
    stills: uid.UID
    share: int
    """Studies in a round."""
    colour: bool = True
    loop: bool = False
    """Each study has one, in baseline JPEG."""
    calibrated: bool = True


SCANNERS = (
    Scanner(1024, 768, RAW, 4, loop=True),
    Scanner(1280, 960, JPEG, 3),
    Scanner(640, 480, RLE, 2, calibrated=False),
    Scanner(800, 600, RAW, 2, colour=False, loop=True),
    Scanner(1024, 768, JPEG_LS, 1, colour=False),
    Scanner(1024, 768, JPEG_2000, 1),
    Scanner(1920, 1080, JPEG, 1, loop=True),
    Scanner(1280, 960, RLE, 2, loop=True),
    Scanner(1024, 768, RAW, 2, colour=False, calibrated=False),
    Scanner(800, 600, JPEG, 1, calibrated=False),
    Scanner(1920, 1080, RAW, 1),
)
ROUND = [scanner for turn in range(4) for scanner in SCANNERS if turn < scanner.share]


def write_studies(
    data, folder, studies, seed, *, stills=STILLS, loop_frames=LOOP_FRAMES, scanners=ROUND, heavy=False
):
    """One round is encoded, and later rounds repeat its pixels under new UIDs.

    In the `heavy` workload every frame is DDTI's, so all show a nodule, and many in two panes.
    """
    every = 1 if heavy else NODULE_EVERY
    scans = Scans(data, seed)
    for first, scanner in enumerate(scanners[:studies]):
        images = [_image(scanner, [scans.still(n % every == 0)], scanner.stills) for n in range(stills)]
        if scanner.loop and loop_frames:
            earlier = sum(other.loop for other in scanners[:first])
            images.append(_image(scanner, scans.sweep(earlier % every == 0), JPEG, loop_frames))
        for study in range(first, studies, len(scanners)):
            name = f"{folder.name}-{seed}-{study:04}"
            exam = Exam(name, Patient(id=name), synthetic=False)
            for number, image in enumerate(images, start=1):
                save(image(exam, number), folder / name / f"{number:04}.dcm")
    return folder


def _image(scanner, scans, syntax, length=1):
    """A function that makes the DICOM object for any study."""
    shown = [screen(scan, scanner.columns, scanner.rows, scanner.colour) for scan in scans]
    frames, regions = [frame for frame, _ in shown], [shown[0][1]] * scanner.calibrated
    plain = partial(to_dicom, frames[:2], regions=regions)
    if syntax == RAW:
        return plain
    encode, colour_model = ENCODERS[syntax]
    fragments = encapsulate(back_and_forth([bytes(encode(frame)) for frame in frames], length))

    def compressed(exam, number):
        dataset = plain(exam, number)
        dataset.file_meta.TransferSyntaxUID, dataset.PixelData = syntax, fragments
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
        if scanner.colour:
            dataset.PhotometricInterpretation = colour_model
        if length > 1:
            dataset.NumberOfFrames = length
        return dataset

    return compressed


def _rle(frame):
    """PS3.5 annex G. pydicom's own encoder takes a second a frame."""
    planes = np.ascontiguousarray(np.atleast_3d(frame).transpose(2, 0, 1))
    segments = [imagecodecs.packbits_encode(plane, axis=-1) for plane in planes]
    segments = [segment + bytes(len(segment) % 2) for segment in segments]
    offsets = list(accumulate(map(len, segments[:-1]), initial=64))
    return struct.pack("<16L", len(offsets), *offsets, *[0] * (15 - len(offsets))) + b"".join(segments)


ENCODERS = {
    RLE: (_rle, "RGB"),
    JPEG: (partial(imagecodecs.jpeg8_encode, level=90, subsampling="422"), "YBR_FULL_422"),
    JPEG_LS: (imagecodecs.jpegls_encode, "RGB"),
    JPEG_2000: (partial(imagecodecs.jpeg2k_encode, codecformat="J2K", reversible=True), "YBR_RCT"),
}


def main(
    folder: Path,
    studies: Annotated[int, typer.Option(min=1, help="The first 11 hold every scanner.")] = len(ROUND),
    stills: Annotated[int, typer.Option(min=0, help="In each study.")] = STILLS,
    seed: int = 1,
    heavy: Annotated[bool, typer.Option(help="Every frame shows a nodule.")] = False,
    data: Data = SHARED_DATA,
):
    """Write the benchmark's studies into a folder."""
    write_studies(data, folder, studies, seed, stills=stills, heavy=heavy)


if __name__ == "__main__":
    typer.run(main)
