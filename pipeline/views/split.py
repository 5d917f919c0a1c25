"""A frame to its views."""

from typing import cast

import cv2

from pipeline.arrays import Pixels
from pipeline.errors import RefusalError
from pipeline.outcomes import Reason
from pipeline.reading.header import Header
from pipeline.views.colour import Colours
from pipeline.views.marks import find_marks, paint_over
from pipeline.views.panes import find_panes
from pipeline.views.scale import region_scale
from pipeline.views.screen import Screen
from pipeline.views.view import View


def views_of(frame: Pixels, header: Header) -> list[View]:
    """The B-mode panes of a grey or RGB frame; raises `RefusalError` if it has none that may be graded."""
    screen = Screen.of(frame if frame.ndim == 2 else cast(Pixels, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)))
    views = []
    refusal = RefusalError(Reason.NO_TISSUE, "no echoes")
    for number, pane in enumerate(find_panes(screen, header.regions)):
        colours = Colours.of(frame[pane.slices], screen.grey[pane.slices])
        if colours.overlaid:
            refusal = RefusalError(Reason.COLOUR_FLOW, "colour overlay")
            continue
        marks = find_marks(colours.grey, colours.coloured)
        scale = region_scale(pane, header.regions)
        views.append(View(paint_over(colours.grey, marks), marks, pane.left, pane.top, number, scale))
    if not views:
        raise refusal
    return views
