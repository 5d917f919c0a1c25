"""A few numbers that tell views of one nodule from views of two.

They are stored with the findings, so a change of their meaning needs a change of their count: grouping keeps
apart any detection whose appearance it cannot read.
"""

import cv2
import numpy as np

from pipeline.nodules.candidate import Candidate

ECHOES = 4
"""Grey levels that hold from plane to plane: the nodule's mean and spread, and the means above and below."""
SCENE_SIDE = 6
"""The cells of a thumbnail of the nodule in its surroundings, which holds only within a plane."""
LENGTH = ECHOES + SCENE_SIDE**2

_SCENE_REACH = 2.0
_SAMPLES = 8 * SCENE_SIDE


def appearance_of(candidate: Candidate) -> tuple[float, ...]:
    """Return the nodule's grey levels, and then a thumbnail of it in its surroundings."""
    pixels, mask = candidate.view.pixels, candidate.mask.view(np.uint8)
    left, top, width, height = candidate.box.rectangle
    box = np.s_[top : top + height, left : left + width]
    mean, spread = cv2.meanStdDev(pixels[box], mask=mask[box])

    middle, band = np.s_[left + width // 4 : left + 3 * width // 4 + 1], height // 3 + 1
    above = pixels[max(0, top - band) : top + 1, middle]
    below = pixels[top + height - 1 : top + height + band, middle]
    echoes = mean.item(), spread.item(), cv2.mean(above)[0], cv2.mean(below)[0]

    # Centred on the nodule and scaled with it, so that sliding the probe or zooming changes little.
    across, down = (_SCENE_REACH * side / _SAMPLES for side in (width, height))
    origin = left + (width - across * _SAMPLES) / 2, top + (height - down * _SAMPLES) / 2
    sampling = np.array([[across, 0, origin[0]], [0, down, origin[1]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(
        pixels, sampling, (_SAMPLES, _SAMPLES), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    scene = cv2.resize(patch, (SCENE_SIDE, SCENE_SIDE), interpolation=cv2.INTER_AREA)
    return (*(round(level, 1) for level in echoes), *scene.ravel().astype(float).tolist())
