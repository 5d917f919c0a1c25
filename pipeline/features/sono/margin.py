"""How distinct the margin is, and the halo or bright rim along it."""

import cv2
import numpy as np

from pipeline.core.arrays import Floats
from pipeline.features.patch import Patch
from pipeline.features.rays import Rays, span

NAMES = (
    "margin_contrast", "margin_sharpness", "margin_variation", "margin_indistinct", "halo_depth",
    "halo_share", "rim_brightness",
)  # fmt: skip

SEARCH_DISTANCE = 6
"""How far from the outline the true margin is looked for."""
DISTINCT = 3.0
"""A margin is distinct where it is this many times as steep as the tissue beside it. Speckle reaches 2."""
HALO = 0.15
"""A halo is darker than both its sides by this share of the surroundings' echo."""

_INSIDE, _EDGE, _OUTSIDE = (
    span(-15, -SEARCH_DISTANCE - 1),
    span(-SEARCH_DISTANCE, SEARCH_DISTANCE),
    span(SEARCH_DISTANCE + 1, 15),
)
_ALONG = 4


def features(patch: Patch) -> dict[str, float]:
    profiles = _profiles(patch.rays) / np.float32(patch.surroundings)
    if not profiles.size:  # The nodule fills the view.
        return dict.fromkeys(NAMES, 0.0)
    inside, outside = _mean(profiles[_INSIDE]), _mean(profiles[_OUTSIDE])
    slopes = abs(profiles[1:] - profiles[:-1])
    steepest = slopes[_EDGE].max(axis=0)
    texture = (_mean(_mean(slopes[_INSIDE])) + _mean(_mean(slopes[_OUTSIDE]))) / 2 + 1e-3
    sharpness = float(_mean(steepest))
    halo = np.maximum(np.minimum(inside, outside) - profiles[_EDGE].min(axis=0), 0)
    rim = np.maximum(profiles[_EDGE].max(axis=0) - np.maximum(inside, outside), 0)
    return {
        "margin_contrast": float(_mean(outside - inside)),
        "margin_sharpness": sharpness / float(texture),
        "margin_variation": float(_mean((steepest - sharpness) ** 2)) ** 0.5 / (sharpness + 1e-3),
        "margin_indistinct": np.count_nonzero(steepest < DISTINCT * texture) / len(steepest),
        "halo_depth": float(_mean(halo)),
        "halo_share": np.count_nonzero(halo > HALO) / len(halo),
        "rim_brightness": float(_mean(rim)),
    }


def _profiles(rays: Rays) -> Floats:
    """A column for each ray that is seen at the margin, averaged with its neighbours to quiet the speckle."""
    ring = cv2.copyMakeBorder(rays.pixels, _ALONG, _ALONG, 0, 0, cv2.BORDER_WRAP).astype(np.float32)
    smooth = cv2.GaussianBlur(ring, (5, 2 * _ALONG + 1), sigmaX=1, sigmaY=2)[_ALONG:-_ALONG]
    return np.ascontiguousarray(smooth[rays.seen[:, _EDGE].all(axis=1)].T, np.float32)


def _mean(values: Floats) -> Floats:
    """Along the first axis. On arrays this small, `numpy.mean` spends most of its time getting ready."""
    means: Floats = np.add.reduce(values) / len(values)
    return means
