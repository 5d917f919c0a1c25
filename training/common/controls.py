"""The checks that an experiment can be turned into."""

from enum import StrEnum


class Control(StrEnum):
    """Ways to train wrongly on purpose, to see what the figures do. They make no bundle to serve."""

    SHUFFLED = "shuffled"
    """Each case takes another's labels. Anything above chance is a leak."""
    BY_CROP = "by-crop"
    """Other crops of a held-out nodule stay in training, as in a careless split."""
