"""Statistics of 8-bit pixels from their histogram, which is far cheaper than sorting them."""

from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Mask, Pixels

Doubles: TypeAlias = NDArray[np.float64]

GREYS = np.arange(256.0)
EPSILON = float(np.spacing(1))


def histogram(pixels: Pixels, where: Mask) -> Doubles:
    """Count the pixels in the mask by grey level."""
    return cv2.calcHist([pixels], [0], where.view(np.uint8), [256], [0, 256]).ravel().astype(np.float64)


def quantiles(counts: Doubles, shares: Sequence[float]) -> list[float]:
    """What `numpy.quantile` gives for the pixels that were counted."""
    below = counts.cumsum()
    ranks = [share * (float(below[-1]) - 1) for share in shares]
    greys = below.searchsorted([int(rank) + step for rank in ranks for step in (0, 1)], "right").tolist()
    return [
        low + (high - low) * (rank % 1)
        for rank, low, high in zip(ranks, greys[::2], greys[1::2], strict=True)
    ]


def median(counts: Doubles) -> float:
    return quantiles(counts, [0.5])[0]


def entropy(shares: Doubles) -> Doubles:
    """Return the entropy in bits, along the last axis."""
    bits: Doubles = -np.vecdot(shares, np.log2(shares + EPSILON))
    return bits
