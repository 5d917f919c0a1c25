import cv2
import numpy as np
import pytest

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.views import loop
from pipeline.views.extract import views_of
from tests.support.screens import HEADER, in_air, jpeg, on_screen, same_views, tissue, write

SWEEP = tissue(340, 420)


def frame(shift=0, tick_pixels=17, rows=340, clock="12:00:00"):
    screen = write(on_screen(SWEEP[:rows, shift : shift + 400]), clock, 500, 20)
    for tick, row in enumerate(range(60, 60 + rows, tick_pixels)):
        screen[row : row + 2, 112 - (4 if tick % 4 else 9) : 112] = 220
    return screen


@pytest.fixture
def layouts(monkeypatch):
    """The frames whose layout was looked for."""
    found, views_in = [], loop.views_in
    monkeypatch.setattr(loop, "views_in", lambda *given: found.append(given[0]) or views_in(*given))
    return found


def after_the_first(changed):
    views = loop.LoopViews(HEADER)
    views.views_of(frame())
    return views.views_of(changed)


def test_a_steady_screen_is_laid_out_once_and_gives_the_same_views(layouts):
    frames = [frame(shift, clock=f"12:00:0{shift}") for shift in range(4)]
    write(frames[2], "RIGHT", 300, 200)
    views = loop.LoopViews(HEADER)
    assert all(same_views(views.views_of(pixels), views_of(pixels, HEADER)) for pixels in frames)
    assert len(layouts) == 1


def test_lossy_compression_is_no_change_of_layout(layouts):
    views = loop.LoopViews(HEADER)
    for shift in range(4):
        views.views_of(jpeg(frame(shift), 85))
    assert len(layouts) == 1


def test_rule_4_a_change_of_depth_changes_the_scale():
    (before,), (after,) = views_of(frame(), HEADER), after_the_first(frame(tick_pixels=20))
    assert after.scale.mm_down == pytest.approx(before.scale.mm_down * 17 / 20, rel=0.01)


@pytest.mark.parametrize(
    "changed",
    [
        np.roll(frame(), 3, axis=1),
        np.maximum(frame(), on_screen(SWEEP[:30, :400], top=400)),
        frame(rows=200),
        on_screen(np.hstack([tissue(340, 200, 1), tissue(340, 200, 2)])),
    ],
    ids=["moved", "deeper", "shallower", "two panes"],
)
def test_a_new_layout_is_noticed(changed):
    assert same_views(after_the_first(changed), views_of(changed, HEADER))


def test_doppler_that_is_switched_on_is_refused():
    flow = cv2.circle(cv2.cvtColor(frame(), cv2.COLOR_GRAY2RGB), (300, 200), 30, (220, 20, 20), cv2.FILLED)
    with pytest.raises(RefusalError) as refusal:
        after_the_first(flow)
    assert refusal.value.reason is Reason.COLOUR_FLOW


def test_a_probe_that_lifts_off_is_refused(monkeypatch):
    monkeypatch.setattr(loop, "_has_same_layout", lambda *_: True)
    with pytest.raises(RefusalError) as refusal:
        after_the_first(in_air())
    assert refusal.value.reason is Reason.NO_TISSUE


def test_a_screen_that_keeps_moving_is_no_longer_compared(monkeypatch):
    compared = []
    monkeypatch.setattr(loop, "_has_same_layout", lambda *given: compared.append(given))
    views = loop.LoopViews(HEADER)
    assert all(views.views_of(frame()) for _ in range(loop.MAX_MISSES + 3))
    assert len(compared) == loop.MAX_MISSES
