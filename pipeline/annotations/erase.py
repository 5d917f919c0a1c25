"""Erases lines of text from a view, so that what they say cannot reach the networks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import cv2
import numpy as np

from pipeline.views.box import Box
from pipeline.views.view import View

MARGIN = 2
JPEG_BLOCK = 8
"""JPEG spreads a character over each block that it touches, so whole blocks are erased."""
GRID = 2 * JPEG_BLOCK
"""The ends of an erased line are rounded to this, so that other characters erase the same pixels."""


def erase_lines(view: View, lines: Sequence[Box]) -> View:
    """Return the view with each line filled from the rows above and below it. `lines` are in the frame."""
    boxes = [_on_grid(line.grown(MARGIN)) & view.box for line in lines if (line & view.box).area]
    if not boxes:
        return view
    boxes = [box.shifted(-view.left, -view.top) for box in boxes]
    pixels, erased = view.pixels.copy(), np.zeros_like(view.marks)
    for box in boxes:
        erased[box.slices] = True
    for box in _paragraphs(boxes):
        if edges := [row for row in (box.top - 1, box.bottom) if 0 <= row < len(pixels)]:
            fill = cv2.resize(pixels[edges, box.left : box.right], (box.width, box.height))
            np.copyto(pixels[box.slices], fill, where=erased[box.slices])
    return replace(view, pixels=pixels, marks=view.marks | erased)


def _on_grid(box: Box) -> Box:
    return Box(
        box.left // GRID * GRID,
        box.top // JPEG_BLOCK * JPEG_BLOCK,
        math.ceil(box.right / GRID) * GRID,
        math.ceil(box.bottom / JPEG_BLOCK) * JPEG_BLOCK,
    )


def _paragraphs(lines: Iterable[Box]) -> list[Box]:
    """Join the lines that touch, or one would be filled from the other's characters."""
    joined: list[Box] = []
    for line in lines:
        touching = [box for box in joined if (box.grown(1) & line).area]
        joined = [box for box in joined if box not in touching] + [reduce(or_, touching, line)]
    return joined
