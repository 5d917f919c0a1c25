from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pipeline.core.errors import RefusalError
from pipeline.dicom.header import Region, RegionKind
from pipeline.views.extract import views_of
from tests.support.screens import HEADER, box_of, jpeg, on_screen, same_views, tissue, write

SCAN = tissue(340, 400)
BOX = (120, 60, 520, 400)


def boxes(frame, *regions):
    header = replace(HEADER, regions=tuple(Region(RegionKind.TISSUE, *box, None) for box in regions))
    return [box_of(view) for view in views_of(frame, header)]


def furnished(background=0):
    frame = on_screen(SCAN, background=background)
    frame[100:300, 20:36] = np.linspace(255, 0, 200)[:, None]
    cv2.ellipse(frame, (570, 440), (30, 18), 0, 0, 360, 255, 2)
    for y in range(70, 300, 16):
        write(frame, "12 MHz G65", 526, y)
    return write(write(frame, "DOE, JANE 1970-01-01", 10, 30), "TIRADS 4C", 250, 418)


@pytest.mark.parametrize("background", [0, 8, 30])
def test_the_view_is_the_scan_and_nothing_round_it(background):
    (view,) = views_of(furnished(background), HEADER)
    assert box_of(view) == BOX
    assert np.array_equal(view.pixels, SCAN)
    assert not view.marks.any()


@pytest.mark.parametrize("surround", [100, 128, 200, 255])
def test_a_scan_on_a_light_surround_is_not_a_page(surround):
    frame = write(on_screen(SCAN, background=surround), "DOE, JANE 1970-01-01", 10, 30, colour=0)
    (view,) = views_of(frame, HEADER)
    assert np.array_equal(view.pixels, SCAN)
    assert np.abs(np.subtract(boxes(jpeg(frame, 85)), BOX)).max() <= 8


def test_a_dark_screen_in_a_white_margin_gives_the_same_pixels():
    (view,) = views_of(np.pad(furnished(), 200, constant_values=255), HEADER)
    assert np.array_equal(view.pixels, SCAN)


def test_the_scan_is_found_through_jpeg():
    assert np.abs(np.subtract(boxes(jpeg(furnished(), 75)), BOX)).max() <= 2


@given(
    st.text("ABCTIRDS 0123456789(*)", max_size=24), st.integers(0, 500), st.sampled_from([20, 52, 416, 470])
)
def test_text_outside_the_scan_changes_nothing(text, x, y):
    plain = on_screen(SCAN)
    assert same_views(views_of(write(plain.copy(), text, x, y), HEADER), views_of(plain, HEADER))


@pytest.mark.parametrize("shade", [np.full(60, 70), np.linspace(90, 40, 60)], ids=["flat", "shaded"])
def test_a_banner_that_touches_the_scan_is_left_out(shade):
    frame = on_screen(SCAN)
    frame[:60] = shade[:, None] + np.random.default_rng(0).integers(0, 2, (60, 640))
    assert boxes(write(frame, "GENERAL HOSPITAL", 150, 50)) == [BOX]


def test_dark_deep_tissue_and_shadows_are_kept():
    scan = SCAN.copy()
    scan[200:] = np.random.default_rng(0).integers(3, 9, (140, 400))
    scan[60:, 300:] = 0
    assert boxes(on_screen(scan)) == [BOX]


def test_a_cyst_that_fills_the_width_does_not_cut_the_scan_in_two():
    scan = SCAN.copy()
    cv2.ellipse(scan, (200, 150), (260, 100), 0, 0, 360, 0, cv2.FILLED)
    assert boxes(on_screen(scan)) == [BOX]


@pytest.mark.parametrize(
    "centres", [[(80, 70), (310, 260)], [(60, 60), (200, 60), (340, 60), (60, 270), (200, 270), (340, 270)]]
)
def test_the_scattered_echoes_of_a_scan_with_low_gain_are_one_pane(centres):
    lit = np.zeros_like(SCAN)
    for centre in centres:
        cv2.circle(lit, centre, 55, 1, cv2.FILLED)
    assert len(boxes(on_screen(SCAN * lit))) == 1


@pytest.mark.parametrize("shape", [(200, 200), (210, 330), (1080, 1920)])
def test_a_cropped_scan_is_kept_whole(shape):
    assert boxes(tissue(*shape)) == [(0, 0, shape[1], shape[0])]


def test_a_region_with_margins_is_not_the_scan_area():
    assert boxes(furnished(), (0, 0, 640, 480), (60, 40, 620, 430)) == [BOX]


@pytest.mark.parametrize("gap", [0, 1, 3, 20])
@pytest.mark.parametrize("quality", [100, 70])
def test_two_panes_are_split(gap, quality):
    pair = np.hstack([tissue(340, 251, 1), np.zeros((340, gap), np.uint8), tissue(340, 251, 2)])
    found = boxes(jpeg(on_screen(pair, left=50), quality))
    assert np.abs(np.subtract(found, [(50, 60, 301, 400), (301 + gap, 60, 552 + gap, 400)])).max() <= 2


@pytest.mark.parametrize("zoom", [1.5, 2.5, 3])
@pytest.mark.parametrize("panes", [1, 2])
def test_repeated_pixels_are_not_a_seam(zoom, panes):
    frame = on_screen(np.hstack([tissue(340, 400 // panes, seed) for seed in range(panes)]))
    assert len(boxes(cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST))) == panes


def test_a_line_down_the_middle_is_not_a_seam():
    scan = SCAN.copy()
    scan[20:320:2, 200] = 255
    assert boxes(on_screen(scan)) == [BOX]


@pytest.mark.parametrize("gap", [0, 8], ids=["by regions", "by gaps"])
@pytest.mark.parametrize("columns", [1, 2])
def test_stacked_panes_come_in_reading_order(gap, columns):
    corners = [(60 + x * (250 + gap), 40 + y * (200 + gap)) for y in range(2) for x in range(columns)]
    panes = [(x, y, x + 250, y + 200) for x, y in corners]
    frame = np.zeros((480, 640), np.uint8)
    for seed, (x, y) in enumerate(corners):
        frame[y : y + 200, x : x + 250] = tissue(200, 250, seed)
    assert boxes(frame, *([] if gap else panes)) == panes


def test_grey_and_rgb_give_the_same_views_and_the_frame_is_untouched():
    frame = write(furnished(), "LEFT", 140, 380)
    frame.flags.writeable = False
    views = views_of(frame, HEADER)
    assert views[0].marks.any()
    assert not np.shares_memory(views[0].pixels, frame)
    assert same_views(views, views_of(np.dstack([frame] * 3), HEADER))


@st.composite
def odd_frames(draw):
    """A few random values, stretched to any shape, with or without noise."""
    channels = draw(st.sampled_from([(), (3,)]))
    coarse = draw(arrays(np.uint8, (draw(st.integers(1, 6)), draw(st.integers(1, 6)), *channels)))
    sides = st.one_of(st.integers(1, 12), st.integers(1, 400))
    stretch = draw(st.sampled_from([cv2.INTER_NEAREST, cv2.INTER_LINEAR]))
    frame = cv2.resize(coarse, (draw(sides), draw(sides)), interpolation=stretch)
    noise = np.random.default_rng(0).integers(0, draw(st.sampled_from([1, 8, 256])), frame.shape, np.uint8)
    return frame + noise


@given(odd_frames(), st.lists(st.tuples(*[st.floats(0, 1)] * 4), max_size=3))
def test_rule_1_any_frame_gives_views_or_a_reason(frame, corners):
    rows, columns = frame.shape[:2]
    scaled = (np.multiply(box, [columns, rows] * 2).astype(int).tolist() for box in corners)
    regions = tuple(Region(RegionKind.TISSUE, *box, (0.1, 0.1)) for box in scaled)
    try:
        views = views_of(frame, replace(HEADER, regions=regions))
    except RefusalError as refusal:
        assert refusal.detail
        return
    assert views
    for view in views:
        left, top, right, bottom = box_of(view)
        assert 0 <= left < right <= columns and 0 <= top < bottom <= rows
        assert view.pixels.dtype == np.uint8 and view.marks.shape == view.pixels.shape
