"""How well two outlines agree."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from pipeline.arrays import Mask

Outline = Sequence[tuple[int, int]]


def filled(outlines: Iterable[Outline], rows: int, columns: int) -> Mask:
    canvas = np.zeros((rows, columns), np.uint8)
    for outline in outlines:
        cv2.fillPoly(canvas, [np.array(outline, np.int32)], (1,))
    return canvas.view(np.bool_)


def dice(first: Mask, second: Mask) -> float:
    """One where both are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else 1.0
