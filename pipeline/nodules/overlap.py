"""How well two outlines agree."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from pipeline.core.arrays import Mask
from pipeline.views.box import Box

Outline = Sequence[tuple[int, int]]

LOCATED_IOU = 0.3
"""The box IoU from which an outline counts as locating the nodule in a reader's box."""


def fill_outlines(outlines: Iterable[Outline], rows: int, columns: int) -> Mask:
    """Rasterise polygons into one mask."""
    canvas = np.zeros((rows, columns), np.uint8)
    for outline in outlines:
        cv2.fillPoly(canvas, [np.array(outline, np.int32)], (1,))
    return canvas.view(np.bool_)


def dice(first: Mask, second: Mask) -> float:
    """Return the Dice coefficient, which is 1 if both masks are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else 1.0


def box_iou(first: Mask, second: Mask) -> float:
    """Return the intersection over the union of two masks' bounding boxes."""
    return Box.of_mask(first).iou(Box.of_mask(second))
