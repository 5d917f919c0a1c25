import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core.anatomy import Plane
from pipeline.phantoms.frame import capture
from pipeline.phantoms.neck import Neck
from pipeline.phantoms.nodule import PhantomNodule
from pipeline.phantoms.probe import over_nodule
from pipeline.phantoms.screen import CYAN, SEPIA, WHITE, ScreenStyle
from pipeline.phantoms.study import cine, random_study

NECK = Neck(1, (PhantomNodule(width_mm=10, height_mm=14, length_mm=18),))
PROBES = [over_nodule(NECK, 0, plane) for plane in (Plane.TRANSVERSE, Plane.LONGITUDINAL)]


@settings(max_examples=15)
@given(st.integers(300, 1080), st.integers(400, 1920), st.floats(0.7, 1.4))
def test_two_panes_show_one_nodule_at_its_size_on_any_screen(rows, columns, aspect):
    frame = capture(NECK, PROBES, ScreenStyle(rows, columns, aspect))
    assert frame.pixels.shape == (rows, columns)
    assert [(cut.nodule, cut.pane) for cut in frame.nodules] == [(0, 0), (0, 1)]
    for cut, pane, size in zip(frame.nodules, frame.panes, [(10, 14), (18, 14)], strict=True):
        assert pane.mm_per_pixel[1] / pane.mm_per_pixel[0] == pytest.approx(aspect)
        assert (cut.width_mm, cut.height_mm) == pytest.approx(size, abs=0.5)
        assert cut.mask[pane.top : pane.bottom, pane.left : pane.right].sum() == cut.mask.sum()


def test_the_marks_mask_covers_all_that_was_drawn_and_little_else():
    frame = capture(NECK, PROBES[0], ScreenStyle(calipers=WHITE, annotation="RT", caption="TRANS"))
    changed = frame.pixels != frame.tissue
    assert not (changed & ~frame.marks).any()
    assert changed[frame.marks].mean() > 0.95
    assert (frame.marks & frame.nodules[0].mask).any()


@pytest.mark.parametrize(
    "screen", [ScreenStyle(calipers=CYAN), ScreenStyle(tint=SEPIA), ScreenStyle(doppler=True)]
)
def test_colour_leaves_the_tissue_as_it_was(screen):
    frame = capture(NECK, PROBES[0], screen)
    assert np.ptp(frame.pixels, axis=2).max() > 50
    assert np.array_equal(frame.tissue, capture(NECK, PROBES[0]).tissue)


@pytest.mark.parametrize("aspect", [1.0, 1.25])
def test_the_ruler_has_a_tick_every_five_millimetres(aspect):
    frame = capture(NECK, PROBES[0], ScreenStyle(pixel_aspect=aspect))
    (pane,) = frame.panes
    ticks = np.flatnonzero(np.diff(frame.pixels[:, pane.left - 6].astype(int)) > 0) + 1
    ticks = ticks[ticks >= pane.top]
    assert (ticks - pane.top) * pane.mm_per_pixel[1] == pytest.approx(5 * np.arange(len(ticks)), abs=0.15)
    assert len(ticks) == PROBES[0].depth_mm // 5 + 1


def test_no_setting_removes_the_synthetic_label():
    frame = capture(NECK, PROBES[0], ScreenStyle(banner="", ruler=False, grey_bar=False))
    assert frame.marks[: frame.panes[0].top].sum() > 500


def test_a_sweep_enters_the_nodule_and_leaves_it():
    areas = [
        sum(cut.mask.sum() for cut in frame.nodules) for frame in cine(NECK, PROBES[0], ScreenStyle(), 11)
    ]
    assert areas[0] == areas[-1] == 0
    assert areas[:6] == sorted(areas[:6])
    assert areas[5:] == sorted(areas[5:], reverse=True)
    assert areas[5] > 0


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(0, 6))
def test_a_study_has_its_healthy_stills_and_two_views_of_each_nodule(seed, nodules):
    study = random_study(seed, nodules=nodules, healthy=3, screen=ScreenStyle(150, 200))
    seen = [{cut.nodule for cut in frame.nodules} for (frame,) in study.images]
    assert seen[:3] == [set()] * 3
    assert len(seen) == 3 + 2 * nodules
    assert all(index // 2 in shown for index, shown in enumerate(seen[3:]))
    assert all(frame.gland.any() for (frame,) in study.images)
