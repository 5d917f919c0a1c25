"""NGTDM: how far pixels are from the mean of their neighbours."""

from pipeline.features.radiomics.texture import Texture

NAMES = ("Busyness", "Coarseness", "Complexity", "Contrast", "Strength")

_FLAT_COARSENESS = 1e6


def features(texture: Texture) -> dict[str, float]:
    levels, differences = texture.levels, texture.differences
    counts = texture.dependences.counts[0].sum(axis=1)
    pixels, difference = counts.sum(), differences.sum()
    shares, weighted = counts / pixels, counts * differences / pixels
    mean_difference = weighted.sum()
    gaps, pair_shares = abs(levels[:, None] - levels), shares[:, None] + shares
    masses = levels * counts
    imbalance = abs(masses[:, None] - masses).sum() / pixels
    level_pairs = max(len(levels) * (len(levels) - 1), 1)
    return {
        "Busyness": mean_difference / imbalance if imbalance else 0.0,
        "Coarseness": 1 / mean_difference if mean_difference else _FLAT_COARSENESS,
        "Complexity": (gaps * (weighted[:, None] + weighted) / pair_shares).sum() / pixels,
        "Contrast": shares @ gaps**2 @ shares * difference / pixels / level_pairs,
        "Strength": (pair_shares * gaps**2).sum() / difference if difference else 0.0,
    }
