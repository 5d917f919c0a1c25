"""Reduces deep samples to 8 bits. Converters often store 10, 12 or 14 bits and declare 16."""

from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Pixels

Values = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class ValueRange:
    """The 2 ** `bits` values from `low` up."""

    low: int
    bits: int

    @classmethod
    def in_use(cls, values: Values) -> Self | None:
        """Find the fewest bits, from 8, that hold the values; None if there are too few to tell.

        Whole bits, so that a dark scan stays dark. The two extreme values may be padding or an overlay.
        """
        distinct = np.unique(values)
        if len(distinct) < 4:
            return None
        low, high = int(distinct[1]), int(distinct[-2])
        if low < 0 <= high:
            bits = max(8, max(~low, high).bit_length() + 1)
            return cls(-(1 << bits - 1), bits)
        bits = max(8, (low ^ high).bit_length())
        return cls(low >> bits << bits, bits)

    def to_pixels(self, values: Values) -> Pixels:
        shifted = (values.astype(np.int32) - self.low) >> (self.bits - 8)
        return cast(Pixels, shifted.clip(0, 255).astype(np.uint8))
