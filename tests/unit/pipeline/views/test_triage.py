from dataclasses import replace

import cv2
import numpy as np
import pytest

from pipeline.core.outcomes import Reason
from pipeline.dicom.header import Region, RegionKind
from pipeline.dicom.image import read_header
from pipeline.views.extract import views_of
from tests.support import screens
from tests.support.screens import HEADER, box_of, jpeg, on_screen, reason_for, tissue

SCAN = tissue(340, 400)


def with_vessels(grey, count=3):
    pixels = np.dstack([grey] * 3)
    for x, colour in ((60, (200, 20, 10)), (120, (10, 40, 210)), (180, (230, 60, 0)))[:count]:
        cv2.circle(pixels, (x, 150), 5, colour, cv2.FILLED)
    return pixels


def with_red_arrow(grey):
    return cv2.arrowedLine(np.dstack([grey] * 3), (100, 100), (130, 130), (255, 0, 0), 5, tipLength=0.4)


def with_bold_calipers(grey):
    pixels = np.dstack([grey] * 3)
    for point in ((100, 150), (300, 150), (200, 70), (200, 230)):
        cv2.drawMarker(pixels, point, (255, 0, 0), cv2.MARKER_CROSS, 21, 3)
    return pixels


def illustrated_page():
    page = screens.page(255, 0)
    page[400:540, 560:740] = SCAN[:140, :180]
    return page


REFUSED = {
    "sector": (lambda: screens.fan(0, 90), Reason.NOT_A_NECK),
    "narrow sector": (lambda: screens.fan(0, 35), Reason.NOT_A_NECK),
    "convex": (lambda: screens.fan(150, 60), Reason.NOT_A_NECK),
    "shallow convex": (lambda: screens.fan(400, 35), Reason.NOT_A_NECK),
    "endocavity": (lambda: screens.fan(30, 150), Reason.NOT_A_NECK),
    "in air": (screens.in_air, Reason.NO_TISSUE),
    "strip": (lambda: on_screen(SCAN[:55]), Reason.NO_TISSUE),
    "black": (lambda: np.zeros((480, 640), np.uint8), Reason.NO_TISSUE),
    "spectral": (screens.spectral_doppler, Reason.TRACE),
    "slow spectral": (lambda: screens.spectral_doppler(beats=2), Reason.TRACE),
    "m-mode": (screens.m_mode, Reason.TRACE),
    "m-mode alone": (lambda: on_screen(screens.m_mode()[240:440], left=0, top=200), Reason.TRACE),
    "white page": (lambda: screens.page(255, 0), Reason.NOT_ULTRASOUND),
    "illustrated page": (illustrated_page, Reason.NOT_ULTRASOUND),
    "grey page": (lambda: screens.page(128, 0), Reason.NOT_ULTRASOUND),
    "black page": (lambda: screens.page(0, 255), Reason.NOT_ULTRASOUND),
    "noise": (lambda: np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8), Reason.NOT_ULTRASOUND),
    "colour bars": (screens.colour_bars, Reason.NOT_ULTRASOUND),
    "photograph": (screens.photograph, Reason.NOT_ULTRASOUND),
    "elastography": (lambda: on_screen(screens.elastogram(SCAN)), Reason.COLOUR_FLOW),
    "an artery and a vein": (lambda: on_screen(with_vessels(SCAN, 2)), Reason.COLOUR_FLOW),
    "sparse flow": (lambda: on_screen(with_vessels(SCAN)), Reason.COLOUR_FLOW),
}
KEPT = {
    "trapezoid": lambda: screens.trapezoid(20),
    "wide trapezoid": lambda: screens.trapezoid(25, footprint=260),
    "tilted": lambda: cv2.warpAffine(on_screen(SCAN), cv2.getRotationMatrix2D((320, 240), 12, 1), (640, 480)),
    "blue": lambda: on_screen((SCAN[..., None] * [0.55, 0.8, 1]).astype(np.uint8)),
    "bold red calipers": lambda: on_screen(with_bold_calipers(SCAN)),
    "red arrow": lambda: on_screen(with_red_arrow(SCAN)),
    "the same picture twice": lambda: on_screen(np.tile(SCAN[:, :280], 2), left=40),
}


@pytest.mark.parametrize(("draw", "reason"), REFUSED.values(), ids=REFUSED)
def test_what_must_not_be_graded_is_refused(draw, reason):
    assert reason_for(draw()) is reason
    assert reason_for(jpeg(draw(), 75)) is reason


@pytest.mark.parametrize("draw", KEPT.values(), ids=KEPT)
def test_unusual_b_mode_is_kept(draw):
    assert reason_for(draw()) is None
    assert reason_for(jpeg(draw(), 75)) is None


@pytest.mark.parametrize(
    ("region", "reason"),
    [
        (Region(RegionKind.COLOUR_FLOW, 200, 100, 400, 300, None), Reason.COLOUR_FLOW),
        (Region(RegionKind.TRACE, 0, 410, 640, 480, None), Reason.TRACE),
        (Region(RegionKind.TISSUE, 120, 60, 520, 400, (0.4, 0.4)), Reason.NOT_A_NECK),
        (Region(RegionKind.TISSUE, 120, 60, 520, 400, (0.2, 0.2)), None),
    ],
)
def test_regions_are_heard(region, reason):
    assert reason_for(on_screen(SCAN), replace(HEADER, regions=(region,))) is reason


@pytest.mark.parametrize("overlay", [screens.elastogram, with_vessels])
def test_b_mode_next_to_an_overlay_is_kept(overlay):
    pair = np.hstack([overlay(tissue(340, 260, 1)), np.dstack([tissue(340, 260, 2)] * 3)])
    (view,) = views_of(on_screen(pair, left=60), HEADER)
    assert (view.pane, box_of(view)) == (1, (320, 60, 580, 400))


@pytest.mark.parametrize(
    ("picture", "reason"), [(SCAN, None), (screens.photograph()[..., 0], Reason.NOT_ULTRASOUND)]
)
def test_a_screenshot_must_have_the_grain_of_echoes(tmp_path, picture, reason):
    cv2.imwrite(tmp_path / "picture.png", picture)
    assert reason_for(picture, read_header(tmp_path / "picture.png")) is reason
