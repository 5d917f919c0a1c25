import logging
import warnings

import numpy as np
import pytest
import radiomics
import SimpleITK as sitk  # noqa: N813
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pipeline.features.measure import FEATURE_NAMES
from pipeline.features.radiomics.region import MAX_PIXELS, cut_region
from tests.support.nodules import candidate_of, ddti_candidates, measured, oval, speckled

CLASSES = ("shape2D", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm")


def reference(pixels, mask, spacing=(1.0, 1.0), classes=CLASSES):
    radiomics.logger.setLevel(logging.ERROR)
    rows, columns = mask.nonzero()
    box = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    # With uint8 pixels and NumPy 2, PyRadiomics's bin edges overflow.
    image, label = (sitk.GetImageFromArray(np.pad(part[box], 1).astype(np.int16)) for part in (pixels, mask))
    image.SetSpacing(spacing)
    label.SetSpacing(spacing)
    with warnings.catch_warnings(action="ignore"):
        return {
            f"radiomics.{kind}.{name}": float(np.real(value))
            for kind in classes
            for name, value in radiomics.getFeatureClasses()[kind](image, label).execute().items()
        }


def assert_equal(candidate, expected):
    ours = measured(candidate, "radiomics")
    assert {name: ours[name] for name in expected} == pytest.approx(expected, rel=1e-6, abs=1e-7)


def test_the_names_are_the_102_of_pyradiomics():
    theirs = reference(speckled(np.full(oval().shape, 100.0)), oval())
    assert len(theirs) == 102
    assert {name for name in FEATURE_NAMES if name.startswith("radiomics.")} == set(theirs)


def test_real_outlines(shared_data):
    candidates = [candidate for _, candidate in ddti_candidates(shared_data / "ddti", every=6)]
    assert len(candidates) > 60
    for candidate in candidates:
        assert_equal(candidate, reference(candidate.view.pixels, candidate.mask))


@st.composite
def small_regions(draw):
    shape = draw(
        st.tuples(st.integers(1, 9), st.integers(1, 9)) | st.sampled_from([(1, 40), (40, 1), (2, 30)])
    )
    greys = draw(st.sampled_from([st.integers(0, 255), st.sampled_from([0, 24, 25, 255]), st.just(77)]))
    mask = draw(arrays(bool, shape, fill=st.nothing()).filter(np.any) | st.just(np.ones(shape, bool)))
    return draw(arrays(np.uint8, shape, elements=greys, fill=st.nothing())), mask


@settings(max_examples=200)
@given(small_regions(), st.sampled_from([1.0, 0.5, 1.25]))
@example((np.array([[0, 0, 0], [0, 0, 100]], np.uint8), np.ones((2, 3), bool)), 1.0)
@example((np.full((1, 1), 9, np.uint8), np.ones((1, 1), bool)), 1.0)
@example((np.arange(0, 250, 10, dtype=np.uint8).reshape(5, 5), np.eye(5, dtype=bool)), 1.0)
def test_tiny_flat_thin_and_scattered_regions(region, aspect):
    pixels, mask = region
    candidate = candidate_of(pixels, mask, pixel_aspect=aspect)
    ours, theirs = measured(candidate, "radiomics"), reference(pixels, mask, (1.0, aspect))
    assert np.isfinite(list(ours.values())).all()
    # Where a divisor is zero, PyRadiomics may divide by its rounding error.
    assert_equal(candidate, {name: value for name, value in theirs.items() if abs(value) < 1e14})


def test_marks_are_left_out_of_the_texture_but_not_of_the_shape():
    pixels, mask = speckled(np.full(oval().shape, 100.0)), oval()
    marks = oval(20, 6)
    pixels[marks] = 255
    expected = reference(pixels, mask, classes=CLASSES[:1]) | reference(
        pixels, mask & ~marks, classes=CLASSES[1:]
    )
    assert_equal(candidate_of(pixels, mask, marks), expected)


def test_a_huge_nodule_is_thinned_and_keeps_its_size():
    mask = np.kron(oval(300, 240), np.ones((4, 4), bool))
    candidate = candidate_of(speckled(np.full(mask.shape, 100.0)), mask)
    region = cut_region(candidate)
    assert region.pixels.size <= MAX_PIXELS
    assert_equal(candidate, reference(region.pixels, region.outline, (region.across, region.down)))
    assert measured(candidate, "radiomics")["radiomics.shape2D.PixelSurface"] == pytest.approx(
        mask.sum(), rel=0.01
    )
