"""Erases lines of text from a view, so that what they say cannot reach the networks."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2

from pipeline.views.box import Box
from pipeline.views.view import View

MARGIN = 4
GRID = 16
"""The ends of an erased line are rounded to this, so that other characters erase the same pixels."""


def erase_lines(view: View, lines: Sequence[Box]) -> View:
    """Return the view with each line filled from the rows above and below it. `lines` are in the frame."""
    rows, columns = view.pixels.shape
    boxes = [line.shifted(-view.left, -view.top).grown(MARGIN) for line in lines if (line & view.box).area]
    if not boxes:
        return view
    pixels, marks = view.pixels.copy(), view.marks.copy()
    for box in boxes:
        rounded = box._replace(left=box.left // GRID * GRID, right=math.ceil(box.right / GRID) * GRID)
        left, top, right, bottom = erased = rounded & Box(0, 0, columns, rows)
        marks[erased.slices] = True
        edges = [row for row in (top - 1, bottom) if 0 <= row < rows]
        if edges:
            pixels[erased.slices] = cv2.resize(pixels[edges, left:right], (erased.width, erased.height))
    return replace(view, pixels=pixels, marks=marks)
