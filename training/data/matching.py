"""Matches predicted outlines to the bounding boxes that a reader drew."""

from collections.abc import Sequence

from pipeline.core.arrays import Mask
from pipeline.nodules.overlap import LOCATED_IOU, box_iou


def match_boxes(masks: Sequence[Mask], boxes: Sequence[Mask]) -> list[int]:
    """Return the indices of the masks whose box IoU with some box reaches `LOCATED_IOU`, best first."""
    overlaps = [max((box_iou(mask, box) for box in boxes), default=0.0) for mask in masks]
    matched = [index for index, overlap in enumerate(overlaps) if overlap >= LOCATED_IOU]
    return sorted(matched, key=overlaps.__getitem__, reverse=True)
