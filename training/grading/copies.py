"""Augmented copies of a nodule: other outlines, other scanners, and simulated fluid and calcium."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.core.arrays import Mask, Pixels
from pipeline.core.descriptors import Composition, Echogenicity, Focus
from pipeline.nodules.candidate import Candidate
from pipeline.views.box import Box
from training.data import lesions
from training.data.restyle import restyle, smooth_noise
from training.data.sample import Labels
from training.grading.jitter import jitter
from training.recipes.recipe import Recipe

USUAL_WIDTH_MM = 42
"""The typical width of a linear probe's view. Most training images have no scale."""
CYST = Labels(
    malignant=False, composition=Composition.CYSTIC, echogenicity=Echogenicity.ANECHOIC, foci=frozenset()
)
CYST_SHARE = 0.3
"""The fraction of nodules that get a copy as a cyst. Only nodules with descriptors get simulated foci."""
WITH_FOCUS = {
    Focus.PUNCTATE: lesions.with_punctate_foci,
    Focus.MACRO: lesions.with_macrocalcification,
    Focus.RIM: lesions.with_rim,
}


class Origin(StrEnum):
    """How a row of the nodule table was made."""

    ORIGINAL = "original"
    JITTERED = "jittered"
    CROP_ONLY = "crop_only"
    """Jittered too, but with the original's features: only a network gains from more than one copy."""
    SIMULATED = "simulated"


class AugmentedCopy(NamedTuple):
    candidate: Candidate
    labels: Labels
    origin: Origin


def copies_of(candidate: Candidate, labels: Labels, recipe: Recipe) -> Iterator[AugmentedCopy]:
    """Yield the original nodule, then its jittered and simulated copies."""
    # Seeded by the outline, so that a nodule's copies do not depend on what else is in the table.
    rng = np.random.default_rng(zlib.crc32(candidate.mask.tobytes()))
    yield AugmentedCopy(candidate, labels, Origin.ORIGINAL)
    near = _surroundings(candidate)

    def varied(pixels: Pixels) -> Candidate:
        view = replace(near.view, pixels=restyle(pixels, rng) if recipe.restyle else pixels)
        return replace(near, view=view, mask=jitter(near.mask, rng))

    for number in range(recipe.jittered_copies):
        yield AugmentedCopy(varied(near.view.pixels), labels, Origin.CROP_ONLY if number else Origin.JITTERED)
    if recipe.simulate:
        pixels_per_mm = candidate.mask.shape[1] / USUAL_WIDTH_MM
        for pixels, shown in _simulated(near, labels, pixels_per_mm, rng):
            yield AugmentedCopy(varied(pixels), shown, Origin.SIMULATED)


def _simulated(
    nodule: Candidate, labels: Labels, pixels_per_mm: float, rng: np.random.Generator
) -> Iterator[tuple[Pixels, Labels]]:
    pixels, mask = nodule.view.pixels, nodule.mask
    if rng.random() < CYST_SHARE:
        yield lesions.with_fluid(pixels, mask, rng), CYST
    if labels.composition is not Composition.SOLID:
        return
    described = replace(labels, grade=None, malignant=None)
    if labels.echogenicity is not Echogenicity.VERY_HYPOECHOIC and (part := _part_of(mask, rng)).any():
        yield (
            lesions.with_fluid(pixels, part, rng),
            replace(described, composition=Composition.MIXED, foci=None),
        )
    if labels.foci is not None:
        for focus, simulate in WITH_FOCUS.items():
            yield simulate(pixels, mask, pixels_per_mm, rng), replace(described, foci=labels.foci | {focus})


def _part_of(mask: Mask, rng: np.random.Generator) -> Mask:
    """Choose a quarter to two thirds of the mask, in one or a few pieces."""
    _, _, width, height = cv2.boundingRect(mask.view(np.uint8))
    cells = 2 + 2 * mask.shape[0] // height, 2 + 2 * mask.shape[1] // width
    field = smooth_noise(rng, cells, mask.shape)
    part: Mask = mask & (field < np.quantile(field[mask], rng.uniform(0.25, 0.65)))
    return part


def _surroundings(candidate: Candidate) -> Candidate:
    """Crop the view to what crops and features use: from the skin down, with a margin around the nodule."""
    left, top, width, height = cv2.boundingRect(candidate.mask.view(np.uint8))
    rows, columns = candidate.mask.shape
    box = Box(left, 0, left + width, top + height).grown(max(width, height, 32)) & Box(0, 0, columns, rows)
    view = candidate.view
    return replace(
        candidate,
        view=replace(view, pixels=view.pixels[box.slices].copy(), marks=view.marks[box.slices].copy()),
        mask=candidate.mask[box.slices].copy(),
        gland=None if candidate.gland is None else candidate.gland[box.slices].copy(),
    )
