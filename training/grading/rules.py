"""Weak supervision of the descriptors, through the TI-RADS tables.

A biopsy result or a grade says nothing of any one descriptor. It does say which combinations are likely.
"""

from collections.abc import Sequence
from itertools import compress, product

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.core.descriptors import (
    LEARNED_DESCRIPTORS,
    Composition,
    DescriptorProbabilities,
    Echogenicity,
    Focus,
    Margin,
    Shape,
    System,
)
from pipeline.tirads.description import Description, possible_echogenicity
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import likeliest_description
from training.data.sample import Labels
from training.grading.descriptor_groups import descriptor_slices

CANCER_CHANCE = {"TR4": 0.4, "TR5": 0.88}
LOW_CANCER_CHANCE = 0.06
"""By ACR level, were cancers and benign nodules equally common.

TR1 to TR3 share one value, or benign nodules would be pushed to "cyst".
"""
GRADE_SPREAD = 0.8
"""How far readers' grades lie from their own descriptors' category, in categories."""


class RuleLoss(nn.Module):
    """The negative log likelihood of each row's biopsy result and grade, given its descriptors."""

    def __init__(
        self, names: Sequence[str], labels: Sequence[Labels], systems: Sequence[System | None]
    ) -> None:
        super().__init__()
        self.questions = descriptor_slices(names)
        descriptions = _descriptions(names)
        evidence = [
            (label.malignant, system if label.grade else None, label.grade)
            for label, system in zip(labels, systems, strict=True)
        ]
        kinds = {kind: index for index, kind in enumerate(dict.fromkeys(evidence))}
        likelihoods = np.array([_likelihood(descriptions, *kind) for kind in kinds], np.float32)
        self.kinds = nn.Buffer(torch.tensor([kinds[kind] for kind in evidence]))
        self.likelihoods = nn.Buffer(torch.tensor(likelihoods))

    def forward(self, probabilities: Tensor, taller: Tensor, rows: Tensor) -> Tensor:
        """Return the loss of each row. `taller` is the probability of a taller-than-wide shape."""
        joint = torch.stack([1 - taller, taller], 1)
        for question, columns in self.questions.items():
            part = probabilities[:, columns]
            if question.startswith("foci."):
                part = functional.pad(part, (1, 0)) + functional.pad(1 - part, (0, 1))
            joint = (joint[:, :, None] * part[:, None]).flatten(1)
        return -(joint * self.likelihoods[self.kinds[rows]]).sum(1).log()


def _descriptions(names: Sequence[str]) -> list[Description]:
    """List every combination, in the order of the joint probabilities. `names` must end with the foci."""
    values = {
        group: [kind(name.partition(".")[2]) for name in names if name.startswith(f"{group}.")]
        for group, kind in LEARNED_DESCRIPTORS.items()
    }
    foci = [Focus(focus) for focus in values["foci"]]
    subsets = [frozenset(compress(foci, present)) for present in product((False, True), repeat=len(foci))]
    # A group that the network does not predict takes the value that inference assumes for it.
    default = likeliest_description(DescriptorProbabilities({}, {}, {}, {}, {}))
    compositions = map(Composition, values["composition"] or [default.composition])
    echogenicities = map(Echogenicity, values["echogenicity"] or [default.echogenicity])
    margins = map(Margin, values["margin"] or [default.margin])
    combinations = product(Shape, compositions, echogenicities, margins, subsets)
    return [
        Description(composition, possible_echogenicity(composition, echogenicity), shape, margin, subset)
        for shape, composition, echogenicity, margin, subset in combinations
    ]


def _likelihood(
    descriptions: Sequence[Description], malignant: bool | None, system: System | None, grade: str | None
) -> np.ndarray:
    likelihood = np.ones(len(descriptions))
    if malignant is not None:
        levels = (load_table(System.ACR).score(description).category.name for description in descriptions)
        chances = np.array([CANCER_CHANCE.get(level, LOW_CANCER_CHANCE) for level in levels])
        likelihood *= chances if malignant else 1 - chances
    if system:
        table = load_table(system)
        places = {category.name: place for place, category in enumerate(table.categories)}
        steps = (
            np.array([places[table.score(description).category.name] for description in descriptions])
            - places[grade or ""]
        )
        likelihood *= np.exp(-abs(steps) / GRADE_SPREAD)
    return likelihood
