from dataclasses import replace

import cv2
import numpy as np
import pytest

from pipeline.core.anatomy import Plane
from pipeline.phantoms.frame import capture
from pipeline.phantoms.neck import random_neck
from pipeline.phantoms.nodule import Focus
from pipeline.phantoms.probe import over_nodule
from pipeline.phantoms.screen import CYAN, SEPIA, WHITE, YELLOW, ScreenStyle
from pipeline.views.extract import views_of
from tests.support.screens import HEADER, box_of, jpeg, tissue

SCREENS = {
    "white": ScreenStyle(calipers=WHITE, annotation="RT TRANS"),
    "yellow": ScreenStyle(calipers=YELLOW),
    "tinted": ScreenStyle(calipers=CYAN, tint=SEPIA),
    "small": ScreenStyle(rows=240, columns=320, calipers=WHITE),
    "large": ScreenStyle(rows=1080, columns=1920, calipers=WHITE, annotation="RT TRANS"),
}


def with_foci(screen, seed):
    neck = random_neck(seed, 1)
    neck = replace(neck, nodules=(replace(neck.nodules[0], foci=frozenset({Focus.PUNCTATE})),))
    return capture(neck, over_nodule(neck, 0, Plane.TRANSVERSE), screen, seed=seed)


def view_and_window(pixels):
    (view,) = views_of(pixels, HEADER)
    left, top, right, bottom = box_of(view)
    return view, np.s_[top:bottom, left:right]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("screen", SCREENS.values(), ids=SCREENS)
def test_marks_are_painted_over_and_foci_survive(screen, seed):
    frame = with_foci(screen, seed)
    view, window = view_and_window(frame.pixels)
    drawn, clean = frame.marks[window], frame.tissue[window]
    assert view.marks[drawn].mean() > 0.9
    assert view.marks.sum() < 8 * drawn.sum()
    assert cv2.absdiff(view.pixels, clean)[drawn].mean() < 30
    assert cv2.absdiff(view.pixels, clean)[~view.marks & ~drawn].max() <= 1
    assert frame.foci
    for x, y in frame.foci:
        focus = np.s_[y - view.top - 1 : y - view.top + 2, x - view.left - 1 : x - view.left + 2]
        assert view.pixels[focus].mean() > 0.85 * clean[focus].mean()


@pytest.mark.parametrize("name", ["white", "yellow"])
def test_marks_are_found_through_jpeg(name):
    frame = with_foci(SCREENS[name], 4)
    view, window = view_and_window(jpeg(frame.pixels, 75))
    assert view.marks[frame.marks[window]].mean() > 0.9


@pytest.mark.parametrize("radius", [2, 3, 5, 8])
def test_even_hard_edged_foci_and_interfaces_are_not_marks(radius):
    scan = tissue(340, 400)
    cv2.circle(scan, (150, 150), radius, 255, cv2.FILLED)
    cv2.line(scan, (30, 250), (370, 262), 255, 3)
    view, _ = view_and_window(scan)
    assert np.array_equal(view.pixels, scan)


@pytest.mark.parametrize("tip", [(200, 120), (160, 160), (140, 60), (200, 140)])
@pytest.mark.parametrize("thickness", [1, 2, 5])
def test_arrows_are_marks(tip, thickness):
    arrow = cv2.arrowedLine(np.zeros((340, 400), np.uint8), (140, 120), tip, 255, thickness, tipLength=0.3)
    view, _ = view_and_window(np.maximum(tissue(340, 400), arrow))
    assert view.marks[arrow > 0].mean() > 0.95


@pytest.mark.parametrize("marker", [cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS])
@pytest.mark.parametrize(("size", "thickness"), [(7, 1), (15, 1), (13, 2), (21, 3)])
def test_a_caliper_goes_and_the_focus_next_to_it_stays(marker, size, thickness):
    caliper = cv2.drawMarker(np.zeros((340, 400), np.uint8), (100, 100), 255, marker, size, thickness)
    focus = cv2.circle(np.zeros_like(caliper), (109 + size // 2, 104), 4, 245, cv2.FILLED)
    view, _ = view_and_window(np.maximum.reduce([tissue(340, 400), caliper, focus]))
    assert view.marks[caliper > 0].all()
    assert (view.pixels[focus > 0] == 245).mean() > 0.8
