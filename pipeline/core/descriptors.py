"""The vocabulary that every TI-RADS system is scored from."""

from dataclasses import dataclass, field
from enum import StrEnum


class System(StrEnum):
    ACR = "acr"
    CTIRADS = "ctirads"
    EU = "eu"
    KWAK = "kwak"
    KTIRADS = "ktirads"


class Composition(StrEnum):
    CYSTIC = "cystic"
    SPONGIFORM = "spongiform"
    MIXED = "mixed"
    SOLID = "solid"


class Echogenicity(StrEnum):
    ANECHOIC = "anechoic"
    HYPERECHOIC = "hyperechoic"
    ISOECHOIC = "isoechoic"
    HYPOECHOIC = "hypoechoic"
    VERY_HYPOECHOIC = "very_hypoechoic"


class Shape(StrEnum):
    WIDER = "wider"
    TALLER = "taller"


class Margin(StrEnum):
    SMOOTH = "smooth"
    ILL_DEFINED = "ill_defined"
    LOBULATED = "lobulated"
    IRREGULAR = "irregular"
    EXTRATHYROIDAL = "extrathyroidal"


class Focus(StrEnum):
    COMET_TAIL = "comet_tail"
    MACRO = "macro"
    RIM = "rim"
    PUNCTATE = "punctate"


LEARNED_DESCRIPTORS: dict[str, type[StrEnum]] = {
    "composition": Composition,
    "echogenicity": Echogenicity,
    "margin": Margin,
    "foci": Focus,
}
"""The groups that a grade graph may give. Shape is measured from the outline."""
LEARNED_NAMES = tuple(f"{group}.{value}" for group, values in LEARNED_DESCRIPTORS.items() for value in values)


@dataclass(frozen=True)
class DescriptorProbabilities:
    """Probabilities of a nodule's descriptors. A value with no entry was not assessed; it is not absent.

    Each group sums to one, except the foci, which may occur together.
    """

    composition: dict[Composition, float] = field(default_factory=dict)
    echogenicity: dict[Echogenicity, float] = field(default_factory=dict)
    shape: dict[Shape, float] = field(default_factory=dict)
    margin: dict[Margin, float] = field(default_factory=dict)
    foci: dict[Focus, float] = field(default_factory=dict)
