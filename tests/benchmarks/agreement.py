"""Whether two runs over the same images found the same things. If not, their times mean nothing."""

from dataclasses import dataclass
from statistics import mean

import numpy as np

from pipeline.nodules.overlap import dice, filled

SAME_NODULE_DICE = 0.9
# In 16 bits a nodule at the very threshold may fall on the other side of it.
LEAST_SHARE = 0.95
MOST_MEAN_GAP = 0.02


@dataclass(frozen=True)
class Agreement:
    images: int
    same_outcome: int
    nodules: tuple[int, int]
    gaps: list[float]
    """For each nodule that both found, the largest difference in a class's probability."""

    @property
    def holds(self):
        return (
            bool(self.gaps)
            and self.same_outcome >= LEAST_SHARE * self.images
            and len(self.gaps) >= LEAST_SHARE * max(self.nodules)
            and mean(self.gaps) <= MOST_MEAN_GAP
        )

    def __str__(self):
        return (
            f"Same outcome for {self.same_outcome} of {self.images} images. Of {self.nodules[0]} and "
            f"{self.nodules[1]} nodules, {len(self.gaps)} match at Dice {SAME_NODULE_DICE}; their "
            f"probabilities differ by {mean(self.gaps or [0]):.4f} on average "
            f"and {max(self.gaps, default=0):.4f} at most."
        )


def compare(first, second):
    """Each maps SOP Instance UIDs to findings."""
    pairs = [(first[uid], second[uid]) for uid in first.keys() & second.keys()]
    gaps = [
        max(abs(one.scores[name] - other.scores[name]) for name in one.scores)
        for ours, theirs in pairs
        for one in ours.sightings
        for other in theirs.sightings
        if _overlap(one.outline, other.outline) >= SAME_NODULE_DICE
    ]
    return Agreement(
        images=len(first.keys() | second.keys()),
        same_outcome=sum(ours.outcome == theirs.outcome for ours, theirs in pairs),
        nodules=tuple(sum(len(found.sightings) for found in run.values()) for run in (first, second)),
        gaps=gaps,
    )


def _overlap(first, second):
    columns, rows = np.max([*first, *second], axis=0) + 1
    return dice(filled([first], rows, columns), filled([second], rows, columns))
