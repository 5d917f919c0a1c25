"""Wipes whole lines of text. The chain spares what might be an echo, and so can leave a letter or two."""

from collections.abc import Iterator

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.views.box import Box
from pipeline.views.marks import paint_over
from pipeline.views.view import View

SMALLEST_LETTER, ROWS_PER_LETTER = 7, 60
"""In pixels, and as a share of the view. The dots of a measuring line are smaller."""
WORD_GAP, SHORTEST_LINE = 4, 3
"""In letters' heights."""
MIN_INK = 0.3


def without_lettering(view: View) -> Pixels:
    lines, (rows, columns) = np.zeros_like(view.marks), view.marks.shape
    for line in _lines(view.marks):
        reach = 2 * line.height
        ends = line.grown(2)._replace(left=line.left - reach, right=line.right + reach)
        lines[(ends & Box(0, 0, columns, rows)).slices] = True
    return paint_over(view.pixels, lines)


def _lines(marks: Mask) -> Iterator[Box]:
    least = max(SMALLEST_LETTER, len(marks) // ROWS_PER_LETTER)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marks.view(np.uint8))
    letters = marks & (stats[:, cv2.CC_STAT_HEIGHT] >= least).take(labels.astype(np.intp))
    joined = cv2.morphologyEx(
        letters.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, WORD_GAP * least), np.uint8)
    )
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(joined)[2][1:].tolist():
        line = Box(left, top, left + width, top + height)
        if width >= SHORTEST_LINE * height and letters[line.slices].mean() >= MIN_INK:
            yield line
