import numpy as np
import pytest

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.anatomy import Side
from pipeline.core.annotations import Label
from pipeline.study.key_image import draw_key_image, key_image_content
from tests.support.detections import aggregated, box, detection, image, kwak_scores, nodule_of, size_of

FRAME = np.full((480, 720), 90, np.uint8)
USUAL = {"name": "1", "review": "preliminary", "bundle_status": BundleStatus.RESEARCH}


def draw(frame=FRAME, nodule=None, **changes):
    return draw_key_image(frame, nodule or nodule_of(detection()), **USUAL | changes)


@pytest.mark.parametrize(
    "change", [{"review": "signed"}, {"bundle_status": BundleStatus.VALIDATED}, {"synthetic": True}]
)
def test_rule_8_the_pixels_carry_the_review_state_and_the_bundles_status(change):
    changed_rows = np.flatnonzero((draw() != draw(**change)).any(axis=(1, 2)))
    assert len(changed_rows) > 8
    assert changed_rows.min() >= len(FRAME)


@pytest.mark.parametrize(
    "change", [{"size": size_of(15)}, {"size": None}, {"scores": kwak_scores({"4B": 0.8, "4C": 0.2})}]
)
def test_size_and_range_are_in_the_panel(change):
    heading = np.s_[480:580, :450]
    assert (draw()[heading] != draw(nodule=nodule_of(detection(**change)))[heading]).any()


def test_the_content_differs_exactly_when_the_picture_does():
    usual = nodule_of(detection())
    placed = nodule_of(detection(label=Label(Side.LEFT)))
    unseen_change = nodule_of(detection(confidence=0.95, order=(3,)))
    for nodule, name, nodes_assessed, same in (
        (unseen_change, "1", False, True),
        (placed, "1", False, False),
        (usual, "R1", False, False),
        (usual, "1", True, False),
    ):
        content = key_image_content(nodule, name, nodes_assessed=nodes_assessed)
        assert (content == key_image_content(usual, "1", nodes_assessed=False)) is same
        assert np.array_equal(draw(nodule=nodule, name=name, nodes_assessed=nodes_assessed), draw()) is same


def test_only_the_key_frames_outline_is_drawn_and_the_nodule_stays_clear():
    other_frame = detection(frame=2, outline=box(400, 300, 50, 50), size=size_of(5))
    (nodule,) = aggregated(image(detection(), other_frame)).nodules
    scan = draw(nodule=nodule)[:480]
    assert (scan[80, 100:240] != 90).any(axis=1).all()
    assert (scan[85:155, 105:235] == 90).all()
    assert (scan[200:] == 90).all()


def test_the_outline_follows_a_small_frame_that_is_enlarged():
    scan = draw(FRAME[:240, :360])
    assert (scan[160, 202:478] != 90).any(axis=1).all()


@pytest.mark.parametrize("shape", [(16, 16), (2000, 40), (40, 2000), (1080, 1920, 3)])
def test_any_frame_gives_rgb_and_is_left_as_it_was(shape):
    frame = np.zeros(shape, np.uint8)
    picture = draw(frame, nodule_of(detection(), age_years=10))
    assert (picture.dtype, picture.shape[2]) == (np.uint8, 3)
    assert picture.shape[0] > shape[0]
    assert picture.shape[1] == max(720, shape[1])
    assert not frame.any()
