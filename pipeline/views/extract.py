"""Extracts the views of a frame. The entry point of this package."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipeline.core.arrays import Pixels
from pipeline.core.errors import RefusalError
from pipeline.dicom.header import Header
from pipeline.views import triage
from pipeline.views.box import Box
from pipeline.views.colour import Colours, luminance
from pipeline.views.marks import find_marks, paint_over
from pipeline.views.panes import find_panes
from pipeline.views.scale import region_scale, regions_fit, ruler_scale
from pipeline.views.screen import Screen
from pipeline.views.view import Scale, View


def views_of(frame: Pixels, header: Header) -> list[View]:
    """Return the B-mode panes of a grey or RGB frame, row by row. The frame is not changed.

    Raises `RefusalError` if none may be graded, with the reason of the largest.
    """
    return views_in(frame, Screen.of(luminance(frame)), header)


def views_in(frame: Pixels, screen: Screen, header: Header) -> list[View]:
    """Do the work of `views_of`, given the frame's screen."""
    triage.check_screen(screen, header.regions)
    panes = find_panes(screen, header.regions)
    if not regions_fit(screen, panes, header.regions):
        header = replace(header, regions=(), stale_regions=True)
        panes = find_panes(screen, header.regions)
    views, refusals = [], {}
    for number, pane in enumerate(panes):
        try:
            views.append(_view(frame, header, screen, panes, number))
        except RefusalError as refusal:
            refusals[pane.area] = refusal
    if not views:
        raise refusals[max(refusals)] if refusals else triage.no_pane_refusal(screen)
    return views


def _view(frame: Pixels, header: Header, screen: Screen, panes: Sequence[Box], number: int) -> View:
    pane = panes[number]
    # Copied once, since many passes follow and each is quicker without gaps between the rows.
    luma = np.ascontiguousarray(screen.grey[pane.slices])
    colours = Colours.of(frame[pane.slices], luma)
    triage.check_colour(screen, pane, colours, header.regions)
    scale = region_scale(pane, header.regions)
    triage.check_anatomy(screen, pane, scale)
    if not header.has_modality:
        triage.check_grain(luma)
    return without_marks(colours, pane, number, scale or ruler_scale(screen, pane, panes, header))


def without_marks(colours: Colours, pane: Box, number: int, scale: Scale | None) -> View:
    """Make the view of an accepted pane."""
    marks = find_marks(colours.grey, colours.coloured)
    return View(paint_over(colours.grey, marks), marks, pane.left, pane.top, number, scale)
