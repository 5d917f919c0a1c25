"""Finds the lines of text on a screen. A neural text detector would take a second; this takes 1 to 3 ms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.core.compiled import compiled
from pipeline.views.box import Box
from pipeline.views.view import View

MIN_CONTRAST = 60
"""Grey levels by which a stroke stands out from what is behind it."""
CERTAIN_CONTRAST = 170
"""Round digits have no straight stroke, and so may be missing from a view's marks."""
MIN_HEIGHT, MAX_HEIGHT = 6, 60
MAX_GLYPH_WIDTH = 12 * MAX_HEIGHT
"""Small or blurred letters run together."""
MAX_GAP = 1.45
"""Between the words of a line, in the height of its letters. A monospaced font's space is this wide."""
MAX_GLYPHS = 4_000
"""A screen with more is noise or a page of text."""
MIN_LETTERED_SHARE = 0.12
MIN_LOWER_CASE_SHARE = 0.4
"""Lower-case letters leave the top third of their line almost empty."""
MIN_MARKED_SHARE = 0.35
"""The share of a line on tissue that must be certainly graphics, since speckle has bright ridges too."""


@dataclass(frozen=True)
class TextLine:
    box: Box
    """In the frame."""
    pixels: Pixels
    """The line alone, light on black, with a margin."""


def find_text_lines(grey: Pixels, views: Sequence[View]) -> list[TextLine]:
    """Return the lines of light text in a frame, inside and outside its views, from top to bottom."""
    stroke = max(7, round(len(grey) / 110)) | 1
    relief = cast(Pixels, cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((stroke, stroke), np.uint8)))
    ink = relief >= MIN_CONTRAST
    marked = ink.copy()
    for view in views:
        window = view.box.slices
        marked[window] &= view.marks | (relief[window] >= CERTAIN_CONTRAST)
        ink[window] = _ink_on_tissue(grey[window], relief[window], marked[window])

    lines = []
    for box in _line_boxes(ink):
        inked = ink[box.slices]
        is_marked = np.count_nonzero(marked[box.slices]) >= MIN_MARKED_SHARE * np.count_nonzero(inked)
        if is_marked and _has_letters(inked):
            lines.append(TextLine(box, _cut_out(grey, relief, ink, box)))
    return sorted(lines, key=lambda line: (line.box.top, line.box.left))


def _ink_on_tissue(grey: Pixels, relief: Pixels, marked: Mask) -> Mask:
    """Add to the marks the letters that they missed: ridges in the same rows that are about as bright."""
    ink = marked.copy()
    rows = np.flatnonzero(marked.any(axis=1))
    for band in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if rows.size else []:
        window = slice(max(band[0] - 2, 0), band[-1] + 3)
        levels = np.sort(grey[window][marked[window]])
        level = int(levels[len(levels) * 4 // 5])
        bright, ridge = grey[window], relief[window]
        ink[window] = marked[window] & (bright >= int(0.6 * level))
        ink[window] |= (ridge >= MIN_CONTRAST) & (bright >= int(0.8 * level))
        ink[window] |= (ridge >= MIN_CONTRAST // 2) & (bright >= int(0.93 * level))  # On bright tissue.
    return ink


def _has_letters(ink: Mask) -> bool:
    """Letters fill the height of their line all along it. Calipers with a dotted line and ticks do not."""
    third = len(ink) // 3
    top, middle, bottom = (part.any(axis=0).mean() for part in np.split(ink, [third, len(ink) - third]))
    is_lettered = min(top, bottom) >= MIN_LETTERED_SHARE or min(middle, bottom) >= MIN_LOWER_CASE_SHARE
    return bool(is_lettered and max(top, bottom) * ink.shape[1] >= 0.55 * len(ink))


def _line_boxes(ink: Mask) -> list[Box]:
    outlines, _ = cv2.findContours(ink.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    if not 0 < len(outlines) <= MAX_GLYPHS:
        return []
    glyphs = np.array([cv2.boundingRect(outline) for outline in outlines])
    glyphs = glyphs[(glyphs[:, 3] <= MAX_HEIGHT) & (glyphs[:, 2] <= MAX_GLYPH_WIDTH)]
    glyphs[:, 2:] += glyphs[:, :2]
    glyphs = glyphs[np.lexsort((-glyphs[:, 3], glyphs[:, 0]))]
    boxes = [Box(*corners) for corners in _join_glyphs(glyphs, MAX_GAP, MIN_HEIGHT).tolist()]
    return [box for box in boxes if box.height >= MIN_HEIGHT and _has_several_glyphs(ink[box.slices])]


def _has_several_glyphs(ink: Mask) -> bool:
    """A single glyph is an orientation mark, a caliper or a tick. Two narrow ones may be a side, as in LT."""
    rows, columns = ink.shape
    if not 0.7 * rows <= columns < 1.3 * rows:
        return bool(columns > rows)
    return int(cv2.connectedComponents(ink.astype(np.uint8))[0]) > 2  # The background is one.


@compiled
def _join_glyphs(glyphs: np.ndarray, max_gap: float, min_height: int) -> np.ndarray:
    """Join glyph boxes, sorted from left to right, into line boxes."""
    lines = np.empty_like(glyphs)
    count = 0
    for left, top, right, bottom in glyphs:
        height, best, best_overlap = bottom - top, -1, 0.0
        for index in range(count):
            line = lines[index]
            line_height = line[3] - line[1]
            lower, taller = min(height, line_height), max(height, line_height)
            overlap = (min(bottom, line[3]) - max(top, line[1])) / lower
            if height < min_height and line_height >= min_height:
                # A full stop or a hyphen joins a line, but cannot make it taller or bridge a wide gap.
                fits = overlap >= 0.3 and left - line[2] <= 0.9 * taller
            elif line_height < min_height:
                fits = overlap >= 0.3 and left - line[2] <= 0.5 * taller
            else:
                inside = right <= line[2] + 1  # An accent, or a part of a Chinese character.
                similar = inside or taller <= 2.2 * lower
                fits = overlap >= 0.6 and similar and left - line[2] <= max_gap * taller
            if fits and overlap > best_overlap:
                best, best_overlap = index, overlap
        if best < 0:
            lines[count] = left, top, right, bottom
            count += 1
        else:
            line = lines[best]
            line[2] = max(line[2], right)
            if height >= min_height or line[3] - line[1] < min_height or bottom - line[3] <= 1:
                line[1], line[3] = min(line[1], top), max(line[3], bottom)
    return lines[:count]


def _cut_out(grey: Pixels, relief: Pixels, ink: Mask, box: Box) -> Pixels:
    """Cut a line out at full contrast, without the tissue behind it or the lines next to it."""
    window = (box.grown(1) & Box(0, 0, grey.shape[1], grey.shape[0])).slices
    near_ink = cv2.dilate(ink[window].view(np.uint8), np.ones((3, 3), np.uint8))
    # How far each pixel has gone from its background to the ink's level is the same on any tissue.
    levels = np.sort(grey[window][ink[window]])
    background = cv2.subtract(grey[window], relief[window])
    headroom = np.maximum(float(levels[len(levels) * 9 // 10]) - background, MIN_CONTRAST // 2)
    line = cv2.convertScaleAbs(relief[window] * near_ink / headroom, alpha=255)
    down, across = max(round(box.height * 0.2) - 1, 0), round(box.height * 0.25)
    return cast(Pixels, cv2.copyMakeBorder(line, down, down, across, across, cv2.BORDER_CONSTANT, value=(0,)))
