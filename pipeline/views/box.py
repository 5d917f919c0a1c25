"""A rectangle of pixels."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from pipeline.core.arrays import Mask
from pipeline.dicom.header import Region


class Box(NamedTuple):
    """A rectangle of pixels, with `&` for intersection and `|` for union. Right and bottom are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of_region(cls, region: Region) -> Self:
        return cls(region.left, region.top, region.right, region.bottom)

    @classmethod
    def of_mask(cls, mask: Mask) -> Self:
        """Return the bounding box of the mask's set pixels."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(left, top, left + width, top + height)

    @property
    def width(self) -> int:
        return max(0, self.right - self.left)

    @property
    def height(self) -> int:
        return max(0, self.bottom - self.top)

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def rectangle(self) -> tuple[int, int, int, int]:
        """Left, top, width and height, as OpenCV gives them."""
        return self.left, self.top, self.width, self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def __and__(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def __or__(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def iou(self, other: "Box") -> float:
        """Return the intersection over the union, or 0 if both boxes are empty."""
        shared = (self & other).area
        return shared / max(self.area + other.area - shared, 1)

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def shifted(self, right: int, down: int) -> "Box":
        return Box(self.left + right, self.top + down, self.right + right, self.bottom + down)

    def scaled(self, factor: int) -> "Box":
        return Box(*(side * factor for side in self))

    def reduced(self, factor: int) -> "Box":
        """Return the box in cells of `factor` pixels, to the nearest cell."""
        return Box(*((side + factor // 2) // factor for side in self))
