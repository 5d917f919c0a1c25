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
MIN_FOCUS_PROBABILITY = 0.5
"""The probability from which a focus is shown."""
_TIE_ORDER: dict[StrEnum, int] = {
    value: place for place, value in enumerate((*Composition, *Echogenicity, *reversed(Shape), *Margin))
}


def not_assessed(descriptors: DescriptorProbabilities) -> tuple[str, ...]:
    """Name what was not assessed: whole groups, such as `shape`, and single values, such as `foci.rim`."""
    names: list[str] = []
    for group, values in GROUPS.items():
        known = getattr(descriptors, group)
        names += [f"{group}.{value}" for value in values if value not in known] if known else [group]
    return tuple(names)


def in_words(name: str) -> str:
    """Turn a descriptor's name into words: `rim foci` for `foci.rim`."""
    return " ".join(reversed(name.replace("_", "-").split(".")))


def likeliest_of(probabilities: Mapping[Value, float]) -> Value:
    """Return the likeliest value. A tie goes to the more suspicious one, or for the shape to wider."""
    return max(probabilities, key=lambda value: (probabilities[value], _TIE_ORDER[value]))


def likeliest_description(descriptors: DescriptorProbabilities) -> Description:
    """Return the descriptors that are shown and graded, with ACR's defaults for a group not assessed."""
    descriptors = _with_defaults(descriptors)
    composition = likeliest_of(descriptors.composition)
    return Description(
        composition,
        possible_echogenicity(composition, likeliest_of(descriptors.echogenicity)),
        likeliest_of(descriptors.shape),
        likeliest_of(descriptors.margin),
        frozenset(
            focus for focus, probability in descriptors.foci.items() if probability >= MIN_FOCUS_PROBABILITY
        ),
    )


def shown_values(descriptors: DescriptorProbabilities) -> dict[str, tuple[StrEnum, ...]]:
    """Return the values shown for each group that was assessed: one, or for the foci any number."""
    shown = likeliest_description(descriptors).values
    values = {
        group: tuple(value for value in members if value in shown)
        for group, members in GROUPS.items()
        if getattr(descriptors, group)
    }
    if (
        descriptors.echogenicity and not descriptors.composition
    ):  # Only tissue that was seen rules out anechoic.
        values["echogenicity"] = (likeliest_of(descriptors.echogenicity),)
    return values


def category_probabilities(descriptors: DescriptorProbabilities) -> dict[System, list[float]]:
    """Return each system's probabilities by category.

    An exact sum over every combination of descriptors, which are taken to be independent.
    """
    descriptors = _with_defaults(descriptors)
    groups, foci = (
        (descriptors.composition, descriptors.echogenicity, descriptors.shape, descriptors.margin),
        descriptors.foci,
    )
    factors = [*(list(group.values()) for group in groups), *([1 - p, p] for p in foci.values())]
    joint = reduce(np.multiply.outer, map(np.array, factors)).ravel()
    joint /= joint.sum()
    lookup = _lookup(*(tuple(group) for group in groups), tuple(foci))
    return {
        system: np.bincount(indices, joint, len(load_table(system).categories)).tolist()
        for system, indices in lookup.items()
    }


def _with_defaults(descriptors: DescriptorProbabilities) -> DescriptorProbabilities:
    # The usual values are ACR's for a descriptor that cannot be determined; it names none for the shape.
    return DescriptorProbabilities(
        descriptors.composition or _left_open(Composition.SOLID),
        descriptors.echogenicity or _left_open(Echogenicity.ISOECHOIC),
        descriptors.shape or _left_open(Shape.WIDER),
        descriptors.margin or _left_open(Margin.SMOOTH),
        descriptors.foci or dict.fromkeys(Focus, OPEN_SHARE),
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
        names = [table.score(description).category.name for description in descriptions]
        lookup[table.system] = np.array([places[name] for name in names])
    return lookup
