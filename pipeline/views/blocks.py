"""Sums and means over whole blocks of pixels. OpenCV's own are quick only for blocks of two by two."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Pixels
from pipeline.core.compiled import compiled


def block_means(pixels: Pixels, down: int, across: int) -> Pixels:
    """Downsample by averaging. Gives what `cv2.INTER_AREA` gives for the whole blocks."""
    if down == across == 1:
        return pixels
    if down == across == 2:
        rows, columns = len(pixels) // 2, pixels.shape[1] // 2
        whole = pixels[: 2 * rows, : 2 * columns]
        return cast(Pixels, cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))
    return cast(Pixels, cv2.convertScaleAbs(block_sums(pixels, down, across), alpha=1 / (down * across)))


def block_sums(pixels: Pixels, down: int, across: int) -> NDArray[np.int32]:
    """Sum each block. Rows and columns past the last whole block are left out."""
    sums = np.zeros((pixels.shape[0] // down, pixels.shape[1] // across), np.int32)
    _add_blocks(np.ascontiguousarray(pixels), down, across, np.empty(pixels.shape[1], np.int32), sums)
    return sums


@compiled
def _add_blocks(
    pixels: Pixels, down: int, across: int, band: NDArray[np.int32], sums: NDArray[np.int32]
) -> None:
    for row in range(len(sums)):
        band[:] = 0
        for y in range(row * down, (row + 1) * down):
            line = pixels[y]
            for x in range(len(band)):
                band[x] += line[x]
        totals = sums[row]
        for within in range(across):
            for column in range(len(totals)):
                totals[column] += band[np.uint32(column * across + within)]
