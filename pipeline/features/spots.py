"""The brightest spot in a nodule, at three sizes.

Measured in the view's own pixels: the standard patch shrinks a large nodule, and its specks with it.
"""

from typing import cast

import cv2
import numpy as np

from pipeline.core.arrays import Floats
from pipeline.core.compiled import compiled
from pipeline.features.patch import blur
from pipeline.nodules.candidate import Candidate
from pipeline.views.box import Box

SIGMAS = {"fine": 0.7, "medium": 1.6, "coarse": 3.0}
NAMES = (*(f"{size}_{measure}" for size in SIGMAS for measure in ("rise", "roundness")), "spread")
SURROUNDINGS = 12

_RIM = np.ones((7, 7), np.uint8)


def features(candidate: Candidate) -> dict[str, float]:
    """Measure the brightest spot at each size. All values are logarithms of grey levels."""
    rows, columns = candidate.mask.shape
    box = candidate.box.grown(SURROUNDINGS) & Box(0, 0, columns, rows)
    pixels, mask = candidate.view.pixels[box.slices], candidate.mask[box.slices].astype(np.uint8)
    core = cv2.erode(mask, _RIM).astype(np.uint8) & ~candidate.view.marks[box.slices]
    core = core if core.any() else mask
    grey = pixels.astype(np.float32)
    tissue = blur(grey, 6)
    values = {"spread": cv2.meanStdDev(pixels, mask=core)[1].item()}
    for size, sigma in SIGMAS.items():
        smooth = blur(grey, sigma)
        values[f"{size}_rise"] = cv2.minMaxLoc(smooth - tissue, core)[1]
        values[f"{size}_roundness"] = sigma**2 * cv2.minMaxLoc(_least_curvature(smooth), core)[1]
    return {name: float(np.log1p(max(value, 0))) for name, value in values.items()}


def _least_curvature(grey: Floats) -> Floats:
    """High at a dot, which falls off in every direction, and low along a streak or a cyst's wall."""
    curvature = np.empty_like(grey)
    _fill_least_curvature(
        cast(Floats, cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)), curvature
    )
    return curvature


@compiled
def _fill_least_curvature(padded: Floats, curvature: Floats) -> None:
    """The lesser eigenvalue of the negated Hessian, from 3 x 3 Sobel filters, in one pass."""
    quarter = np.float32(0.25)
    for y in range(len(curvature)):
        above, line, below, result = padded[y], padded[y + 1], padded[y + 2], curvature[y]
        for x in range(len(result)):
            falling, rising = above[x] + below[x + 2], above[x + 2] + below[x]
            mean = line[x + 1] - quarter * (falling + rising)
            # Half the difference of the two second derivatives, and the mixed one.
            skew = (line[x] + line[x + 2] - above[x + 1] - below[x + 1]) * np.float32(0.5)
            mixed = quarter * (falling - rising)
            result[x] = mean - np.sqrt(skew * skew + mixed * mixed)
