"""Uncompressed frames, read straight into their arrays."""

import io
from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.dataset import DicomFile, PixelData
from pipeline.dicom.layout import DecodedFrame, PixelLayout, Samples

_PADDING = 4096


class NativeFrames:
    """A `FrameReader` for uncompressed and deflated pixel data."""

    suspect: Sequence[int] = ()

    def __init__(self, dicom: DicomFile, pixel_data: PixelData, layout: PixelLayout) -> None:
        self._stream = cast(io.BufferedIOBase, dicom.stream)
        self._offset = pixel_data.offset
        self._layout = layout
        # Big endian swaps the bytes of each word, even when they are two separate samples.
        self._swapped = dicom.big_endian and (layout.bits_allocated == 16 or pixel_data.vr == "OW")
        # Tools that decompress a JPEG often leave the label 422 on whole pixels.
        is_short = pixel_data.length < layout.frames * layout.frame_bytes * 5 / 6  # Nearer two thirds.
        self._subsampled = layout.photometric.endswith("422") and is_short and layout.columns % 2 == 0
        self._frame_bytes = layout.frame_bytes // 3 * 2 if self._subsampled else layout.frame_bytes
        self.count = self._count_frames(pixel_data.length)
        self._check_length(pixel_data.length)

    def __call__(self, index: int) -> DecodedFrame:
        return DecodedFrame(self._samples(index))

    def _samples(self, index: int) -> Samples:
        layout = self._layout
        samples: Samples = self._read(index * self._frame_bytes).view(f"<u{layout.sample_bytes}")
        if self._subsampled:
            pairs = samples.reshape(layout.rows, -1, 4)  # Y, Y, Cb, Cr
            return pairs.take([0, 2, 3, 1, 2, 3], axis=2).reshape(layout.shape)
        if layout.planar and layout.samples == 3:
            return cast(Samples, cv2.merge(list(samples.reshape(3, layout.rows, layout.columns))))
        return samples.reshape(layout.shape)

    def _count_frames(self, length: int) -> int:
        """Count the frames. A length far from the header's, or not in whole frames, is not believed."""
        declared = self._layout.frames
        held, spare = divmod(length, self._frame_bytes)
        return held if spare < 2 and declared < 2 * held < 4 * declared else declared

    def _check_length(self, length: int) -> None:
        needed = self.count * self._frame_bytes
        if not 0 <= length - needed < max(2, min(_PADDING, self._frame_bytes)):
            raise RefusalError(
                Reason.CORRUPT, f"the header describes {needed:,} bytes of pixels, and there are {length:,}"
            )
        if self.count > 1:  # A lone frame is read whole anyway, and a deflated one only once.
            self._stream.seek(self._offset + needed - 1)
            if not self._stream.read(1):
                raise _truncated_error()

    def _read(self, start: int) -> Samples:
        lead = start % 2 if self._swapped else 0
        size = lead + self._frame_bytes
        data = np.empty(size + size % 2 if self._swapped else size, np.uint8)
        self._stream.seek(self._offset + start - lead)
        if self._stream.readinto(data.data) < size:
            raise _truncated_error()
        if self._swapped:
            data.view(np.uint16).byteswap(inplace=True)
        return data[lead:size]


def _truncated_error() -> RefusalError:
    return RefusalError(Reason.TRUNCATED, "the file ends inside its pixel data")
