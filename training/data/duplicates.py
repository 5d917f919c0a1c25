"""Finds images that show the same scan, even when cropped, rescaled, recompressed or annotated.

A coarse thumbnail picks the few images that each one most resembles. Only those pairs are compared
closely, tile by tile, on fine detail that two different scans do not share.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from pipeline.core.arrays import Floats, Pixels

SIDE, THUMBNAIL = 128, 24
TILE, SEARCH_RADIUS = 32, 16
"""Each tile is looked for up to `SEARCH_RADIUS` pixels from its own place."""
NEIGHBOURS = 8
MIN_THUMBNAIL_CORRELATION, MIN_TILE_CORRELATION = 0.3, 0.42
"""Correlations: of the thumbnails, and of the median tile."""

_BLACK, _BLANK = 2, 6
_BLOCK = 1024


@dataclass(frozen=True)
class ScanFingerprint:
    """What duplicate detection compares: an exact hash, a thumbnail and a map of fine detail."""

    digest: bytes
    thumbnail: Floats
    """Flat, and of unit length."""
    detail: Pixels

    @classmethod
    def of(cls, grey: Pixels) -> Self:
        scan = cv2.resize(_trimmed(grey), (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
        fine, middle, broad = (cv2.GaussianBlur(scan, (0, 0), sigma) for sigma in (0.7, 2, 10))
        # Saturation keeps text and calipers from outweighing the tissue.
        coarse = cv2.resize(np.tanh((middle - broad) / 12), (THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA)
        thumbnail = (coarse - coarse.mean()).ravel()
        return cls(
            digest=hashlib.sha256(repr(grey.shape).encode() + grey.tobytes()).digest(),
            thumbnail=(thumbnail / max(np.linalg.norm(thumbnail), 1e-3)).astype(np.float32),
            detail=(128 + 127 * np.tanh((fine - middle) / 3)).astype(np.uint8),
        )


def find_duplicates(prints: Sequence[ScanFingerprint], groups: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of exact duplicates, and of near-duplicates in different groups.

    Near-duplicates within one group share a fold already, so they cannot leak.
    """
    originals: dict[bytes, int] = {}
    for index, fingerprint in enumerate(prints):
        if (original := originals.setdefault(fingerprint.digest, index)) != index:
            yield original, index
    for first, second in sorted(set(_resembling(prints, groups))):
        if similarity(prints[first], prints[second]) >= MIN_TILE_CORRELATION:
            yield first, second


def similarity(one: ScanFingerprint, other: ScanFingerprint) -> float:
    """Return the median tile correlation of two scans, in whichever direction gives more."""
    return max(_median_tile(one.detail, other.detail), _median_tile(other.detail, one.detail))


def _resembling(prints: Sequence[ScanFingerprint], groups: Sequence[str]) -> Iterator[tuple[int, int]]:
    thumbnails = np.array([fingerprint.thumbnail for fingerprint in prints])
    codes = np.unique(groups, return_inverse=True)[1]
    for start in range(0, len(prints), _BLOCK):
        block = slice(start, start + _BLOCK)
        scores = (thumbnails[block] @ thumbnails.T) * (codes[block, None] != codes)
        for index, row in enumerate(scores, start):
            alike = np.flatnonzero(row >= MIN_THUMBNAIL_CORRELATION)
            for other in alike[np.argsort(-row[alike], kind="stable")[:NEIGHBOURS]].tolist():
                yield min(index, other), max(index, other)


def _median_tile(tiles: Pixels, picture: Pixels) -> float:
    starts = range(SEARCH_RADIUS, SIDE - SEARCH_RADIUS, TILE)
    scores = []
    for top in starts:
        for left in starts:
            tile = tiles[top : top + TILE, left : left + TILE]
            near = picture[
                top - SEARCH_RADIUS : top + TILE + SEARCH_RADIUS,
                left - SEARCH_RADIUS : left + TILE + SEARCH_RADIUS,
            ]
            # OpenCV finds a blank tile everywhere.
            if np.ptp(tile) > _BLANK:
                scores.append(cv2.matchTemplate(near, tile, cv2.TM_CCOEFF_NORMED).max())
    return float(np.median(scores)) if scores else 0.0


def _trimmed(grey: Pixels) -> Pixels:
    """Crop away the screen around the scan, which all images from one scanner share.

    This does not use the pipeline's scan area: groups fix the folds, which must not change when that
    improves.
    """
    lit = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA) > _BLACK
    tissue = cv2.erode(lit.view(np.uint8), np.ones((5, 5), np.uint8))
    sides = []
    for length, counts in zip(grey.shape, (tissue.sum(axis=1), tissue.sum(axis=0)), strict=True):
        first, last = np.flatnonzero(counts >= counts.max() / 4)[[0, -1]]
        sides.append(slice(max(first - 2, 0) * length // SIDE, -(-(last + 3) * length // SIDE)))
    return grey[tuple(sides)]
