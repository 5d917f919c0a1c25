"""Statistics of the grey values, wherever they lie."""

import math

import numpy as np

from pipeline.features.histogram import GREYS, Doubles, entropy, histogram, quantiles
from pipeline.features.radiomics.region import BIN_WIDTH, RegionOfInterest

NAMES = (
    "10Percentile", "90Percentile", "Energy", "Entropy", "InterquartileRange", "Kurtosis", "Maximum",
    "MeanAbsoluteDeviation", "Mean", "Median", "Minimum", "Range", "RobustMeanAbsoluteDeviation",
    "RootMeanSquared", "Skewness", "TotalEnergy", "Uniformity", "Variance",
)  # fmt: skip


def features(region: RegionOfInterest) -> dict[str, float]:
    counts = histogram(region.pixels, region.tissue)
    total = counts.sum()
    least, tenth, lower, median, upper, ninetieth, most = quantiles(counts, (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1))
    mean = counts @ GREYS / total
    offsets = GREYS - mean
    squares = offsets**2
    variance, third, fourth = (counts @ power / total for power in (squares, squares * offsets, squares**2))
    energy = counts @ GREYS**2
    bins = np.add.reduceat(counts, range(0, 256, BIN_WIDTH)) / total
    return {
        "10Percentile": tenth,
        "90Percentile": ninetieth,
        "Energy": energy,
        "Entropy": float(entropy(bins)),
        "InterquartileRange": upper - lower,
        "Kurtosis": fourth / variance**2 if variance else 0.0,
        "Maximum": most,
        "MeanAbsoluteDeviation": _mean_deviation(counts),
        "Mean": mean,
        "Median": median,
        "Minimum": least,
        "Range": most - least,
        "RobustMeanAbsoluteDeviation": _mean_deviation(counts[math.ceil(tenth) : math.floor(ninetieth) + 1]),
        "RootMeanSquared": math.sqrt(energy / total),
        "Skewness": third / variance**1.5 if variance else 0.0,
        "TotalEnergy": energy * region.across * region.down,
        "Uniformity": bins @ bins,
        "Variance": variance,
    }


def _mean_deviation(counts: Doubles) -> float:
    greys, total = GREYS[: len(counts)], max(counts.sum(), 1)
    return float(counts @ abs(greys - counts @ greys / total) / total)
