"""From the probabilities of descriptors to the likeliest ones, and to the probabilities of categories."""

from collections.abc import Mapping
from enum import StrEnum
from functools import lru_cache, reduce
from itertools import compress, product
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pipeline.core.descriptors import (
    Composition,
    DescriptorProbabilities,
    Echogenicity,
    Focus,
    Margin,
    Shape,
    System,
)
from pipeline.tirads.description import GROUPS, Description, possible_echogenicity
from pipeline.tirads.table import load_table

Value = TypeVar("Value", bound=StrEnum)

OPEN_SHARE = 0.2
"""What a group that was not assessed keeps for its other values: enough to reach into a 90% range."""
PRESENT = 0.5
"""The probability from which a focus is shown."""
_TIE_ORDER: dict[StrEnum, int] = {
    value: place for place, value in enumerate((*Composition, *Echogenicity, *reversed(Shape), *Margin))
}


def not_assessed(beliefs: DescriptorProbabilities) -> tuple[str, ...]:
    """Whole groups, such as `shape`, and single values, such as `foci.rim`."""
    names: list[str] = []
    for group, values in GROUPS.items():
        known = getattr(beliefs, group)
        names += [f"{group}.{value}" for value in values if value not in known] if known else [group]
    return tuple(names)


def in_words(name: str) -> str:
    """`rim foci` for `foci.rim`."""
    return " ".join(reversed(name.replace("_", "-").split(".")))


def likeliest_of(probabilities: Mapping[Value, float]) -> Value:
    """A tie goes to the more suspicious value, but a nodule as tall as it is wide is not taller."""
    return max(probabilities, key=lambda value: (probabilities[value], _TIE_ORDER[value]))


def likeliest_description(beliefs: DescriptorProbabilities) -> Description:
    """Return the descriptors that are shown and graded, with ACR's defaults for a group not assessed."""
    beliefs = _filled(beliefs)
    composition = likeliest_of(beliefs.composition)
    return Description(
        composition,
        possible_echogenicity(composition, likeliest_of(beliefs.echogenicity)),
        likeliest_of(beliefs.shape),
        likeliest_of(beliefs.margin),
        frozenset(focus for focus, probability in beliefs.foci.items() if probability >= PRESENT),
    )


def shown_values(beliefs: DescriptorProbabilities) -> dict[str, tuple[StrEnum, ...]]:
    """Return the values shown for each group that was assessed: one, or for the foci any number."""
    shown = likeliest_description(beliefs).values
    values = {
        group: tuple(value for value in members if value in shown)
        for group, members in GROUPS.items()
        if getattr(beliefs, group)
    }
    if beliefs.echogenicity and not beliefs.composition:  # Only tissue that was seen rules out anechoic.
        values["echogenicity"] = (likeliest_of(beliefs.echogenicity),)
    return values


def category_probabilities(beliefs: DescriptorProbabilities) -> dict[System, list[float]]:
    """An exact sum over every combination of descriptors, which are taken to be independent."""
    beliefs = _filled(beliefs)
    groups, foci = (beliefs.composition, beliefs.echogenicity, beliefs.shape, beliefs.margin), beliefs.foci
    factors = [*(list(group.values()) for group in groups), *([1 - p, p] for p in foci.values())]
    joint = reduce(np.multiply.outer, map(np.array, factors)).ravel()
    joint /= joint.sum()
    lookup = _lookup(*(tuple(group) for group in groups), tuple(foci))
    return {
        system: np.bincount(indices, joint, len(load_table(system).categories)).tolist()
        for system, indices in lookup.items()
    }


def _filled(beliefs: DescriptorProbabilities) -> DescriptorProbabilities:
    # The usual values are ACR's for a descriptor that cannot be determined; it names none for the shape.
    return DescriptorProbabilities(
        beliefs.composition or _left_open(Composition.SOLID),
        beliefs.echogenicity or _left_open(Echogenicity.ISOECHOIC),
        beliefs.shape or _left_open(Shape.WIDER),
        beliefs.margin or _left_open(Margin.SMOOTH),
        beliefs.foci or dict.fromkeys(Focus, OPEN_SHARE),
    )


def _left_open(usual: Value) -> dict[Value, float]:
    values = type(usual)
    return dict.fromkeys(values, OPEN_SHARE / (len(values) - 1)) | {usual: 1 - OPEN_SHARE}


@lru_cache(maxsize=64)
def _lookup(
    compositions: tuple[Composition, ...],
    echogenicities: tuple[Echogenicity, ...],
    shapes: tuple[Shape, ...],
    margins: tuple[Margin, ...],
    foci: tuple[Focus, ...],
) -> Mapping[System, NDArray[np.intp]]:
    """Each combination's category, in the order of the joint probabilities. A bundle needs one or two."""
    subsets = [frozenset(compress(foci, present)) for present in product((False, True), repeat=len(foci))]
    descriptions = [
        Description(composition, possible_echogenicity(composition, echogenicity), shape, margin, subset)
        for composition, echogenicity, shape, margin, subset in product(
            compositions, echogenicities, shapes, margins, subsets
        )
    ]
    lookup = {}
    for table in map(load_table, System):
        places = {category.name: place for place, category in enumerate(table.categories)}
        lookup[table.system] = np.array([places[table.score(each).category.name] for each in descriptions])
    return lookup
