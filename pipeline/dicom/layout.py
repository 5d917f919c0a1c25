"""How an image's samples are arranged: the Image Pixel module, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import limits
from pipeline.dicom.attributes import Attributes

Samples: TypeAlias = NDArray[np.unsignedinteger[Any]]
"""A frame as it is stored: rows by columns, and by three if it has three samples a pixel."""

_SAMPLES_OF = {
    **dict.fromkeys(("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR"), 1),
    **dict.fromkeys(("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_RCT", "YBR_ICT"), 3),
    **dict.fromkeys(("YBR_PARTIAL_422", "YBR_PARTIAL_420"), 3),
}


@dataclass(frozen=True)
class DecodedFrame:
    """A frame's samples, before the conversion to 8-bit grey or RGB."""

    samples: Samples
    is_rgb: bool = False
    """The codec has converted the colours, whatever the header calls them."""


class FrameReader(Protocol):
    """Decodes the frames of one file."""

    count: int
    """The frames that the file holds, whatever its header says."""
    suspect: Sequence[int]
    """Those of them that look damaged before they are decoded."""

    def __call__(self, index: int) -> DecodedFrame: ...


@dataclass(frozen=True)
class PixelLayout:
    """The attributes of the Image Pixel module."""

    rows: int
    columns: int
    frames: int
    samples: int
    photometric: str
    planar: bool
    bits_allocated: int
    bits_stored: int
    signed: bool

    @classmethod
    def of(cls, attributes: Attributes) -> Self:
        bits_allocated = attributes.integer("BitsAllocated")
        layout = cls(
            rows=attributes.integer("Rows"),
            columns=attributes.integer("Columns"),
            frames=max(attributes.integer("NumberOfFrames"), 1),
            samples=attributes.integer("SamplesPerPixel", 1),
            photometric=attributes.code("PhotometricInterpretation").upper(),
            planar=attributes.integer("PlanarConfiguration") == 1,
            bits_allocated=bits_allocated,
            bits_stored=attributes.integer("BitsStored", bits_allocated),
            signed=attributes.integer("PixelRepresentation") == 1,
        )
        layout._check()
        return layout

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows, self.columns) if self.samples == 1 else (self.rows, self.columns, self.samples)

    @property
    def sample_bytes(self) -> int:
        return self.bits_allocated // 8

    @property
    def frame_bytes(self) -> int:
        return self.rows * self.columns * self.samples * self.sample_bytes

    def _check(self) -> None:
        if min(self.rows, self.columns) < 1 or not 1 <= self.bits_stored <= self.bits_allocated:
            raise RefusalError(Reason.CORRUPT, "the header gives no usable size or bit depth")
        limits.check_picture(self.rows, self.columns, self.frames)
        if self.bits_allocated not in (8, 16):
            raise RefusalError(Reason.UNSUPPORTED_ENCODING, "its samples have neither 8 nor 16 bits")
        if self.photometric not in _SAMPLES_OF:
            raise RefusalError(
                Reason.UNSUPPORTED_ENCODING, "its colour model is not grey, palette, RGB or YBR"
            )
        if self.samples != _SAMPLES_OF[self.photometric]:
            raise RefusalError(Reason.CORRUPT, f"{self.photometric} does not match its samples per pixel")
