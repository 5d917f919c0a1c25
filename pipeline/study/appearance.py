"""A few numbers that tell views of one nodule from views of two."""

import cv2
import numpy as np

from pipeline.nodules.candidate import Candidate

SCENE_SIDE = 6


def appearance_of(candidate: Candidate) -> tuple[float, ...]:
    pixels, mask = candidate.view.pixels, candidate.mask.view(np.uint8)
    mean, spread = cv2.meanStdDev(pixels, mask=mask)
    scene = cv2.resize(pixels, (SCENE_SIDE, SCENE_SIDE), interpolation=cv2.INTER_AREA)
    return (round(mean.item(), 1), round(spread.item(), 1), *map(float, scene.ravel()))
