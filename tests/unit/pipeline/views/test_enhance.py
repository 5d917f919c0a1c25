import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pipeline.bundle.manifest import Enhancement
from pipeline.views.enhance import enhance, hybrid_median, resize

pictures = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(0, 255))


@given(pictures)
def test_the_hybrid_median_is_the_median_of_two_medians_and_the_pixel(pixels):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(pixels, 1, "edge"), (3, 3))
    windows = windows.reshape(*pixels.shape, 9)
    plus, cross = np.median(windows[..., [1, 3, 4, 5, 7]], -1), np.median(windows[..., ::2], -1)
    assert np.array_equal(hybrid_median(pixels), np.median([pixels, plus, cross], 0))


@given(pictures)
def test_any_view_comes_out_at_the_size_of_the_network(pixels):
    assert enhance(pixels, Enhancement(rows=32, columns=48)).shape == (32, 48)


def test_shrinking_averages_speckle_and_does_not_alias_it():
    speckle = np.random.default_rng(0).integers(0, 256, (800, 1000), np.uint8)
    assert resize(speckle, 160, 192).std() < speckle.std() / 4


def test_clahe_lifts_faint_contrast():
    faint = np.random.default_rng(0).integers(80, 100, (160, 192), np.uint8)
    settings = Enhancement(rows=160, columns=192, denoise=False)
    assert enhance(faint, settings).std() > 1.5 * faint.std()
