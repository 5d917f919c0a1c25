"""Keeps key images small: they are scaled down, and stored and sent as JPEG."""

from typing import cast

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.encaps import encapsulate, generate_frames
from pydicom.uid import ExplicitVRLittleEndian, JPEGBaseline8Bit

from pipeline.core.arrays import Pixels

MAX_COLUMNS, MAX_ROWS = 800, 1600
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 92, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422)


def scaled_down(pixels: Pixels) -> Pixels:
    """Shrink an image to fit MAX_COLUMNS by MAX_ROWS. A smaller one is returned unchanged."""
    scale = min(MAX_ROWS / pixels.shape[0], MAX_COLUMNS / pixels.shape[1])
    if scale >= 1:
        return pixels
    return cast(Pixels, cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))


def compress(capture: Dataset, pixels: Pixels) -> None:
    """Give a secondary capture these RGB pixels as baseline JPEG."""
    stream = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()
    capture.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    capture.add_new("PixelData", "OB", encapsulate([stream]))
    capture["PixelData"].is_undefined_length = True
    capture.PhotometricInterpretation = "YBR_FULL_422"
    capture.LossyImageCompression, capture.LossyImageCompressionMethod = "01", "ISO_10918_1"
    capture.LossyImageCompressionRatio = f"{pixels.size / len(stream):.1f}"


def decompress(capture: Dataset) -> None:
    """Undo `compress`, for a destination that does not accept JPEG."""
    (stream,) = generate_frames(capture.PixelData, number_of_frames=1)
    pixels = cast(Pixels, cv2.imdecode(np.frombuffer(stream, np.uint8), cv2.IMREAD_COLOR_RGB))
    del capture.PixelData
    capture.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    capture.set_pixel_data(pixels, "RGB", 8, generate_instance_uid=False)
