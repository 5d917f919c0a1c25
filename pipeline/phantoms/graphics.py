"""What a scanner draws on its screen besides tissue."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.dicom.header import Region
from pipeline.phantoms.screen import Colour, ScreenStyle

LABEL = "SYNTHETIC - NOT A PATIENT"
_TEXT: Colour = (225, 225, 225)
_SETTINGS = ("L12-5", "12 MHz", "31 fps", "DR 65", "G 80")
_TICK_MM = 5


def chord_ends(mask: Mask) -> list[list[np.ndarray]]:
    """Return x, y of a mask's left and right extremes, and then of its top and bottom ones."""
    rows, columns = np.nonzero(mask)
    return [
        [np.array([columns[at].mean(), rows[at].mean()]) for at in (axis == axis.min(), axis == axis.max())]
        for axis in (columns, rows)
    ]


class ScreenGraphics:
    """Draws on an RGB frame, and keeps the mask of what it drew."""

    def __init__(self, pixels: Pixels, screen: ScreenStyle) -> None:
        self._pixels = pixels
        self._screen = screen
        self._stroke = max(1, round(screen.unit))
        self._drawn = np.zeros(pixels.shape[:2], np.uint8)

    @property
    def marks(self) -> Mask:
        return self._drawn > 0

    def surround(self, panes: Sequence[Region]) -> None:
        """Draw the banner, captions, settings, ruler and grey bar."""
        screen = self._screen
        self._text(screen.banner, self._px(10), self._px(18))
        self._text(LABEL, self._px(10), self._px(38))
        self._text(screen.caption, panes[0].left, max(pane.bottom for pane in panes) + self._px(28))
        for line, setting in enumerate(_SETTINGS):
            self._text(setting, screen.columns - self._px(46), panes[0].top + self._px(28 + 16 * line), 0.33)
        for pane in panes:
            self._text(screen.annotation, pane.left + self._px(12), pane.bottom - self._px(14))
        if screen.ruler:
            self._ruler(panes[0])
        if screen.grey_bar:
            self._grey_bar(panes[0].top + self._px(40))

    def calipers(self, nodule: Mask, colour: Colour) -> None:
        """Draw crosses at the ends of the nodule's width and height."""
        for ends in chord_ends(nodule):
            arm = self._px(5)
            for x, y in np.rint(ends).astype(int).tolist():
                self._box(x - arm, y, 2 * arm + self._stroke, self._stroke, colour)
                self._box(x, y - arm, self._stroke, 2 * arm + self._stroke, colour)
            if self._screen.dotted_line:
                dots = int(np.linalg.norm(ends[1] - ends[0]) / self._px(7)) + 2
                for x, y in np.rint(np.linspace(ends[0], ends[1], dots)).astype(int).tolist():
                    self._box(x, y, self._stroke, self._stroke, colour)

    def doppler(self, box: Region, seed: int) -> None:
        """Draw a colour box with patches of flow towards the probe and away from it."""
        width, height = box.right - box.left, box.bottom - box.top
        knots = np.random.default_rng([seed, 10]).standard_normal((12, 12), np.float32)
        velocity = cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)
        speed = np.clip(np.abs(velocity) - 1.3, 0, 1)
        warm = np.dstack([170 + 85 * speed, 200 * speed, np.zeros_like(speed)])
        flow = np.where(velocity[..., np.newaxis] > 0, warm, warm[..., ::-1])
        window = np.s_[box.top : box.bottom, box.left : box.right]
        self._pixels[window][speed > 0] = flow[speed > 0]
        self._drawn[window][speed > 0] = 255
        corners = (box.left, box.top), (box.right - 1, box.bottom - 1)
        cv2.rectangle(self._pixels, *corners, (90, 220, 90), self._stroke)
        cv2.rectangle(self._drawn, *corners, 255, self._stroke)

    def _ruler(self, pane: Region) -> None:
        """Long, numbered ticks at each centimetre of depth, and short ones between."""
        if pane.mm_per_pixel is None:
            return
        step = _TICK_MM / pane.mm_per_pixel[1]
        for tick in range(int((pane.bottom - pane.top + 0.5) / step) + 1):
            y = pane.top + round(tick * step)
            length = self._px(4 if tick % 2 else 8)
            self._box(pane.left - self._px(5) - length, y, length, self._px(2), _TEXT)
            if tick % 2 == 0:
                self._text(str(tick // 2), pane.left - self._px(26), y + self._px(5), 0.38)

    def _grey_bar(self, top: int) -> None:
        height = self._px(130)
        window = np.s_[top : top + height, self._px(12) : self._px(24)]
        self._pixels[window] = np.linspace(255, 0, height)[:, np.newaxis, np.newaxis]
        self._drawn[window] = 255

    def _box(self, left: int, top: int, width: int, height: int, colour: Colour) -> None:
        window = np.s_[max(top, 0) : top + height, max(left, 0) : left + width]
        self._pixels[window] = colour
        self._drawn[window] = 255

    def _text(self, text: str, x: int, y: int, size: float = 0.48) -> None:
        font, scale = cv2.FONT_HERSHEY_SIMPLEX, size * self._screen.unit
        cv2.putText(self._pixels, text, (x, y), font, scale, _TEXT, self._stroke, cv2.LINE_AA)
        cv2.putText(self._drawn, text, (x, y), font, scale, 255, self._stroke, cv2.LINE_AA)

    def _px(self, length: float) -> int:
        return max(1, round(length * self._screen.unit))
