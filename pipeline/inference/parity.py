"""How far two runs over the same images agree: a node's chain against plain FP32 on the CPU, above all."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.backends.cpu import CpuBackend
from pipeline.core.findings import Detection, ImageFindings
from pipeline.inference.chain import Chain
from pipeline.inference.golden import outline_dice, probability_gaps

MIN_DICE = 0.99
MAX_GAP = 0.02
SAME_NODULE_DICE = 0.5


@dataclass(frozen=True)
class Parity:
    images: int
    other_outcomes: int
    """Images whose outcome, reason or count of analysed frames differs."""
    unmatched: int
    """Detections that only one of the runs has."""
    dice: tuple[float, ...]
    """For each detection that both have."""
    gaps: tuple[float, ...]
    """For each, the largest difference in its confidence or in a grade's or descriptor's probability."""

    @property
    def least_dice(self) -> float:
        return min(self.dice, default=0.0)

    @property
    def largest_gap(self) -> float:
        return max(self.gaps, default=0.0)

    @property
    def holds(self) -> bool:
        """For every nodule, and not on average. With no nodule to compare, nothing has been shown."""
        same = not self.other_outcomes and not self.unmatched
        return same and self.least_dice >= MIN_DICE and self.largest_gap <= MAX_GAP

    def __str__(self) -> str:
        return (
            f"{self.images - self.other_outcomes} of {self.images} images have the same outcome. "
            f"{len(self.dice)} detections match and {self.unmatched} do not. Outline Dice is at least "
            f"{self.least_dice:.4f}, and probabilities differ by at most {self.largest_gap:.4f}."
        )


def check_parity(chain: Chain, files: Sequence[Path], *, threads: int = 1) -> Parity:
    """The reference has no pre-filter, and runs on the CPU whatever the chain's backend."""
    reference = Chain(chain.bundle, CpuBackend(chain.bundle.graphs, threads=threads))
    return compare(chain.analyse(files), reference.analyse(files))


def compare(first: Sequence[ImageFindings], second: Sequence[ImageFindings]) -> Parity:
    """Of the same images, in the same order."""
    images = list(zip(first, second, strict=True))
    pairs = [pair for ours, theirs in images for pair in _matched(ours.detections, theirs.detections)]
    return Parity(
        images=len(images),
        other_outcomes=sum(_outcome(ours) != _outcome(theirs) for ours, theirs in images),
        unmatched=sum(len(image.detections) for image in (*first, *second)) - 2 * len(pairs),
        dice=tuple(outline_dice(*pair) for pair in pairs),
        gaps=tuple(max(probability_gaps(*pair).values()) for pair in pairs),
    )


def _outcome(findings: ImageFindings) -> tuple[object, ...]:
    return findings.outcome, findings.reason, findings.frames_analysed


def _matched(ours: Sequence[Detection], theirs: Sequence[Detection]) -> list[tuple[Detection, Detection]]:
    """A frame's outlines do not overlap one another, so each has one partner at most."""
    return [
        (one, other)
        for one in ours
        for other in theirs
        if one.frame == other.frame and outline_dice(one, other) > SAME_NODULE_DICE
    ]
