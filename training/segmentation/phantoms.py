"""Phantom scenes: a third scanner's worth of healthy glands and exactly outlined nodules."""

import numpy as np

from pipeline.phantoms.tissue import random_scan
from training.segmentation.scenes import Scene

FIRST_SEED = 10**9
"""Far from the seeds of the demo and the tests, whose phantoms must be new to the network."""
NODULE_COUNTS = (0, 0, 1, 1, 1, 2)


def phantom_scenes(numbers: range) -> list[Scene]:
    return [_scene(FIRST_SEED + number) for number in numbers]


def _scene(seed: int) -> Scene:
    scan = random_scan(seed, 288, 336, nodules=NODULE_COUNTS[seed % len(NODULE_COUNTS)])
    return Scene(scan.pixels, scan.nodule_mask * np.uint8(255), scan.gland * np.uint8(255))
