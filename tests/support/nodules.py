"""Small speckled scenes with a nodule whose properties are known, and real outlines."""

from dataclasses import replace

import cv2
import numpy as np

from pipeline.features.measure import FEATURE_NAMES, measure
from pipeline.nodules.candidate import Candidate
from pipeline.views.view import View
from training.data.ddti import read_ddti

ROWS, COLUMNS = 280, 360
Y, X = np.mgrid[:ROWS, :COLUMNS]
CENTRE = (180, 140)


def candidate_of(pixels, mask, marks=None, pixel_aspect=1.0):
    marks = np.zeros(mask.shape, bool) if marks is None else marks
    return Candidate(View(pixels, marks, 0, 0, 0, None), mask, pixel_aspect)


def measured(candidate, prefix=("sono", "ctirads"), gland=None):
    names = [name for name in FEATURE_NAMES if name.startswith(prefix)]
    return dict(zip(names, measure(replace(candidate, gland=gland), names).tolist(), strict=True))


def oval(width=130, height=100, centre=CENTRE, lobes=0, depth=0.0):
    x, y = (X - centre[0]) / (width / 2), (Y - centre[1]) / (height / 2)
    return np.hypot(x, y) <= 1 + depth * np.cos(lobes * np.arctan2(y, x))


def speckled(echoes, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(echoes.shape), (0, 0), 1.6, sigmaY=1)
    return np.clip(echoes * (1 + 0.12 * noise / noise.std()), 0, 255).round().astype(np.uint8)


def ddti_candidates(folder, every=1):
    """Each sample of the set that has an outline, with the first of its outlines."""
    for sample in read_ddti(folder)[::every]:
        if sample.nodules:
            pixels = cv2.imread(sample.image, cv2.IMREAD_GRAYSCALE)
            yield sample, candidate_of(pixels, sample.nodules[0].mask(*pixels.shape))
