"""Measures a reader's outline in the same way as the model's. It decodes, so it can run in a child."""

from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np

from pipeline.core.anatomy import Plane
from pipeline.core.arrays import Mask, Pixels
from pipeline.core.descriptors import DescriptorProbabilities, Shape
from pipeline.core.errors import RefusalError
from pipeline.core.findings import Detection
from pipeline.dicom.header import Header
from pipeline.dicom.image import open_image
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.geometry import Geometry
from pipeline.views.box import Box
from pipeline.views.extract import views_of
from pipeline.views.panes import find_panes
from pipeline.views.scale import MIN_REGION_COVERAGE, region_scale, regions_fit
from pipeline.views.screen import Screen
from pipeline.views.view import View, pixel_aspect
from worker.common.errors import ReviewError
from worker.common.processes import die_after

MIN_PIXELS = 9
MEASURING_SECONDS = 60


class DrawnOutline(NamedTuple):
    """A reader's outline, with the file and frame (from 1) that it was drawn on."""

    file: Path
    frame: int
    outline: tuple[tuple[int, int], ...]


def measure_with_timeout(drawn: DrawnOutline) -> Detection:
    """Run `measure` in an isolated process, and end that process if the decoder hangs."""
    die_after(MEASURING_SECONDS)
    try:
        return measure(drawn)
    finally:
        die_after(None)


def measure(drawn: DrawnOutline) -> Detection:
    """Decode the frame, and return the outline's size, shape and plane as a detection."""
    header, frame = _decoded(drawn)
    mask = _filled(drawn.outline, frame)
    try:
        views = views_of(frame, header)
    except RefusalError:
        views = []
    holding = [view for view in views if mask[view.box.slices].sum() >= MIN_REGION_COVERAGE * mask.sum()]
    view = holding[0] if holding else _whole_frame(frame, header, mask, views)
    box = view.box
    geometry = Geometry.of(Candidate(view, mask[box.slices].copy(), pixel_aspect(view, header.pixel_aspect)))
    taller = float(geometry.tallness > 0)
    return Detection(
        frame=drawn.frame,
        pane=view.pane,
        track=0,
        outline=drawn.outline,
        view_box=(box.left, box.top, box.right, box.bottom),
        confidence=1.0,
        # Where the pane is not known, neither is its edge.
        clipped=geometry.clipped or not holding,
        plane=header.plane if holding and len(views) == 1 else Plane.UNKNOWN,
        size=geometry.size(),
        scores={},
        descriptors=DescriptorProbabilities(
            shape={Shape.WIDER: 1 - taller, Shape.TALLER: taller} if geometry.shape(1) else {}
        ),
        appearance=(),
    )


def _decoded(drawn: DrawnOutline) -> tuple[Header, Pixels]:
    if not drawn.file.exists():
        raise ReviewError("That image is no longer kept.")
    try:
        with open_image(drawn.file) as image:
            if drawn.frame > image.header.frames:
                raise ReviewError(f"The image has no frame {drawn.frame}.")
            (frame,) = image.frames([drawn.frame - 1])
            return image.header, frame
    except RefusalError as refusal:
        raise ReviewError(f"No outline can be drawn on that image: {refusal.detail}.") from None


def _filled(outline: tuple[tuple[int, int], ...], frame: Pixels) -> Mask:
    rows, columns = frame.shape[:2]
    if not all(0 <= x < columns and 0 <= y < rows for x, y in outline):
        raise ReviewError(f"The outline leaves the image, which is {columns} by {rows} pixels.")
    points = np.array(outline, np.int32)
    if cv2.contourArea(cv2.convexHull(points)) < MIN_PIXELS:
        raise ReviewError("The outline encloses next to nothing.")
    mask = np.zeros((rows, columns), np.uint8)
    cv2.fillPoly(mask, [points], (1,))
    return mask.view(np.bool_)


def _whole_frame(frame: Pixels, header: Header, mask: Mask, views: list[View]) -> View:
    """Make a view for an outline outside all B-mode panes, as on Doppler. Only a region can scale it."""
    if sum(bool(mask[view.box.slices].any()) for view in views) > 1:
        raise ReviewError("The outline crosses from one pane into another.")
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    screen = Screen.of(frame if frame.ndim == 2 else cast(Pixels, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)))
    fits = regions_fit(screen, find_panes(screen, header.regions), header.regions)
    scale = region_scale(Box(left, top, left + width, top + height), header.regions) if fits else None
    return View(frame if frame.ndim == 2 else frame[..., 0], np.zeros_like(mask), 0, 0, 0, scale)
