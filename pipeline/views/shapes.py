"""Connected components of a mask, at a cost that follows its set pixels and not its size."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from pipeline.core.arrays import Mask
from pipeline.core.compiled import compiled
from pipeline.views.box import Box


def points(mask: Mask) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the set pixels, several times faster than `np.nonzero`."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


@dataclass(frozen=True)
class Components:
    """The connected components of a mask, as lists of pixels."""

    at: tuple[np.ndarray, np.ndarray]
    """The rows and columns of all their pixels."""
    indices: np.ndarray
    """For each pixel, the index of its component."""
    corners: np.ndarray
    """For each component, its left, top, right and bottom."""

    @classmethod
    def of(cls, mask: Mask, connectivity: int = 8) -> Self:
        at = points(mask)
        return cls.labelled(
            at, cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)[1][at]
        )

    @classmethod
    def labelled(cls, at: tuple[np.ndarray, np.ndarray], labels: np.ndarray) -> Self:
        """Build the components from each pixel's label, which starts at 1."""
        indices, far = labels - 1, np.iinfo(np.intp).max
        corners = np.full((labels.max(initial=0), 4), (far, far, 0, 0), np.intp)
        _enclose(*at, indices, corners)
        return cls(at, indices, corners)

    @property
    def boxes(self) -> list[Box]:
        return [Box(*corners) for corners in self.corners.tolist()]

    @property
    def sizes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Widths, heights and areas."""
        left, top, right, bottom = self.corners.T
        return right - left, bottom - top, np.bincount(self.indices)

    def overlaps(self, mask: Mask) -> np.ndarray:
        """Count, for each component, its pixels that are in the mask."""
        return np.bincount(self.indices[mask[self.at]], minlength=len(self.corners))


@compiled
def _enclose(rows: np.ndarray, columns: np.ndarray, indices: np.ndarray, corners: np.ndarray) -> None:
    for point in range(len(indices)):
        box, x, y = corners[indices[point]], columns[point], rows[point]
        box[0], box[1], box[2], box[3] = (
            min(box[0], x),
            min(box[1], y),
            max(box[2], x + 1),
            max(box[3], y + 1),
        )
