"""Descriptor logits to probabilities. The values of a group exclude one another; foci do not."""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor

PUNCTATE = "foci.punctate"
"""A crop shrinks specks, so these are judged mainly by the `spots` features, and less by the network."""


def descriptor_slices(names: Sequence[str]) -> dict[str, slice]:
    """Return the slice of columns for each descriptor group, and for each focus."""
    questions, start = {}, 0
    for question, members in groupby(names, _question_of):
        questions[question] = slice(start, start := start + len(list(members)))
    return questions


def _question_of(name: str) -> str:
    return name if name.startswith("foci.") else name.partition(".")[0]


def probabilities_of(logits: Tensor, names: Sequence[str]) -> Tensor:
    """Apply a softmax to each descriptor group, and a sigmoid to each focus."""
    parts = [
        logits[:, columns].sigmoid() if question.startswith("foci.") else logits[:, columns].softmax(1)
        for question, columns in descriptor_slices(names).items()
    ]
    return torch.cat(parts or [logits], 1)
