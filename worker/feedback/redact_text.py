"""Redacts whole lines of burned-in text. Inference keeps possible echoes, so it can leave a letter or two."""

from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np

from pipeline.annotations.text_lines import find_text_lines
from pipeline.core.arrays import Pixels
from pipeline.views.box import Box
from pipeline.views.marks import paint_over
from pipeline.views.view import View

MIN_LETTER_PIXELS, ROWS_PER_LETTER = 7, 60
"""A letter's minimum height, in pixels and relative to the view. The dots of a measuring line are smaller."""
WORD_GAP, MIN_LINE_LENGTH = 4, 3
"""Both are in letter heights."""
MIN_INK = 0.3


def redact_text(frame: Pixels, view: View) -> Pixels:
    """Return the pixels of a frame's view, with each line of text painted over.

    The line finder needs contrast and gives up on a crowded screen, so rows of marks are removed as well.
    """
    grey = frame if frame.ndim == 2 else cast(Pixels, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY))
    found = [line.box for line in find_text_lines(grey, [view])]
    lines = np.zeros(grey.shape, np.bool_)
    for line in (*found, *_rows_of_marks(view)):
        # A longer line may have faint letters at its ends. A short one may be a caliper on a nodule's margin.
        reach = 2 * line.height if line.width >= MIN_LINE_LENGTH * line.height else 2
        ends = line.grown(2)._replace(left=line.left - reach, right=line.right + reach)
        lines[(ends & Box(0, 0, grey.shape[1], grey.shape[0])).slices] = True
    return paint_over(view.pixels, lines[view.box.slices].copy())


def _rows_of_marks(view: View) -> Iterator[Box]:
    """Yield the rows of letter-sized marks, in the frame's pixels."""
    marks = view.marks
    min_height = max(MIN_LETTER_PIXELS, len(marks) // ROWS_PER_LETTER)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marks.view(np.uint8))
    letters = marks & (stats[:, cv2.CC_STAT_HEIGHT] >= min_height).take(labels.astype(np.intp))
    joined = cv2.morphologyEx(
        letters.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, WORD_GAP * min_height), np.uint8)
    )
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(joined)[2][1:].tolist():
        line = Box(left, top, left + width, top + height)
        if width >= MIN_LINE_LENGTH * height and letters[line.slices].mean() >= MIN_INK:
            x, y = view.box.left + left, view.box.top + top
            yield Box(x, y, x + width, y + height)
