"""Extracts the views of a cine loop, and finds its layout again only when the screen has changed."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from pipeline.core.arrays import Pixels
from pipeline.dicom.header import Header
from pipeline.views import triage
from pipeline.views.colour import Colours, luminance
from pipeline.views.extract import views_in, without_marks
from pipeline.views.screen import Screen
from pipeline.views.view import View

MAX_RINGING = 24
"""Grey levels by which lossy compression may change a pixel beside a moving picture."""
MAX_CHANGED_SHARE = 0.005
"""Of the screen, above and below the panes. A clock, a frame counter and a cine bar change less."""
MAX_MEAN_CHANGE = 20
"""Grey levels, within a pane. More means another picture, or a probe that has lifted off."""
EDGE_CELLS = 3
MAX_MISSES = 4
"""After this many new layouts in a row, the screen is not steady, and comparing frames only costs time."""


class LoopViews:
    """Gives what `views_of` gives, for the frames of one image in their order."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._reference: tuple[Screen, list[View]] | None = None
        self._misses = 0

    def views_of(self, frame: Pixels) -> list[View]:
        """Return a frame's views. Colour, tissue and marks are examined in every frame."""
        grey = luminance(frame)
        if self._reference and self._misses < MAX_MISSES:
            screen, earlier = self._reference
            if _has_same_layout(grey, screen, earlier) and (views := _cut_like(earlier, frame, grey)):
                self._misses = 0
                return views
            self._misses += 1
        self._reference = None
        screen = Screen.of(grey)
        views = views_in(frame, screen, self._header)
        self._reference = screen, views
        return views


def _has_same_layout(grey: Pixels, screen: Screen, views: Sequence[View]) -> bool:
    """Check that the panes show similar pictures, and that no edge or ruler beside them has moved."""
    if grey.shape != screen.grey.shape:
        return False
    change = cast(Pixels, cv2.absdiff(grey, screen.grey))
    for view in views:
        if cv2.mean(change[view.box.slices])[0] > MAX_MEAN_CHANGE:
            return False
    for view in views:
        change[view.box.slices] = 0
    changed = change > MAX_RINGING
    for view in views:
        rows, _ = (view.box.grown(EDGE_CELLS * screen.cell) & screen.box).slices
        if changed[rows].any():
            return False
    return bool(np.count_nonzero(changed) <= MAX_CHANGED_SHARE * grey.size)


def _cut_like(earlier: Sequence[View], frame: Pixels, grey: Pixels) -> list[View] | None:
    """Cut a frame as an earlier one was cut. Return None if a pane may have to be refused."""
    views = []
    for view in earlier:
        luma = np.ascontiguousarray(grey[view.box.slices])
        colours = Colours.of(frame[view.box.slices], luma)
        if colours.overlaid or not triage.shows_tissue(luma):
            return None
        views.append(without_marks(colours, view.box, view.pane, view.scale))
    return views
