import cv2
import numpy as np
import pytest

from pipeline.annotations.calipers import CaliperPair
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.from_calipers import apply_calipers, measured_candidate, outline_from_calipers
from pipeline.nodules.overlap import dice
from pipeline.nodules.segmentation import ViewMaps, boundary
from pipeline.views.box import Box
from pipeline.views.view import View

VIEW = View(np.full((300, 400), 90, np.uint8), np.zeros((300, 400), bool), 0, 0, 0, None)


def oval(x, y, width, height):
    mask = cv2.ellipse(np.zeros((300, 400), np.uint8), ((x, y), (width, height), 0), 1, cv2.FILLED)
    return Candidate(VIEW, mask > 0, confidence=0.9)


def across(x, y, width, height):
    return (
        CaliperPair((x - width / 2, y), (x + width / 2, y)),
        CaliperPair((x, y - height / 2), (x, y + height / 2)),
    )


BLANK = ViewMaps(*np.zeros((2, 8, 8), np.float32), presence=0.0, neck=1.0)


def maps_of(candidate, strength=1.0, **fields):
    nodule = strength * candidate.mask[2::4, 2::4].astype(np.float32)
    return ViewMaps(nodule, np.ones_like(nodule), presence=0.5, neck=1.0, **fields)


@pytest.mark.parametrize("pairs", [1, 2])
def test_calipers_match_the_outline_that_they_lie_on(pairs):
    left, right = oval(100, 150, 80, 60), oval(250, 150, 80, 60)
    assert measured_candidate(across(252, 148, 88, 62)[:pairs], [left, right]) is right
    assert measured_candidate(across(252, 148, 88, 62)[:pairs], [left]) is None


@pytest.mark.parametrize("nodule", [(200, 150, 60, 50), (200, 150, 190, 110), (100, 150, 140, 90)])
def test_a_nodule_in_a_measured_lobe_is_kept_and_lends_the_lobe_no_support(nodule):
    inside = oval(*nodule)
    results = apply_calipers(VIEW, [across(200, 150, 340, 110)], [inside], maps_of(inside), 1.0)
    by_group = {group: candidate for candidate, group in results}
    assert by_group[None] is inside
    assert by_group[0].from_calipers
    assert by_group[0].confidence < 0.01


def test_the_core_of_a_small_nodule_is_replaced():
    core = oval(190, 150, 40, 36)
    ((whole, group),) = apply_calipers(VIEW, [across(200, 150, 100, 80)], [core], maps_of(core), 1.0)
    assert (group, whole.from_calipers, whole.confidence) == (0, True, core.confidence)
    assert dice(whole.mask, oval(200, 150, 100, 80).mask) > 0.97


def test_a_nodule_is_kept_whole_when_a_part_of_it_is_measured():
    whole = oval(200, 150, 160, 120)
    results = apply_calipers(VIEW, [across(230, 150, 40, 30)], [whole], maps_of(whole), 1.0)
    assert [(found is whole, group) for found, group in results] == [(True, None), (False, 0)]


@pytest.mark.parametrize("pairs", [1, 2])
def test_an_outline_somewhat_larger_than_the_calipers_is_the_nodule_that_they_measure(pairs):
    larger, calipers = oval(215, 150, 134, 96), across(200, 150, 80, 70)[:pairs]
    assert measured_candidate(calipers, [larger]) is None
    ((found, group),) = apply_calipers(VIEW, [calipers], [larger], maps_of(larger), 1.0)
    assert (found.from_calipers, found.confidence, group) == (True, larger.confidence, 0)
    assert (found.box.width, found.box.height) == pytest.approx((80, 70 if pairs == 2 else 96), abs=2)


def test_the_core_of_a_large_named_nodule_is_that_nodule_and_keeps_its_outline():
    core, groups = oval(160, 150, 70, 60), [across(200, 150, 200, 110)]
    ((found, group),) = apply_calipers(VIEW, groups, [core], maps_of(core), 1.0, named=[0])
    assert (found is core, group) == (True, 0)


def test_each_group_gets_a_candidate_in_order_from_the_left():
    seen, unmeasured = oval(300, 150, 80, 60), oval(180, 150, 50, 40)
    groups = [across(300, 150, 80, 60), across(60, 150, 50, 40)]
    results = apply_calipers(VIEW, groups, [unmeasured, seen], BLANK, 1.0)
    assert [(found.from_calipers, group) for found, group in results] == [
        (True, 1),
        (False, None),
        (False, 0),
    ]
    assert results[0][0].confidence == 0


@pytest.mark.parametrize(
    "depth", [((210, 100), (180, 190)), ((140, 95), (130, 170)), ((200, 152), (200, 220))]
)
def test_the_outline_passes_through_every_caliper(depth):
    group = CaliperPair((100, 130), (290, 165)), CaliperPair(*depth)
    outline = boundary(outline_from_calipers(VIEW, group, BLANK, 1.0))
    for end in (group[0].start, group[0].end, *depth):
        assert abs(cv2.pointPolygonTest(outline, end, True)) <= 1.5


@pytest.mark.parametrize(("pixel_aspect", "height"), [(1.0, 90), (2.0, 45)])
def test_one_pair_gives_an_oval_of_the_usual_shape_in_tissue(pixel_aspect, height):
    box = Box.of_mask(outline_from_calipers(VIEW, across(200, 150, 120, 0)[:1], BLANK, pixel_aspect).mask)
    assert (box.width, box.height) == pytest.approx((120, height), abs=2)


def test_confidence_is_the_networks_support():
    maps = maps_of(oval(200, 150, 120, 100), 0.3, upside_down=True)
    drawn = outline_from_calipers(VIEW, across(200, 150, 100, 80), maps, 1.0)
    assert drawn.confidence == pytest.approx(0.15, abs=0.01)
    assert drawn.upside_down
    assert drawn.gland.all()
    assert outline_from_calipers(VIEW, across(50, 50, 40, 40), maps, 1.0).confidence == 0
