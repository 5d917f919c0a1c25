"""A nodule whose descriptors are known for certain."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, Shape
from pipeline.core.errors import ThyradError

GROUPS: Mapping[str, type[StrEnum]] = {
    "composition": Composition,
    "echogenicity": Echogenicity,
    "shape": Shape,
    "margin": Margin,
    "foci": Focus,
}


class DescriptionError(ThyradError):
    """No nodule can have these descriptors, or this size."""


def can_coincide(composition: Composition, echogenicity: Echogenicity) -> bool:
    """Whether a nodule can have both values. One with solid tissue cannot be anechoic."""
    has_tissue = composition in (Composition.MIXED, Composition.SOLID)
    return not (has_tissue and echogenicity is Echogenicity.ANECHOIC)


def check_tissue(composition: Composition, echogenicity: Echogenicity) -> None:
    """Raise `DescriptionError` for a composition and an echogenicity that cannot coincide."""
    if not can_coincide(composition, echogenicity):
        raise DescriptionError(
            f"A {composition} nodule cannot be anechoic. Give the echogenicity of its solid part."
        )


def possible_echogenicity(composition: Composition, echogenicity: Echogenicity) -> Echogenicity:
    """Return the echogenicity, but very hypoechoic for solid tissue that looks anechoic."""
    return echogenicity if can_coincide(composition, echogenicity) else Echogenicity.VERY_HYPOECHOIC


@dataclass(frozen=True)
class Description:
    """One value for each descriptor group, and a set of foci."""

    composition: Composition
    echogenicity: Echogenicity
    shape: Shape
    margin: Margin
    foci: frozenset[Focus] = frozenset()

    def __post_init__(self) -> None:
        check_tissue(self.composition, self.echogenicity)

    @cached_property
    def values(self) -> frozenset[StrEnum]:
        """All values in one set. No two groups share a value's name."""
        return self.foci | {self.composition, self.echogenicity, self.shape, self.margin}

    def changed(self, group: str, value: StrEnum) -> "Description":
        """Return a copy with this value for its group, or with this focus added or removed."""
        values = {name: getattr(self, name) for name in GROUPS}
        values[group] = self.foci ^ {value} if group == "foci" else value
        values["echogenicity"] = possible_echogenicity(values["composition"], values["echogenicity"])
        return Description(**values)
