from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.anatomy import Plane
from pipeline.core.findings import ScaleSource
from pipeline.dicom.header import Region, RegionKind
from pipeline.phantoms.frame import capture
from pipeline.phantoms.neck import random_neck
from pipeline.phantoms.probe import over_nodule
from pipeline.phantoms.screen import ScreenStyle
from pipeline.views.extract import views_of
from pipeline.views.view import Scale
from tests.support.screens import HEADER, on_screen, tissue, write

SCAN = tissue(340, 400)
PAIR = np.hstack([tissue(340, 200, 1), tissue(340, 200, 2)])


def ruled(depth_mm, tick_mm, major_mm=None, scan=SCAN, start=60):
    frame = on_screen(scan)
    for mm in np.arange(0, depth_mm, tick_mm):
        length = 9 if major_mm and mm % major_mm == 0 else 4
        row = start + round(mm * 340 / depth_mm)
        frame[row : row + 2, 112 - length : 112] = 220
    return frame


def scales(frame, *regions):
    return [view.scale for view in views_of(frame, replace(HEADER, regions=regions))]


def region(left, right, mm_per_pixel):
    return Region(RegionKind.TISSUE, left, 60, right, 400, mm_per_pixel)


def test_each_pane_takes_the_scale_of_its_own_region():
    screen = Region(RegionKind.TISSUE, 0, 0, 640, 480, None)
    found = scales(on_screen(PAIR), screen, region(120, 320, (0.1, 0.08)), region(320, 520, (0.15, 0.15)))
    assert found == [Scale(0.1, 0.08, ScaleSource.REGION), Scale(0.15, 0.15, ScaleSource.REGION)]


def test_a_region_comes_before_the_ruler():
    assert scales(ruled(40, 5, 10), region(120, 520, (0.117, 0.117)))[0].source is ScaleSource.REGION


def resized(frame, across, down):
    return cv2.resize(frame, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize(
    "factors",
    [*((f, f) for f in (0.85, 0.95, 1.04, 1.12, 1.25, 1.5)), (0.9, 1), (1.1, 1), (1, 1.1), (1.5, 1.2)],
)
@pytest.mark.parametrize("frame", [on_screen(SCAN), ruled(40, 5, 10)], ids=["no ruler", "ruler"])
def test_rule_4_a_resized_picture_gets_no_scale_from_its_old_region(frame, factors):
    old = replace(HEADER, regions=(region(120, 520, (40 / 340, 40 / 340)),))
    assert views_of(frame, old)[0].scale.source is ScaleSource.REGION
    (view,) = views_of(resized(frame, *factors), old)
    assert view.scale is None
    assert view.box.width == pytest.approx(400 * factors[0], abs=4)


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_rule_4_the_ruler_shows_a_resize_that_stays_inside_a_generous_region(factor):
    generous = Region(RegionKind.TISSUE, 0, 0, 575, 445, (40 / 340, 40 / 340))
    assert scales(ruled(40, 5, 10), generous)[0].source is ScaleSource.REGION
    assert scales(resized(ruled(40, 5, 10), factor, factor), generous) == [None]


def test_a_pane_keeps_its_region_beside_one_that_has_none():
    assert scales(on_screen(PAIR), region(120, 320, (0.1, 0.1))) == [
        Scale(0.1, 0.1, ScaleSource.REGION),
        None,
    ]


@pytest.mark.parametrize(
    "regions",
    [(), (region(120, 300, (0.1, 0.1)),), (region(120, 520, (0.1, 0.1)), region(110, 530, (0.2, 0.2)))],
    ids=["no region", "one that does not hold the pane", "two that disagree"],
)
def test_rule_4_no_scale_without_a_region_that_speaks_for_the_pane(regions):
    assert scales(on_screen(SCAN), *regions) == [None]


@pytest.mark.parametrize("ruler", [(35, 5, 10), (60, 10, 50), (55, 5), (40, 2.5, 10), (23, 10)])
def test_an_unambiguous_ruler_gives_the_scale(ruler):
    (scale,) = scales(ruled(*ruler))
    assert scale.source is ScaleSource.RULER
    assert scale.mm_down == scale.mm_across == pytest.approx(ruler[0] / 340, rel=0.01)


def test_rule_4_even_ticks_that_could_be_5_or_10_mm_give_no_scale():
    assert np.array_equal(ruled(30, 5), ruled(60, 10))
    assert scales(ruled(30, 5)) == [None]


@given(
    st.integers(15, 75),
    st.sampled_from([(5,), (10,), (5, 10), (10, 50), (2.5, 10), (2, 10), (1, 5), (1, 10)]),
)
def test_rule_4_a_ruler_gives_the_right_scale_or_none(depth_mm, ticks):
    (scale,) = scales(ruled(depth_mm, *ticks))
    assert scale is None or scale.mm_down == pytest.approx(depth_mm / 340, rel=0.02)


def test_rule_4_a_focus_marker_on_a_tick_is_not_a_pattern():
    frame = ruled(35, 10, 50)
    frame[254:256, 103:112] = 220
    assert scales(frame) == [None]


def test_rule_4_a_ruler_that_does_not_start_at_the_skin_is_not_read():
    assert scales(ruled(40, 5, 10, start=80)) == [None]


def test_rule_4_a_ruler_does_not_speak_for_the_other_pane():
    first, second = scales(ruled(40, 5, 10, PAIR))
    assert first and second is None


def test_rule_4_lines_of_text_are_not_a_ruler():
    frame = on_screen(SCAN)
    for y in range(65, 410, 34):
        write(frame, "Gain 65", 526, y)
    assert scales(frame) == [None]


@pytest.mark.parametrize(
    "screen", [ScreenStyle(), ScreenStyle(pixel_aspect=1.25), ScreenStyle(rows=1080, columns=1920)]
)
def test_a_phantoms_ruler_agrees_with_its_truth(screen):
    neck = random_neck(1, 1)
    frame = capture(neck, over_nodule(neck, 0, Plane.TRANSVERSE), screen)
    (view,) = views_of(frame.pixels, replace(HEADER, pixel_aspect=screen.pixel_aspect))
    assert (view.scale.mm_across, view.scale.mm_down) == pytest.approx(frame.panes[0].mm_per_pixel, rel=0.01)
