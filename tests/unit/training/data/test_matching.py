from training.data.drawings import BoxDrawing
from training.data.matching import match_boxes


def rectangle(left, right):
    return BoxDrawing(left, 0, right, 10).mask(10, 100)


def test_matches_come_best_first_and_start_at_an_iou_of_three_tenths():
    masks = [rectangle(0, 2), rectangle(0, 3), rectangle(50, 60), rectangle(0, 8)]
    assert match_boxes(masks, [rectangle(0, 10)]) == [3, 1]
    assert match_boxes(masks, [rectangle(0, 10), rectangle(50, 60)]) == [2, 3, 1]


def test_the_first_of_equal_matches_leads():
    assert match_boxes([rectangle(0, 5), rectangle(5, 10)], [rectangle(0, 10)]) == [0, 1]


def test_nothing_matches_without_boxes():
    assert match_boxes([rectangle(0, 10)], []) == []
