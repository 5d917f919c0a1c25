"""Draws text and calipers on an RGB frame."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import cv2
import numpy as np

from pipeline.core.annotations import Point
from pipeline.core.arrays import Pixels
from pipeline.phantoms.screen import Colour

LINE_SPACING = 1.3
Font: TypeAlias = Callable[[str, int], Pixels]
"""Renders a line at a size in pixels. The result is its opacity, `LINE_SPACING` sizes high."""


@lru_cache(maxsize=256)
def built_in_font(text: str, size: int) -> Pixels:
    """Render a line in the font that is built into OpenCV."""
    line = np.zeros((round(LINE_SPACING * size), size * (len(text) + 1)), np.uint8)
    (end, _), _ = cv2.putText(line, text, (0, size), (255,), cv2.FontFace("sans"), size, weight=500)
    return line[:, : end + 1]


class Canvas:
    def __init__(self, rows: int, columns: int, font: Font) -> None:
        self.pixels: Pixels = np.zeros((rows, columns, 3), np.uint8)
        self._font = font

    def width_of(self, text: str, size: int) -> int:
        return int(self._font(text, size).shape[1])

    def text(self, text: str, left: int, top: int, size: int, colour: Colour) -> None:
        self._blend(self._font(text, size), left, top, colour)

    def fill(self, left: int, top: int, width: int, height: int, colour: Colour) -> None:
        cv2.rectangle(self.pixels, (left, top), (left + width - 1, top + height - 1), colour, cv2.FILLED)

    def caliper(self, symbol: str, centre: Point, arm: int, stroke: int, colour: Colour) -> None:
        """Draw one of the symbols of `ResultForm`."""
        y, x = np.ogrid[-arm : arm + stroke, -arm : arm + stroke]
        if symbol in "+o":
            shape = ((x >= 0) & (x < stroke)) | ((y >= 0) & (y < stroke))
        else:
            shape = (2 * abs(x - y) <= stroke) | (2 * abs(x + y - stroke + 1) <= stroke)
        if symbol in "o*":
            shape &= np.maximum(abs(2 * x - stroke + 1), abs(2 * y - stroke + 1)) > 0.6 * arm
        self._blend(shape.view(np.uint8) * np.uint8(255), centre[0] - arm, centre[1] - arm, colour)

    def dotted_line(self, start: Point, end: Point, stroke: int, colour: Colour) -> None:
        dots = int(np.linalg.norm(np.subtract(end, start)) / (7 * stroke)) + 2
        for x, y in np.rint(np.linspace(start, end, dots)).astype(int).tolist()[1:-1]:
            self.fill(x, y, stroke, stroke, colour)

    def _blend(self, opacity: Pixels, left: int, top: int, colour: Colour) -> None:
        opacity = opacity[max(-top, 0) :, max(-left, 0) :]
        window = self.pixels[max(top, 0) :, max(left, 0) :][: len(opacity), : opacity.shape[1]]
        alpha = opacity[: len(window), : window.shape[1], np.newaxis] / np.float32(255)
        window[:] = np.rint(window * (1 - alpha) + alpha * colour)
