"""Decodes a sample's pixels with the same code as the worker."""

from pathlib import Path
from typing import cast

import cv2

from pipeline.core.arrays import Pixels
from pipeline.core.errors import RefusalError
from pipeline.dicom.image import open_image
from training.data.drawings import DataError


def first_frame(path: Path) -> tuple[Pixels, int]:
    """Return the first frame in greyscale, and the number of frames."""
    try:
        with open_image(path) as image:
            (frame,) = image.frames([0])
    except RefusalError as refusal:
        raise DataError(f"the image cannot be used, as {refusal.detail}") from refusal
    grey = frame if frame.ndim == 2 else cast(Pixels, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY))
    return grey, image.header.frames
