"""Calipers, text and arrows inside a pane: found, and painted over."""

from collections.abc import Iterator
from itertools import combinations

import cv2
import numpy as np

from pipeline.arrays import Mask, Pixels
from pipeline.views.box import Box
from pipeline.views.strokes import CONTRAST, DIMMEST_INK, find_strokes, points, ridges, spikes, stroke_width

SQUARE = np.ones((3, 3), np.uint8)
MOST_CALIPERS = 16
INPAINT_RADIUS = 2
GROUP_CELL = 8


def find_marks(pixels: Pixels, coloured: Mask | None = None) -> Mask:
    strokes = find_strokes(pixels)
    if coloured is not None:
        strokes |= coloured
    if not strokes.any():
        return strokes
    width = stroke_width(pixels)
    marks = strokes.copy()
    centres = []
    for box in _groups(strokes, 3 * width):
        glyphs = _glyphs(pixels[box.slices], strokes[box.slices], width)
        marks[box.slices] |= glyphs
        centres += [(box.left + x, box.top + y) for x, y in _crosses(glyphs, width)]
    if centres:
        marks |= _dots(pixels, centres[:MOST_CALIPERS], width)
    # One pixel more takes in anti-aliasing, drop shadows and the worst of JPEG's ringing.
    return cv2.dilate(marks.view(np.uint8), SQUARE) > 0


def paint_over(pixels: Pixels, marks: Mask) -> Pixels:
    """Telea's fast-marching inpainting, a group of marks at a time: its cost follows the area it is given."""
    painted = pixels.copy()
    for box in _groups(marks, INPAINT_RADIUS + 1):
        window = box.slices
        painted[window] = cv2.inpaint(
            pixels[window], marks[window].view(np.uint8), INPAINT_RADIUS, cv2.INPAINT_TELEA
        )
    return painted


def _groups(mask: Mask, margin: int) -> Iterator[Box]:
    """Boxes round the mask's clusters, with at least the margin to spare."""
    rows, columns = points(mask)
    if not rows.size:
        return
    cells = np.zeros([side // GROUP_CELL + 1 for side in mask.shape], np.uint8)
    cells[rows // GROUP_CELL, columns // GROUP_CELL] = 1
    whole = Box(0, 0, mask.shape[1], mask.shape[0])
    for x, y, width, height, _ in cv2.connectedComponentsWithStats(cells)[2][1:].tolist():
        yield Box(x, y, x + width, y + height).scaled(GROUP_CELL).grown(margin) & whole


def _glyphs(pixels: Pixels, strokes: Mask, width: int) -> Mask:
    """The rest of the shapes that the strokes belong to, and the round letters and digits next to them."""
    ink = np.percentile(pixels[strokes], 75)
    relief = ridges(pixels, width, width)
    ground = pixels - relief
    inked = (relief >= np.maximum(0.55 * (ink - ground), 15)).view(np.uint8)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(inked)
    upright = (ridges(pixels, 1, width) >= CONTRAST) & (pixels >= 0.85 * ink)
    tall = stats[:, cv2.CC_STAT_HEIGHT] > width
    hollow = stats[:, cv2.CC_STAT_AREA] < 0.65 * stats[:, cv2.CC_STAT_WIDTH] * stats[:, cv2.CC_STAT_HEIGHT]
    lettered = np.bincount(labels[upright], minlength=count) >= np.maximum(
        width, 0.3 * stats[:, cv2.CC_STAT_AREA]
    )
    letters = (tall & hollow & lettered)[labels]
    # An interface that touches a caliper is cut off at the length of an arm.
    reach = cv2.dilate(strokes.view(np.uint8), np.ones((width + 2, 2 * width + 5), np.uint8)) > 0
    close = cv2.dilate(strokes.view(np.uint8), np.ones((5, 7), np.uint8)) > 0
    joined = (np.bincount(labels[close], minlength=count) > 0)[labels]
    return np.asarray((labels > 0) & (letters | (joined & reach)))


def _crosses(glyphs: Mask, width: int) -> list[tuple[int, int]]:
    """The centres of the + and x shapes."""
    side = 2 * width - 1
    plus = cv2.getStructuringElement(cv2.MORPH_CROSS, (side, side)).astype(np.float32)
    times = np.maximum(np.eye(side, dtype=np.float32), np.eye(side, dtype=np.float32)[::-1])
    shape = glyphs.astype(np.float32)
    fits = [
        cv2.filter2D(
            shape, -1, arms / arms.sum() - (1 - arms) / (1 - arms).sum(), borderType=cv2.BORDER_CONSTANT
        )
        for arms in (plus, times)
    ]
    fit = np.maximum(*fits)
    peaks = (fit >= 0.45) & (fit == cv2.dilate(fit, np.ones((side, side), np.uint8)))
    centres = cv2.connectedComponentsWithStats(peaks.view(np.uint8))[3][1:]
    return [(round(x), round(y)) for x, y in centres]


def _dots(pixels: Pixels, centres: list[tuple[int, int]], width: int) -> Mask:
    """The dotted lines between calipers, and the lone pixels of a traced outline."""
    dots = (spikes(pixels) >= CONTRAST) & (pixels >= DIMMEST_INK)
    relief = ridges(pixels, width - 2, width - 2)
    for start, end in combinations(np.array(centres), 2):
        rows, columns = _dotted_line(relief, start, end, width)
        dots[rows, columns] = True
    return dots


def _dotted_line(
    relief: Pixels, start: np.ndarray, end: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    length = float(np.hypot(*(end - start)))
    if length < 4 * width:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    along = (end - start) / length
    line = start + np.arange(width, length - width)[:, None] * along
    lanes = np.rint(line + np.arange(-4, 5)[:, None, None] * along[::-1] * (1, -1)).astype(np.intp)
    rows, columns = lanes[..., 1].clip(0, relief.shape[0] - 1), lanes[..., 0].clip(0, relief.shape[1] - 1)
    samples = relief[rows, columns]
    # Dots flicker along the line, and not beside it; an interface that the line follows does neither.
    flicker = [
        np.abs(np.diff(samples[lane : lane + 3].max(axis=0).astype(np.int16))).mean() for lane in (0, 3, 6)
    ]
    drawn = flicker[1] > max(6, 1.8 * (flicker[0] + flicker[2]) / 2)
    on_dots = drawn & (samples[3:6] >= 20)
    return rows[3:6][on_dots], columns[3:6][on_dots]
