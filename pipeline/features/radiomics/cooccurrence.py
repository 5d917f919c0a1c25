"""GLCM: how the levels of neighbouring pixels go together."""

import numpy as np

from pipeline.features.histogram import Doubles, entropy
from pipeline.features.radiomics.sizes import mean_over_directions
from pipeline.features.radiomics.texture import Texture

NAMES = (
    "Autocorrelation", "ClusterProminence", "ClusterShade", "ClusterTendency", "Contrast", "Correlation",
    "DifferenceAverage", "DifferenceEntropy", "DifferenceVariance", "Id", "Idm", "Idmn", "Idn", "Imc1",
    "Imc2", "InverseVariance", "JointAverage", "JointEnergy", "JointEntropy", "MCC", "MaximumProbability",
    "SumAverage", "SumEntropy", "SumSquares",
)  # fmt: skip

_ROUNDING = 1e-12


def features(texture: Texture) -> dict[str, float]:
    # A region with no two neighbours, such as one pixel, is read as flat.
    pairs, levels = (
        (texture.pairs, texture.levels) if len(texture.pairs) else (np.ones((1, 1, 1)), np.ones(1))
    )
    joint = symmetric_shares(pairs)
    return mean_over_directions(
        basic_statistics(joint, levels)
        | _by_sum(joint, levels)
        | _by_gap(joint, levels)
        | _information(joint)
    )


def symmetric_shares(pairs: Doubles) -> Doubles:
    """Turn counts of pairs into a symmetric, normalised co-occurrence matrix for each direction."""
    both_ways = pairs + pairs.mT
    shares: Doubles = both_ways / np.maximum(both_ways.sum(axis=(1, 2), keepdims=True), 1)
    return shares


def basic_statistics(joint: Doubles, levels: Doubles) -> dict[str, Doubles]:
    flat, marginal = joint.reshape(len(joint), -1), joint.sum(axis=2)
    mean = marginal @ levels
    variance = np.vecdot(marginal, (levels - mean[:, None]) ** 2)
    gaps = ((levels[:, None] - levels) ** 2).ravel()
    contrast = flat @ gaps
    return {
        "Autocorrelation": variance + mean**2 - contrast / 2,
        "Contrast": contrast,
        "Correlation": 1 - contrast / (2 * np.maximum(variance, _ROUNDING)),
        "Idm": flat @ (1 / (1 + gaps)),
        "JointAverage": mean,
        "JointEnergy": np.vecdot(flat, flat),
        "JointEntropy": entropy(flat),
        "MaximumProbability": flat.max(axis=1),
        "SumSquares": variance,
    }


def _gathered(joint: Doubles, keys: Doubles) -> tuple[Doubles, Doubles]:
    """Each whole number up to the largest key, and the share of the pairs that have it."""
    values = np.arange(keys.max() + 1)
    return values, joint.reshape(len(joint), -1) @ (keys.reshape(-1, 1) == values)


def _by_sum(joint: Doubles, levels: Doubles) -> dict[str, Doubles]:
    sums, shares = _gathered(joint, levels[:, None] + levels)
    mean = shares @ sums
    offsets = sums - mean[:, None]
    squares = offsets**2
    return {
        "ClusterProminence": np.vecdot(shares, squares**2),
        "ClusterShade": np.vecdot(shares, squares * offsets),
        "ClusterTendency": np.vecdot(shares, squares),
        "SumAverage": mean,
        "SumEntropy": entropy(shares),
    }


def _by_gap(joint: Doubles, levels: Doubles) -> dict[str, Doubles]:
    gaps, shares = _gathered(joint, abs(levels[:, None] - levels))
    mean, relative = shares @ gaps, gaps / levels[-1]
    return {
        "DifferenceAverage": mean,
        "DifferenceEntropy": entropy(shares),
        "DifferenceVariance": shares @ gaps**2 - mean**2,
        "Id": shares @ (1 / (1 + gaps)),
        "Idmn": shares @ (1 / (1 + relative**2)),
        "Idn": shares @ (1 / (1 + relative)),
        "InverseVariance": shares[:, 1:] @ gaps[1:] ** -2,
    }


def _information(joint: Doubles) -> dict[str, Doubles]:
    marginal = joint.sum(axis=2)
    alone = entropy(marginal)
    mutual = 2 * alone - entropy(joint.reshape(len(joint), -1))
    mutual *= mutual > _ROUNDING
    return {
        "Imc1": -mutual / np.maximum(alone, _ROUNDING),
        "Imc2": np.sqrt(-np.expm1(-2 * mutual)),
        "MCC": _maximal_correlation(joint, marginal),
    }


def _maximal_correlation(joint: Doubles, marginal: Doubles) -> Doubles:
    """Haralick's Q is similar to the square of this symmetric matrix, whose eigenvalues cost less."""
    if joint.shape[1] == 1:
        return np.ones(len(joint))
    roots = np.sqrt(np.maximum(marginal, _ROUNDING))
    eigenvalues = np.linalg.eigvalsh(joint / (roots[:, :, None] * roots[:, None, :]))
    second: Doubles = np.sort(abs(eigenvalues))[:, -2]
    return second
