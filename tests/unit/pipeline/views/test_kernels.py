"""Each compiled loop against the OpenCV call that it stands in for."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.views.blocks import block_means
from pipeline.views.shapes import Components, points
from pipeline.views.strokes import _heights, ridges

SEEDS, SIDES = st.integers(0, 1000), st.integers(1, 30)


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


@given(SEEDS, SIDES, SIDES, st.integers(1, 7), st.integers(1, 7))
def test_block_means_are_those_of_area_resizing(seed, rows, columns, down, across):
    pixels = noise(seed, (rows + 1) * down - 1, (columns + 1) * across - 1)
    whole = pixels[: rows * down, : columns * across]
    expected = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
    np.testing.assert_array_equal(block_means(pixels, down, across), expected)


@given(SEEDS, SIDES, SIDES, st.integers(0, 256))
def test_shapes_have_the_statistics_of_connected_components(seed, rows, columns, level):
    mask = noise(seed, rows, columns) < level
    shapes, expected = Components.of(mask), cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:]
    np.testing.assert_array_equal(np.column_stack([shapes.corners[:, :2], *shapes.sizes]), expected)


@given(SEEDS, SIDES, st.integers(1, 14))
def test_heights_are_those_of_a_top_hat_up_to_the_edges(seed, columns, reach):
    pixels = noise(seed, 3, columns)
    heights = _heights(pixels, *points(np.ones(pixels.shape, bool)), reach)
    np.testing.assert_array_equal(heights, ridges(pixels, 1, 2 * reach + 1).ravel())
