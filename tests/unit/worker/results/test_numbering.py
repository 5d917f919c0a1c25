from dataclasses import replace

from tests.support.detections import box, detection, nodule_of
from worker.results.numbering import number_nodules


def at(left):
    return nodule_of(detection(outline=box(left, 50, 60, 40)))


def test_a_nodule_keeps_its_number_when_another_bundle_outlines_it_a_little_differently():
    assert number_nodules([at(205), at(5)], {1: at(0), 2: at(200)}) == [2, 1]


def test_the_number_of_a_nodule_that_has_gone_is_not_given_to_another():
    assert number_nodules([at(200)], {1: at(0)}) == [2]


def test_merged_nodules_take_the_older_number_and_split_ones_share_none():
    merged = replace(at(0), views=at(0).views + at(200).views)
    assert number_nodules([merged], {1: at(0), 2: at(200)}) == [1]
    assert number_nodules([at(0), at(200)], {1: merged}) == [1, 2]
