"""The brightest spot in a nodule, at three sizes.

Measured in the view's own pixels: the standard patch shrinks a large nodule, and its specks with it.
"""

import cv2
import numpy as np

from pipeline.core.arrays import Floats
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
    box = Box.of_mask(candidate.mask).grown(SURROUNDINGS) & Box(0, 0, columns, rows)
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
    across, down, mixed = (cv2.Sobel(grey, -1, *order, scale=-0.25) for order in ((2, 0), (0, 2), (1, 1)))
    return np.asarray((across + down) / 2 - np.hypot((across - down) / 2, mixed), np.float32)
