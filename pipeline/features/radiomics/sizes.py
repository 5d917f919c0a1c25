"""GLRLM, GLSZM and GLDM: the same statistics of a matrix by level and size, under three sets of names."""

import numpy as np

from pipeline.features.histogram import Doubles, entropy
from pipeline.features.radiomics.texture import SizeMatrix, Texture, count_runs, count_zones

RUN_NAMES = {
    "GrayLevelNonUniformity": "level_clumping",
    "GrayLevelNonUniformityNormalized": "level_uniformity",
    "GrayLevelVariance": "level_variance",
    "HighGrayLevelRunEmphasis": "bright",
    "LongRunEmphasis": "large",
    "LongRunHighGrayLevelEmphasis": "large_bright",
    "LongRunLowGrayLevelEmphasis": "large_dark",
    "LowGrayLevelRunEmphasis": "dark",
    "RunEntropy": "entropy",
    "RunLengthNonUniformity": "size_clumping",
    "RunLengthNonUniformityNormalized": "size_uniformity",
    "RunPercentage": "per_pixel",
    "RunVariance": "size_variance",
    "ShortRunEmphasis": "small",
    "ShortRunHighGrayLevelEmphasis": "small_bright",
    "ShortRunLowGrayLevelEmphasis": "small_dark",
}
ZONE_NAMES = {
    "GrayLevelNonUniformity": "level_clumping",
    "GrayLevelNonUniformityNormalized": "level_uniformity",
    "GrayLevelVariance": "level_variance",
    "HighGrayLevelZoneEmphasis": "bright",
    "LargeAreaEmphasis": "large",
    "LargeAreaHighGrayLevelEmphasis": "large_bright",
    "LargeAreaLowGrayLevelEmphasis": "large_dark",
    "LowGrayLevelZoneEmphasis": "dark",
    "SizeZoneNonUniformity": "size_clumping",
    "SizeZoneNonUniformityNormalized": "size_uniformity",
    "SmallAreaEmphasis": "small",
    "SmallAreaHighGrayLevelEmphasis": "small_bright",
    "SmallAreaLowGrayLevelEmphasis": "small_dark",
    "ZoneEntropy": "entropy",
    "ZonePercentage": "per_pixel",
    "ZoneVariance": "size_variance",
}
DEPENDENCE_NAMES = {
    "DependenceEntropy": "entropy",
    "DependenceNonUniformity": "size_clumping",
    "DependenceNonUniformityNormalized": "size_uniformity",
    "DependenceVariance": "size_variance",
    "GrayLevelNonUniformity": "level_clumping",
    "GrayLevelVariance": "level_variance",
    "HighGrayLevelEmphasis": "bright",
    "LargeDependenceEmphasis": "large",
    "LargeDependenceHighGrayLevelEmphasis": "large_bright",
    "LargeDependenceLowGrayLevelEmphasis": "large_dark",
    "LowGrayLevelEmphasis": "dark",
    "SmallDependenceEmphasis": "small",
    "SmallDependenceHighGrayLevelEmphasis": "small_bright",
    "SmallDependenceLowGrayLevelEmphasis": "small_dark",
}

_POWERS = np.array([-2.0, 0.0, 2.0, 1.0])


def run_features(texture: Texture) -> dict[str, float]:
    return _named(RUN_NAMES, count_runs(texture), texture.levels)


def zone_features(texture: Texture) -> dict[str, float]:
    return _named(ZONE_NAMES, count_zones(texture), texture.levels)


def dependence_features(texture: Texture) -> dict[str, float]:
    return _named(DEPENDENCE_NAMES, texture.dependences, texture.levels)


def mean_over_directions(statistics: dict[str, Doubles]) -> dict[str, float]:
    values = np.array(list(statistics.values()))
    return dict(zip(statistics, (values.sum(axis=1) / values.shape[1]).tolist(), strict=True))


def _named(names: dict[str, str], matrix: SizeMatrix, levels: Doubles) -> dict[str, float]:
    statistics = mean_over_directions(_statistics(matrix, levels))
    return {name: statistics[statistic] for name, statistic in names.items()}


def _statistics(matrix: SizeMatrix, levels: Doubles) -> dict[str, Doubles]:
    totals = matrix.counts.sum(axis=(1, 2))
    shares = matrix.counts / totals[:, None, None]
    by_level, by_size = shares.sum(axis=2), shares.sum(axis=1)
    level_uniformity, size_uniformity = np.vecdot(by_level, by_level), np.vecdot(by_size, by_size)
    # The mean of level**a * size**b, for every two of the powers.
    moments = levels ** _POWERS[:, None] @ shares @ matrix.sizes[:, None] ** _POWERS
    dark, any_level, bright, linear = moments.transpose(1, 2, 0)
    mean_level, mean_size = linear[1], any_level[3]
    return {
        "small_dark": dark[0],
        "dark": dark[1],
        "large_dark": dark[2],
        "small": any_level[0],
        "large": any_level[2],
        "small_bright": bright[0],
        "bright": bright[1],
        "large_bright": bright[2],
        "level_uniformity": level_uniformity,
        "level_clumping": level_uniformity * totals,
        "level_variance": bright[1] - mean_level**2,
        "size_uniformity": size_uniformity,
        "size_clumping": size_uniformity * totals,
        "size_variance": np.vecdot(by_size, (matrix.sizes - mean_size[:, None]) ** 2),
        "per_pixel": 1 / mean_size,
        "entropy": entropy(shares.reshape(len(shares), -1)),
    }
