"""Whether two runs over the same images agree clinically: a node's chain against FP32, above all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist, fmean, pstdev

from pipeline.backends.cpu import CpuBackend
from pipeline.core.descriptors import System
from pipeline.core.findings import Detection, ImageFindings
from pipeline.inference.chain import Chain
from pipeline.inference.golden import outline_dice, probability_gaps
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import likeliest_description

MIN_MEAN_DICE = 0.98
MIN_SAME_LEVEL = 0.97
MAX_UNMATCHED = 0.01
"""Of the nodules: half a point lost, and half a point gained."""
MAX_OTHER_OUTCOMES = 0.005
MAX_MEAN_GAP = 0.05
"""Stands in for the AUC, which needs labels."""
SAME_NODULE_DICE = 0.5
SIGNIFICANCE = 0.01
"""A limit counts as exceeded only beyond chance, or a sound node would often fail on a few images."""


@dataclass(frozen=True)
class Parity:
    images: int
    other_outcomes: int
    """Images whose outcome or reason differs."""
    unmatched: int
    """Nodules that only one of the runs has. In a loop, a nodule is a track."""
    other_levels: int
    """Detections that both have, with different ACR levels."""
    dice: tuple[float, ...]
    """For each detection that both have."""
    gaps: tuple[float, ...]
    """For each, the largest difference in its confidence or in a grade's or descriptor's probability."""

    @property
    def mean_dice(self) -> float:
        return fmean(self.dice or [0])

    @property
    def mean_gap(self) -> float:
        return fmean(self.gaps or [0])

    @property
    def failures(self) -> list[str]:
        """What is out of bounds. With no nodule to compare, nothing has been shown."""
        matched = len(self.dice)
        if not matched:
            return ["no nodule was found by both"]
        checks = {
            "outcomes differ": _exceeds(self.other_outcomes, MAX_OTHER_OUTCOMES, self.images),
            "nodules are lost or added": _exceeds(self.unmatched, MAX_UNMATCHED, matched),
            f"mean Dice is under {MIN_MEAN_DICE}": self.mean_dice + _margin(self.dice) < MIN_MEAN_DICE,
            f"under {MIN_SAME_LEVEL:.0%} keep their ACR level": _exceeds(
                self.other_levels, 1 - MIN_SAME_LEVEL, matched
            ),
            f"probabilities differ by over {MAX_MEAN_GAP} on average": self.mean_gap - _margin(self.gaps)
            > MAX_MEAN_GAP,
        }
        return [failure for failure, has_failed in checks.items() if has_failed]

    @property
    def holds(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        verdict = f"FAILS: {'; '.join(self.failures)}" if self.failures else "holds"
        return (
            f"Parity with FP32 {verdict}. {self.images - self.other_outcomes} of {self.images} images have "
            f"the same outcome. {len(self.dice)} detections match and {self.unmatched} do not. "
            f"{len(self.dice) - self.other_levels} have the same ACR level. Mean Dice is "
            f"{self.mean_dice:.4f}, and probabilities differ by {self.mean_gap:.4f} on average."
        )


def check_parity(chain: Chain, files: Sequence[Path], *, threads: int = 1) -> Parity:
    """Compare a chain with FP32 on the CPU, whatever its own backend. Both read the screen alike."""
    reference = Chain(chain.bundle, CpuBackend(chain.bundle.graphs, threads=threads), chain.reader)
    return compare(chain.analyse(files), reference.analyse(files))


def compare(first: Sequence[ImageFindings], second: Sequence[ImageFindings]) -> Parity:
    """Compare the findings of the same images, in the same order."""
    other_outcomes = unmatched = 0
    pairs = []
    for ours, theirs in zip(first, second, strict=True):
        other_outcomes += (ours.outcome, ours.reason) != (theirs.outcome, theirs.reason)
        overlapping = [
            (one, other)
            for one in ours.detections
            for other in theirs.detections
            if outline_dice(one, other) > SAME_NODULE_DICE
        ]
        # A loop keeps a track's best frames, and a near tie can change which those are.
        unmatched += len({one.track for one in ours.detections} - {one.track for one, _ in overlapping})
        unmatched += len({one.track for one in theirs.detections} - {one.track for _, one in overlapping})
        pairs += [(one, other) for one, other in overlapping if one.frame == other.frame]
    return Parity(
        images=len(first),
        other_outcomes=other_outcomes,
        unmatched=unmatched,
        other_levels=sum(_acr_level(one) != _acr_level(other) for one, other in pairs),
        dice=tuple(outline_dice(*pair) for pair in pairs),
        gaps=tuple(max(probability_gaps(*pair).values()) for pair in pairs),
    )


def _acr_level(detection: Detection) -> str:
    return load_table(System.ACR).score(likeliest_description(detection.descriptors)).category.name


def _exceeds(count: int, share: float, total: int) -> bool:
    """Return whether a count is too high for that share of the total, by the exact binomial test."""
    probability, fewer = (1 - share) ** total, 0.0
    for number in range(min(count, total + 1)):
        fewer += probability
        probability *= (total - number) / (number + 1) * share / (1 - share)
    return 1 - fewer < SIGNIFICANCE


def _margin(values: Sequence[float]) -> float:
    """Return how far chance may have moved the mean of these values."""
    return NormalDist().inv_cdf(1 - SIGNIFICANCE) * pstdev(values) / math.sqrt(len(values))
