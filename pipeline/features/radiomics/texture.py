"""The five texture matrices of a region."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.arrays import Mask, Pixels
from pipeline.features.histogram import Doubles
from pipeline.features.radiomics.region import BIN_WIDTH, Region

_LEVELS = 255 // BIN_WIDTH + 2
_DIRECTIONS = ((0, 1), (1, -1), (1, 0), (1, 1))


@dataclass(frozen=True)
class SizeMatrix:
    counts: Doubles
    """By direction, level and size. Zones and dependences have one direction."""
    sizes: Doubles


@dataclass(frozen=True)
class Texture:
    levels: Doubles
    """The levels that occur, counted from 1 at the darkest. The matrices have a row for each."""
    pairs: Doubles
    """By direction, level and the neighbour's level. Directions with no pair are left out."""
    runs: SizeMatrix
    zones: SizeMatrix
    dependences: SizeMatrix
    differences: Doubles
    """By level, the summed distance of its pixels from the mean of their neighbours."""


def count_texture(region: Region) -> Texture:
    from pipeline.features.radiomics import kernels  # Numba takes long to import.

    image = cv2.copyMakeBorder(
        (region.pixels // BIN_WIDTH + 1) * region.tissue, 1, 1, 1, 1, cv2.BORDER_CONSTANT
    )
    levels, width = np.asarray(image, np.uint8).ravel(), image.shape[1]
    pairs = np.zeros((len(_DIRECTIONS), _LEVELS, _LEVELS), np.int32)
    dependences, differences = np.zeros((2, _LEVELS, 9), np.int32)
    kernels.count_neighbours(levels, width, pairs, dependences, differences)
    used = np.flatnonzero(dependences.any(axis=1))
    pairs = pairs[:, used[:, None], used]
    paired = pairs.sum(axis=(1, 2)) > 0

    runs = np.zeros((len(_DIRECTIONS), _LEVELS, max(image.shape)), np.int32)
    lengths = np.zeros(len(levels), np.int32)
    for direction, (down, across) in enumerate(_DIRECTIONS):
        kernels.count_runs(levels, down * width + across, lengths, runs[direction])
    lined = [pair or _in_line(region.tissue, *step) for pair, step in zip(paired, _DIRECTIONS, strict=True)]

    return Texture(
        levels=used - used[0] + 1.0,
        pairs=pairs[paired].astype(np.float64),
        runs=_by_size(runs[lined][:, used] if any(lined) else runs[:, used]),
        zones=_zones(levels, width, used.tolist()),
        dependences=_by_size(dependences[None, used]),
        differences=differences[used, 1:] @ (1 / np.arange(1, 9)),
    )


def _in_line(tissue: Mask, down: int, across: int) -> bool:
    """PyRadiomics counts runs only in directions along which some two pixels line up."""
    rows, columns = tissue.nonzero()
    return len(np.unique(rows * across - columns * down)) < len(rows)


def _by_size(counts: NDArray[np.int32]) -> SizeMatrix:
    occurring = np.flatnonzero(counts.any(axis=(0, 1)))
    return SizeMatrix(counts[:, :, occurring].astype(np.float64), (occurring + 1).astype(np.float64))


def _zones(levels: Pixels, width: int, used: list[int]) -> SizeMatrix:
    from pipeline.features.radiomics import kernels

    zones = np.empty((2, len(levels)), np.int32)
    found = kernels.list_zones(levels, width, np.empty(len(levels), np.int32), zones)
    level, size = zones[:, :found]
    sizes = np.bincount(size).nonzero()[0]
    counts = np.bincount(level * len(sizes) + sizes.searchsorted(size), minlength=_LEVELS * len(sizes))
    return SizeMatrix(counts.reshape(1, _LEVELS, -1)[:, used].astype(np.float64), sizes.astype(np.float64))
