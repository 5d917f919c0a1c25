"""Control experiments, which check the evaluation for data leakage."""

from enum import StrEnum


class Control(StrEnum):
    """A deliberate training error, to see how the figures react. A control makes no bundle to serve."""

    SHUFFLED = "shuffled"
    """Labels are shuffled between cases. Any result above chance shows a leak."""
    BY_CROP = "by-crop"
    """Other crops of a held-out nodule stay in training, as in a careless split."""
