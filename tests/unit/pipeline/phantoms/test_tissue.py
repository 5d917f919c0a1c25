import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin
from pipeline.phantoms.neck import MAX_NODULES, Neck, random_neck
from pipeline.phantoms.nodule import PhantomNodule
from pipeline.phantoms.probe import over_lobe, over_nodule
from pipeline.phantoms.scanner import FOCUS_MM, Scanner
from pipeline.phantoms.tissue import random_scan, scan

seeds = st.integers(0, 2**31)


def central_scan(nodule, plane=Plane.TRANSVERSE, seed=0):
    neck = Neck(seed, (nodule,))
    return scan(neck, over_nodule(neck, 0, plane), 400, 400, scanner=Scanner())


def core(mask):
    return cv2.erode(mask.view(np.uint8), np.ones((15, 15), np.uint8)) > 0


def test_a_seed_gives_one_scan_and_another_seed_another():
    assert np.array_equal(random_scan(1, 96, 112).pixels, random_scan(1, 96, 112).pixels)
    assert not np.array_equal(random_scan(1, 96, 112).pixels, random_scan(2, 96, 112).pixels)


def test_the_speckle_seed_leaves_the_anatomy_alone():
    neck = random_neck(3, 1)
    first, second = (scan(neck, over_nodule(neck), 200, 200, seed=seed) for seed in (0, 1))
    assert np.array_equal(first.nodules[0], second.nodules[0])
    assert np.array_equal(first.gland, second.gland)
    assert (first.pixels != second.pixels).mean() > 0.8


def test_two_necks_share_no_speckle():
    def speckle(neck):
        pixels = scan(neck, over_lobe(neck), 300, 300, scanner=Scanner()).pixels.astype(np.float32)
        return (pixels - cv2.blur(pixels, (5, 5))).ravel()

    assert abs(np.corrcoef(speckle(Neck(1)), speckle(Neck(2)))[0, 1]) < 0.1


@given(seeds, st.integers(0, MAX_NODULES))
def test_a_random_scan_shows_gland_and_shows_a_nodule_if_there_is_one(seed, nodules):
    view = random_scan(seed, 96, 112, nodules=nodules)
    assert view.gland.mean() > 0.02
    assert view.nodule_mask.any() == (nodules > 0)
    assert sum(mask.sum() for mask in view.nodules.values()) == view.nodule_mask.sum()


@given(seeds, st.sampled_from([Plane.TRANSVERSE, Plane.LONGITUDINAL]))
def test_a_central_view_shows_the_stated_size(seed, plane):
    neck = random_neck(seed, 1)
    nodule = neck.nodules[0]
    view = scan(neck, over_nodule(neck, 0, plane), 300, 400)
    _, _, width, height = cv2.boundingRect(view.nodules[0].view(np.uint8))
    across = nodule.width_mm if plane is Plane.TRANSVERSE else nodule.length_mm
    assert np.multiply((width, height), view.mm_per_pixel) == pytest.approx(
        (across, nodule.height_mm), abs=0.4
    )


@pytest.mark.parametrize("seed", range(3))
def test_echogenicities_are_ordered_about_the_gland(seed):
    levels = {}
    for echogenicity in Echogenicity:
        view = central_scan(PhantomNodule(echogenicity=echogenicity, seed=seed), seed=seed)
        levels[echogenicity.value] = np.median(view.pixels[core(view.nodules[0])])
    order = ["anechoic", "very_hypoechoic", "hypoechoic", "isoechoic", "hyperechoic"]
    assert sorted(levels, key=levels.get) == order
    assert levels["hypoechoic"] < Scanner().gland_grey < levels["hyperechoic"]


def test_fluid_grows_from_solid_to_cystic():
    def fluid(composition):
        view = central_scan(PhantomNodule(composition=composition, echogenicity=Echogenicity.ISOECHOIC))
        return (view.pixels[core(view.nodules[0])] < 40).mean()

    assert fluid(Composition.SOLID) < 0.05
    assert 0.15 < fluid(Composition.MIXED) < 0.9
    assert fluid(Composition.CYSTIC) > 0.95


def test_a_cyst_brightens_and_a_coarse_calcification_shades_what_lies_behind():
    def behind(**descriptors):
        view = central_scan(PhantomNodule(**descriptors))
        bottom = np.nonzero(view.nodules[0])[0].max()
        return view.pixels[bottom + 5 : bottom + 45, 195:205].mean()

    assert behind(composition=Composition.CYSTIC) > behind() + 10
    assert behind(foci=frozenset({Focus.MACRO})) < behind() - 20


def test_rough_margins_are_longer_than_smooth_ones():
    def perimeter(margin):
        mask = central_scan(PhantomNodule(margin=margin)).nodules[0].view(np.uint8)
        (contour, *_), _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        return cv2.arcLength(contour, True) / cv2.arcLength(cv2.convexHull(contour), True)

    assert perimeter(Margin.IRREGULAR) > perimeter(Margin.SMOOTH) + 0.03


@pytest.mark.parametrize("plane", [Plane.TRANSVERSE, Plane.LONGITUDINAL])
def test_punctate_foci_are_bright_and_a_millimetre_wide(plane):
    plain = PhantomNodule(18, 14, 20)
    dotted = central_scan(replace(plain, foci=frozenset({Focus.PUNCTATE})), plane)
    added = dotted.pixels.astype(int) - central_scan(plain, plane).pixels
    _, labels, stats, _ = cv2.connectedComponentsWithStats((added > added.max() / 2).view(np.uint8))
    widths = [stats[labels[y, x], cv2.CC_STAT_WIDTH] * dotted.mm_per_pixel[0] for x, y in dotted.foci]
    assert len(widths) >= 3
    assert np.median(widths) == pytest.approx(FOCUS_MM, abs=0.25)
    assert all(dotted.nodules[0][y, x] and dotted.pixels[y, x] > 180 for x, y in dotted.foci)


def test_impossible_requests_are_refused():
    with pytest.raises(ValueError, match="2 to 80 mm"):
        PhantomNodule(width_mm=0)
    with pytest.raises(ValueError, match="0 to 6 nodules"):
        random_neck(0, 7)


def test_the_renderer_needs_no_dicom_library():
    code = "import sys, pipeline.phantoms.tissue; sys.exit('pydicom' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
