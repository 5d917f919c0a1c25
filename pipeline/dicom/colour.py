"""From stored samples to 8-bit grey or RGB: the one place where colours are converted outside a codec."""

from collections.abc import Iterable
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Floats, Pixels
from pipeline.core.compiled import compiled
from pipeline.dicom.attributes import Attributes
from pipeline.dicom.depth import ValueRange
from pipeline.dicom.layout import DecodedFrame, PixelLayout, Samples
from pipeline.dicom.palette import palette_of


def _ybr_matrix(luma_gain: float, chroma_gain: float, black: int) -> Floats:
    """PS3.3 C.7.6.3.1.2, inverted. The last column is the offset."""
    gains = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])
    gains *= (luma_gain, chroma_gain, chroma_gain)
    return np.column_stack([gains, -gains @ (black, 128, 128)]).astype(np.float32)


_YBR_FULL = _ybr_matrix(1, 1, 0)
_YBR_PARTIAL = _ybr_matrix(255 / 219, 255 / 224, 16)
_NEUTRAL = 4
"""How far the channels of a grey pixel may stray, in levels."""
_MAX_WINDOW = 2
"""The widest usable window, as a multiple of the range of values in use."""


class DisplayConverter:
    """Converts an image's frames to 8-bit grey or RGB. One table serves all, so a loop does not flicker."""

    def __init__(
        self, attributes: Attributes, layout: PixelLayout, big_endian: bool, examples: Iterable[Samples]
    ) -> None:
        """`examples` are a few of the frames. They are asked for only if they have over 8 bits."""
        self._photometric = layout.photometric
        self._samples = layout.samples
        self._table: Pixels | None = None
        if layout.photometric == "PALETTE COLOR":
            self._table = palette_of(attributes, big_endian, _stored_values(layout))
        elif layout.photometric == "MONOCHROME1":
            self._table = ~_grey_table(attributes, layout, examples)
        elif layout.signed or (layout.bits_allocated, layout.bits_stored) != (8, 8):
            self._table = _grey_table(attributes, layout, examples)

    def __call__(self, decoded: DecodedFrame) -> Pixels:
        pixels = (
            cast(Pixels, decoded.samples) if self._table is None else _look_up(decoded.samples, self._table)
        )
        if self._samples == 1 or decoded.is_rgb or not self._is_ybr(pixels):
            return pixels
        rgb = np.empty(pixels.shape, np.uint8)
        _convert(pixels.ravel(), _YBR_PARTIAL if "PARTIAL" in self._photometric else _YBR_FULL, rgb.ravel())
        return rgb

    def _is_ybr(self, pixels: Pixels) -> bool:
        """Decide the colour model. Transcoders leave wrong labels, so mostly grey pixels overrule one."""
        grey_as_rgb, grey_as_ybr = _grey_shares(pixels)
        if self._photometric.startswith(("YBR_FULL", "YBR_PARTIAL")):
            return not grey_as_rgb > max(0.5, 2 * grey_as_ybr)
        return grey_as_ybr > max(0.5, 2 * grey_as_rgb)


@compiled
def _convert(ybr: Pixels, matrix: Floats, rgb: Pixels) -> None:
    """Convert YBR to RGB in floats, since OpenCV's 8-bit arithmetic rounds one value in 25 the wrong way."""
    gain, black, white = matrix[0, 0], np.float32(0), np.float32(255)
    red_by_r, green_by_b, green_by_r, blue_by_b = matrix[0, 2], matrix[1, 1], matrix[1, 2], matrix[2, 1]
    red, green, blue = matrix[0, 3], matrix[1, 3], matrix[2, 3]
    for at in range(len(ybr) // 3):
        y, b, r = gain * np.float32(ybr[3 * at]), np.float32(ybr[3 * at + 1]), np.float32(ybr[3 * at + 2])
        rgb[3 * at] = np.rint(min(max(y + red_by_r * r + red, black), white))
        rgb[3 * at + 1] = np.rint(min(max(y + green_by_b * b + green_by_r * r + green, black), white))
        rgb[3 * at + 2] = np.rint(min(max(y + blue_by_b * b + blue, black), white))


def looks_like_rgb(samples: Samples) -> bool:
    """Whether enough is grey to rule out a conversion too many, which turns black into green."""
    return _grey_shares(samples)[0] > 0.1


def _grey_shares(samples: Samples) -> tuple[float, float]:
    """The share of pixels that are grey when read as RGB, and when read as YBR."""
    grid = samples[:: samples.shape[0] // 24 + 1, :: samples.shape[1] // 24 + 1]
    first, second, third = grid.reshape(-1, 3).T.astype(np.int16)
    as_rgb = np.maximum(abs(first - second), abs(third - second)) <= _NEUTRAL
    as_ybr = np.maximum(abs(second - 128), abs(third - 128)) <= _NEUTRAL
    return np.count_nonzero(as_rgb) / first.size, np.count_nonzero(as_ybr) / first.size


def _look_up(samples: Samples, table: Pixels) -> Pixels:
    if samples.dtype != np.uint8:
        return table.take(samples, axis=0)
    if table.ndim == 1:
        return cast(Pixels, cv2.LUT(samples, table[:256]))
    return cast(Pixels, cv2.merge([cv2.LUT(samples, channel) for channel in table[:256].T.copy()]))


def _stored_values(layout: PixelLayout) -> NDArray[np.int32]:
    """What each bit pattern stands for. Bits above those stored may hold anything."""
    values = np.arange(1 << layout.bits_allocated, dtype=np.int32) & ((1 << layout.bits_stored) - 1)
    half = 1 << layout.bits_stored - 1
    return (values ^ half) - half if layout.signed else values


def _grey_table(attributes: Attributes, layout: PixelLayout, examples: Iterable[Samples]) -> Pixels:
    """Map stored values to 8 bits: through the header's window if it fits, or else by the top bits in use."""
    values = _stored_values(layout)
    if layout.bits_stored <= 8:
        return _scaled(values, values.min(), values.max())
    seen = np.zeros(len(values), bool)
    for samples in examples:
        seen[samples] = True
    used = ValueRange.in_use(values[seen]) or ValueRange(int(values.min()), layout.bits_stored)
    width, slope = attributes.number("WindowWidth"), attributes.number("RescaleSlope", 1)
    # A window over all 16 bits is a converter's default, and leaves 14 bits nearly black.
    if (
        layout.samples == 1
        and attributes.numbers("WindowCenter")
        and 1 < width <= abs(slope) * _MAX_WINDOW * 2**used.bits
    ):
        low = attributes.number("WindowCenter") - width / 2 - attributes.number("RescaleIntercept")
        return _scaled(values * slope, low, low + width - 1)
    return used.to_pixels(values)


def _scaled(values: NDArray[Any], low: float, high: float) -> Pixels:
    return cast(Pixels, np.rint(np.clip((values - low) / (high - low), 0, 1) * 255).astype(np.uint8))
