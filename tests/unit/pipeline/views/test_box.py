import numpy as np
import pytest

from pipeline.views.box import Box


@pytest.mark.parametrize(
    ("other", "expected"),
    [(Box(0, 0, 4, 4), 1), (Box(2, 0, 6, 4), 1 / 3), (Box(1, 1, 3, 3), 1 / 4), (Box(9, 9, 12, 12), 0)],
)
def test_iou_is_the_shared_area_over_the_covered_area(other, expected):
    box = Box(0, 0, 4, 4)
    assert box.iou(other) == other.iou(box) == expected


def test_empty_masks_have_boxes_that_overlap_nothing():
    empty = Box.of_mask(np.zeros((5, 5), bool))
    assert empty.iou(empty) == empty.iou(Box(0, 0, 5, 5)) == 0


def test_the_box_of_a_mask_encloses_its_pixels():
    mask = np.zeros((8, 8), bool)
    mask[2, 1] = mask[4, 6] = True
    assert Box.of_mask(mask) == Box(1, 2, 7, 5)
