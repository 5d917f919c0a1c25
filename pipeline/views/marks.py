"""Finds the calipers, text and arrows inside a pane, and inpaints them."""

from typing import cast

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.views.box import Box
from pipeline.views.dots import Point, find_crosses, find_dots
from pipeline.views.shapes import Components, points
from pipeline.views.strokes import CONTRAST, dilated, find_strokes, ridges, stroke_width

INPAINT_RADIUS = 2
GROUP_CELL = 8
FOCUS_CONTRAST = 35
LOW_RESOLUTION_SIDE = 300
"""In a smaller pane a millimetre is hardly five pixels."""


def find_marks(pixels: Pixels, coloured: Mask | None = None) -> Mask:
    """Return the mask of burned-in annotations.

    Whole marks are grown from the pixels that are certainly graphics. Echogenic foci next to them are kept.
    """
    strokes = find_strokes(pixels)
    certain = strokes if coloured is None else strokes | coloured
    if not certain.any():
        return certain
    width = stroke_width(pixels)
    marks = certain.copy()
    crosses: list[Point] = []
    for box in _groups(certain, 3 * width, join=True):
        glyphs = _glyphs(pixels[box.slices], certain[box.slices], width)
        marks[box.slices] |= glyphs
        crosses += [(box.left + x, box.top + y) for x, y in find_crosses(glyphs, width)]
    if crosses:
        marks |= find_dots(pixels, crosses, width)
    # One pixel more takes in anti-aliasing, drop shadows and the worst of JPEG's ringing.
    marks = dilated(marks, 3, 3)
    focus = width if max(pixels.shape) >= LOW_RESOLUTION_SIDE else 3
    for box in _groups(marks, 2 * width, join=True):
        window = box.slices
        marks[window] &= certain[window] | ~_foci(pixels[window], strokes[window], focus)
    return marks


def paint_over(pixels: Pixels, marks: Mask) -> Pixels:
    """Inpaint the marks by Telea's method, one group at a time: its cost follows the area it is given."""
    painted = pixels.copy()
    for box in _groups(marks, INPAINT_RADIUS + 1, join=False):
        window, holes = painted[box.slices], marks[box.slices]
        if min(holes.shape) > 1:
            window[:] = cv2.inpaint(window, holes.view(np.uint8), INPAINT_RADIUS, cv2.INPAINT_TELEA)
    return painted


def _groups(mask: Mask, margin: int, *, join: bool) -> list[Box]:
    """Boxes round the mask's clusters, with the margin to spare. `join` bridges the gaps between letters."""
    rows, columns = points(mask)
    if not rows.size:
        return []
    cells = np.zeros([side // GROUP_CELL + 1 for side in mask.shape], np.bool_)
    cells[in_cell := (rows // GROUP_CELL, columns // GROUP_CELL)] = True
    labels = cv2.connectedComponents((dilated(cells, 3, 3) if join else cells).view(np.uint8))[1]
    whole = Box(0, 0, mask.shape[1], mask.shape[0])
    return [box.grown(margin) & whole for box in Components.labelled((rows, columns), labels[in_cell]).boxes]


def _glyphs(pixels: Pixels, strokes: Mask, width: int) -> Mask:
    """The rest of the shapes that the strokes belong to, and the round letters and digits next to them."""
    levels = np.sort(pixels[strokes])
    ink = float(levels[3 * len(levels) // 4])
    relief = ridges(pixels, width, width)
    inked = (relief >= 15) & (
        relief >= cv2.convertScaleAbs(cv2.subtract(np.full_like(pixels, ink), pixels - relief), alpha=0.55)
    )
    shapes = Components.of(inked)
    widths, heights, areas = shapes.sizes
    upright = (ridges(pixels, 1, width) >= CONTRAST) & (pixels >= round(0.85 * ink))
    lettered = shapes.overlaps(upright) >= np.maximum(width, 0.3 * areas)
    letters = lettered & (heights > width) & (areas < 0.8 * widths * heights)
    joined = shapes.overlaps(dilated(strokes, 5, 7)) > 0
    # An interface that touches a caliper is cut off at the length of an arm.
    near = dilated(strokes, width + 2, 2 * width + 5) | (
        (pixels >= round(0.92 * ink)) & (relief >= 2 * CONTRAST)
    )
    inked[shapes.at] = letters[shapes.indices] | (joined[shapes.indices] & near[shapes.at])
    return np.asarray(inked)


def _foci(pixels: Pixels, ink: Mask, width: int) -> Mask:
    """Bright, compact echoes that are thicker than a stroke."""
    thick = cv2.morphologyEx(
        pixels, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    )
    bright = ridges(cast(Pixels, thick), 3 * width, 3 * width) >= FOCUS_CONTRAST
    if not bright.any():
        return bright
    shapes = Components.of(bright)
    widths, heights, areas = shapes.sizes
    compact = areas >= 0.5 * widths * heights
    # Where the blurred strokes of a letter meet there is a blob too, but with ink on its sides.
    labels = np.zeros(pixels.shape, np.float32)
    labels[shapes.at] = shapes.indices + 1
    beside_ink = cv2.dilate(labels, np.ones((5, 5), np.uint8))[ink].astype(np.intp)
    uninked = np.bincount(beside_ink, minlength=len(areas) + 1)[1:] < 0.2 * areas
    bright[shapes.at] = (compact & uninked)[shapes.indices]
    return np.asarray(bright & (pixels - thick < CONTRAST))
