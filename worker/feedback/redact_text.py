"""Redacts whole lines of burned-in text. Inference keeps possible echoes, so it can leave a letter or two."""

from collections.abc import Iterator

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.views.box import Box
from pipeline.views.marks import paint_over
from pipeline.views.view import View

MIN_LETTER_PIXELS, ROWS_PER_LETTER = 7, 60
"""A letter's minimum height, in pixels and relative to the view. The dots of a measuring line are smaller."""
WORD_GAP, MIN_LINE_LENGTH = 4, 3
"""Both are in letter heights."""
MIN_INK = 0.3


def redact_text(view: View) -> Pixels:
    """Return the view's pixels with each line of text painted over."""
    lines, (rows, columns) = np.zeros_like(view.marks), view.marks.shape
    for line in _lines(view.marks):
        reach = 2 * line.height
        ends = line.grown(2)._replace(left=line.left - reach, right=line.right + reach)
        lines[(ends & Box(0, 0, columns, rows)).slices] = True
    return paint_over(view.pixels, lines)


def _lines(marks: Mask) -> Iterator[Box]:
    min_height = max(MIN_LETTER_PIXELS, len(marks) // ROWS_PER_LETTER)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marks.view(np.uint8))
    letters = marks & (stats[:, cv2.CC_STAT_HEIGHT] >= min_height).take(labels.astype(np.intp))
    joined = cv2.morphologyEx(
        letters.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, WORD_GAP * min_height), np.uint8)
    )
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(joined)[2][1:].tolist():
        line = Box(left, top, left + width, top + height)
        if width >= MIN_LINE_LENGTH * height and letters[line.slices].mean() >= MIN_INK:
            yield line
