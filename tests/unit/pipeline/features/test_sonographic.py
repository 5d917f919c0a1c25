"""The `sono` and `ctirads` features, on scenes whose answer is known."""

import math

import cv2
import numpy as np
import pytest
from scipy.stats import spearmanr

from tests.support.nodules import X, Y, candidate_of, ddti_candidates, measured, oval, speckled


def echoes(nodule=60.0, mask=None):
    return np.where(oval() if mask is None else mask, nodule, 120.0)


def read(scene, mask=None, **keywords):
    mask = oval() if mask is None else mask
    gland = keywords.pop("gland", None)
    values = measured(candidate_of(speckled(scene), mask, **keywords), gland=gland)
    return {name.partition(".")[2]: value for name, value in values.items()}


def dots(size, *places):
    return np.any([oval(size, size, place) for place in places], axis=0)


@pytest.mark.parametrize("share", [0.5, 1.0, 1.4])
def test_echo_against_the_surroundings(share):
    values = read(echoes(120 * share))
    assert values["echo_ratio"] == pytest.approx(share, rel=0.05)
    assert values["echo_rank"] == pytest.approx(0.5 + np.sign(share - 1) / 2, abs=0.06)
    assert values["hypoechoic_fraction"] == pytest.approx(float(share < 0.75), abs=0.02)


def test_echo_against_the_gland_and_the_strap_muscles():
    gland = (X > 200) & (Y > 84)
    scene = np.select([oval(), Y < 15, Y < 70, gland], [60, 200, 40, 150], 80).astype(float)
    values = read(scene, gland=gland)
    assert values["gland_ratio"] == pytest.approx(60 / 150, rel=0.05)
    assert values["muscle_ratio"] == pytest.approx(60 / 40, rel=0.08)


def test_an_empty_gland_mask_is_no_gland_mask():
    values = read(echoes(), gland=np.zeros_like(oval()))
    assert values == read(echoes())
    assert values["gland_ratio"] == values["echo_ratio"]


def test_a_half_cystic_nodule():
    solid, mixed = read(echoes(120)), read(np.where(oval() & (X < 180), 4, 120.0))
    assert solid["cystic_fraction"] == 0
    assert mixed["cystic_fraction"] == pytest.approx(0.5, abs=0.04)
    assert mixed["solid_ratio"] == pytest.approx(1, abs=0.06)
    assert mixed["heterogeneity"] > 5 * solid["heterogeneity"]
    assert mixed["small_foci"] + mixed["large_foci"] == 0


def test_a_halo_and_a_bright_rim():
    ring = oval(136, 106) & ~oval(126, 96)
    plain, halo, rim = (read(np.where(ring, echo, 120.0)) for echo in (120, 40, 220))
    assert halo["halo_share"] > 0.95 > 0.1 > plain["halo_share"]
    assert halo["halo_depth"] > 0.4 > 0.1 > rim["halo_depth"]
    assert rim["rim_brightness"] > 0.4 > 0.1 > halo["rim_brightness"]


def test_sharp_blurred_and_half_blurred_margins():
    blurred_scene = cv2.GaussianBlur(echoes(), (0, 0), 12)
    sharp, blurred, half = map(read, (echoes(), blurred_scene, np.where(X < 180, echoes(), blurred_scene)))
    for name in ("margin_sharpness", "edge_sharpness", "edge_intensity"):
        assert sharp[name] > half[name] > blurred[name]
    assert sharp["margin_indistinct"] == 0 < half["margin_indistinct"] < blurred["margin_indistinct"]
    assert half["margin_variation"] > 2 * sharp["margin_variation"]
    assert sharp["margin_contrast"] == pytest.approx(0.5, abs=0.03)


def test_shapes():
    masks = oval(110, 110), oval(140, 70), oval(lobes=5, depth=0.15), oval(lobes=13, depth=0.08)
    disc, flat, lobed, spiky = (read(echoes(mask=mask), mask) for mask in masks)
    assert (disc["circularity"], flat["circularity"]) == pytest.approx((1, 0.841), abs=0.015)
    assert (flat["aspect_ratio"], flat["roundness"]) == pytest.approx((0.5, 0.5), abs=0.02)
    assert (
        min(flat["ellipticity"], flat["solidity"])
        > 0.985
        > 0.95
        > max(lobed["ellipticity"], lobed["solidity"])
    )
    assert lobed["lobulation"] == pytest.approx(0.15, abs=0.03)
    assert spiky["spiculation"] == pytest.approx(0.08, abs=0.02)
    assert max(flat["lobulation"], flat["spiculation"], flat["deepest_notch"]) < 0.015
    assert lobed["deepest_notch"] > 0.05


def test_shape_is_that_of_the_tissue_when_pixels_are_not_square():
    values = read(echoes(mask=oval(120, 80)), oval(120, 80), pixel_aspect=1.5)
    for name in ("height_over_width", "aspect_ratio", "roundness", "circularity"):
        assert values[name] == pytest.approx(1, abs=0.025)


def test_foci_are_counted_by_size_and_marks_are_not_foci():
    small, large = dots(5, (150, 120), (200, 130), (170, 165)), dots(18, (210, 155))
    plain, dotted = read(echoes(100)), read(np.where(small | large, 235, echoes(100)))
    assert (plain["small_foci"], plain["large_foci"], plain["microcalcification"]) == (0, 0, 0)
    assert (dotted["small_foci"], dotted["large_foci"]) == (3, 1)
    area = small.sum() / 3 * 96**2 / (130 * 100)
    assert dotted["microcalcification"] == pytest.approx(3 * 1.2 * 3 / math.sqrt(area), rel=0.15)
    for name in ("small_foci_contrast", "large_foci_contrast"):
        assert dotted[name] > 2 * plain[name]
    marked = read(np.where(small | large, 235, echoes(100)), marks=small | large)
    assert (marked["small_foci"], marked["large_foci"], marked["bright_fraction"]) == (0, 0, 0)


def test_a_speck_in_a_large_nodule_is_a_round_spot_and_a_streak_or_a_mark_is_not():
    nodule, speck, streak = oval(300, 240), dots(4, (150, 120)), oval(200, 4)

    def spots(bright, **keywords):
        pixels = speckled(np.where(bright, 220, echoes(80, nodule)))
        return measured(candidate_of(pixels, nodule, **keywords), "spots")

    plain, dotted = spots(~np.ones_like(speck)), spots(speck)
    assert dotted["spots.fine_rise"] > plain["spots.fine_rise"] + 1
    assert dotted["spots.medium_roundness"] > spots(streak)["spots.medium_roundness"] + 0.5
    assert spots(speck, marks=dots(12, (150, 120)))["spots.fine_rise"] < plain["spots.fine_rise"] + 0.1


def test_enhancement_and_shadow():
    behind = (Y > 140) & ~oval()
    enhanced = read(np.where(behind & (abs(X - 180) < 65), 180, echoes()))
    shadowed = read(np.where(behind & (abs(X - 180) < 10), 20, echoes()))
    assert (enhanced["posterior_ratio"], enhanced["posterior_shadow"]) == pytest.approx((1.5, 0), abs=0.07)
    assert shadowed["posterior_shadow"] > 0.7


def test_the_co_occurrence_values_of_stripes():
    """Two levels in upright stripes, half a patch wide: nearly every pair is of equals."""
    pixels = np.where(X < 180, 40, 104).astype(np.uint8)
    values = measured(candidate_of(pixels, oval()), "ctirads")
    expected = {"entropy": 1.1, "energy": 0.49, "inverse_variance": 0.99, "correlation": 0.98, "variance": 4}
    assert {name: values[f"ctirads.{name}"] for name in expected} == pytest.approx(expected, rel=0.06)


def test_black_screen_round_the_scan_changes_nothing():
    pixels = speckled(echoes())
    moved = [np.pad(layer, ((90, 10), (35, 200))) for layer in (pixels, oval())]
    assert measured(candidate_of(*moved)) == measured(candidate_of(pixels, oval()))


def doubled(candidate):
    pixels = cv2.resize(candidate.view.pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    return candidate_of(pixels, cv2.resize(candidate.mask.view(np.uint8) * 255, None, fx=2, fy=2) > 127)


def dimmed(candidate):
    return candidate_of(cv2.convertScaleAbs(candidate.view.pixels, alpha=0.75), candidate.mask)


def shifted(candidate):
    return candidate_of(candidate.view.pixels, np.roll(candidate.mask, (1, 2), (0, 1)))


@pytest.mark.parametrize(("change", "least"), [(doubled, 0.9), (dimmed, 0.95), (shifted, 0.85)])
def test_real_nodules_keep_their_order_and_level(shared_data, change, least):
    candidates = [candidate for _, candidate in ddti_candidates(shared_data / "ddti", every=2)]
    before, after = (
        [measured(nodule, "sono") for nodule in nodules] for nodules in (candidates, map(change, candidates))
    )
    for name in before[0]:
        old, new = (np.array([values[name] for values in table]) for table in (before, after))
        assert spearmanr(old, new).statistic > least, name
        assert abs(new.mean() - old.mean()) < 0.35 * old.std(), name
