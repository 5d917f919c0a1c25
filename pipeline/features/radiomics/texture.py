"""The five texture matrices of a region."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Mask, Pixels
from pipeline.features.histogram import Doubles
from pipeline.features.radiomics import kernels
from pipeline.features.radiomics.region import BIN_WIDTH, RegionOfInterest

_LEVELS = 255 // BIN_WIDTH + 2
_DIRECTIONS = ((0, 1), (1, -1), (1, 0), (1, 1))


@dataclass(frozen=True)
class SizeMatrix:
    """Counts of runs, zones or dependences, by grey level and size."""

    counts: Doubles
    """By direction, level and size. Zones and dependences have one direction."""
    sizes: Doubles


@dataclass(frozen=True)
class Texture:
    """A region's co-occurrence, dependence and difference matrices.

    Runs and zones take passes of their own, so they are counted only if asked for.
    """

    region: RegionOfInterest
    image: Pixels
    """Each pixel's level, with 0 for what is not tissue and for a border all round."""
    used: NDArray[np.intp]
    levels: Doubles
    """The levels that occur, counted from 1 at the darkest. The matrices have a row for each."""
    pairs: Doubles
    """By direction, level and the neighbour's level. Directions with no pair are left out."""
    paired: Mask
    """For each direction, whether it has a pair."""
    dependences: SizeMatrix
    differences: Doubles
    """By level, the summed distance of its pixels from the mean of their neighbours."""


def count_texture(region: RegionOfInterest) -> Texture:
    binned = (region.pixels // BIN_WIDTH + 1) * region.tissue
    image = np.asarray(cv2.copyMakeBorder(binned, 1, 1, 1, 1, cv2.BORDER_CONSTANT), np.uint8)
    pairs = np.zeros((len(_DIRECTIONS), _LEVELS, _LEVELS), np.int32)
    dependences, differences = np.zeros((2, _LEVELS, 9), np.int32)
    kernels.count_pairs(image.ravel(), image.shape[1], pairs)
    kernels.count_neighbours(image.ravel(), image.shape[1], dependences, differences)
    used = np.flatnonzero(dependences.any(axis=1))
    pairs = pairs[:, used[:, None], used]
    paired = pairs.sum(axis=(1, 2)) > 0
    return Texture(
        region=region,
        image=image,
        used=used,
        levels=used - used[0] + 1.0,
        pairs=pairs[paired].astype(np.float64),
        paired=paired,
        dependences=_by_size(dependences[None, used]),
        differences=differences[used, 1:] @ (1 / np.arange(1, 9)),
    )


def count_runs(texture: Texture) -> SizeMatrix:
    image, tissue = texture.image, texture.region.tissue
    runs = np.zeros((len(_DIRECTIONS), _LEVELS, max(image.shape)), np.int32)
    lengths = np.zeros(image.size, np.int32)
    for direction, (down, across) in enumerate(_DIRECTIONS):
        kernels.count_runs(image.ravel(), down * image.shape[1] + across, lengths, runs[direction])
    lined = [pair or _in_line(tissue, *step) for pair, step in zip(texture.paired, _DIRECTIONS, strict=True)]
    return _by_size((runs[lined] if any(lined) else runs)[:, texture.used])


def count_zones(texture: Texture) -> SizeMatrix:
    image = texture.image
    zones = np.empty((2, image.size), np.int32)
    # The kernel erases what it has listed, so it gets a copy.
    found = kernels.list_zones(image.flatten(), image.shape[1], np.empty(image.size, np.int32), zones)
    level, size = zones[:, :found]
    sizes = np.bincount(size).nonzero()[0]
    counts = np.bincount(level * len(sizes) + sizes.searchsorted(size), minlength=_LEVELS * len(sizes))
    by_level = counts.reshape(1, _LEVELS, -1)[:, texture.used]
    return SizeMatrix(by_level.astype(np.float64), sizes.astype(np.float64))


def _in_line(tissue: Mask, down: int, across: int) -> bool:
    """PyRadiomics counts runs only in directions along which some two pixels line up."""
    rows, columns = tissue.nonzero()
    return len(np.unique(rows * across - columns * down)) < len(rows)


def _by_size(counts: NDArray[np.int32]) -> SizeMatrix:
    occurring = np.flatnonzero(counts.any(axis=(0, 1)))
    return SizeMatrix(counts[:, :, occurring].astype(np.float64), (occurring + 1).astype(np.float64))
