"""A nodule in three dimensions, described in TI-RADS terms."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

import numpy as np

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, Shape

T = TypeVar("T")


class LobeSide(IntEnum):
    """The patient's side, as the sign of x: a transverse scan shows the right on the left."""

    RIGHT = -1
    LEFT = 1


@dataclass(frozen=True)
class PhantomNodule:
    """A synthetic nodule. Width runs across the neck, height along the beam, length from head to foot."""

    width_mm: float = 14.0
    height_mm: float = 10.0
    length_mm: float = 16.0
    composition: Composition = Composition.SOLID
    echogenicity: Echogenicity = Echogenicity.HYPOECHOIC
    margin: Margin = Margin.SMOOTH
    foci: frozenset[Focus] = frozenset()
    side: LobeSide = LobeSide.RIGHT
    level_mm: float = 0.0
    """From the middle of the lobe towards the feet."""
    seed: int = 0
    """Decides what the descriptors leave open: the lobules, the cysts, where the foci lie."""

    def __post_init__(self) -> None:
        if not all(2 <= extent <= 80 for extent in (self.width_mm, self.height_mm, self.length_mm)):
            raise ValueError("a nodule measures 2 to 80 mm along each axis")

    @property
    def shape(self) -> Shape:
        return Shape.TALLER if self.height_mm > self.width_mm else Shape.WIDER

    @property
    def largest_mm(self) -> float:
        return max(self.width_mm, self.height_mm, self.length_mm)


def random_nodule(seed: int, *, largest_mm: float = 30.0) -> PhantomNodule:
    """Generate a nodule of 8 mm or more. Its descriptors are drawn independently, and imply no grade."""
    rng = np.random.default_rng([seed, 1])
    length = rng.uniform(min(8.0, largest_mm), largest_mm)
    major = length * rng.uniform(0.75, 1.0)
    minor = major * rng.uniform(0.6, 0.85)
    width, height = (minor, major) if rng.random() < 0.2 else (major, minor)
    composition = _pick(rng, _COMPOSITIONS)
    is_cyst = composition is Composition.CYSTIC
    foci = frozenset(focus for focus, share in _FOCI.items() if rng.random() < share)
    return PhantomNodule(
        width_mm=round(width, 1),
        height_mm=round(height, 1),
        length_mm=round(length, 1),
        composition=composition,
        echogenicity=Echogenicity.ANECHOIC if is_cyst else _pick(rng, _ECHOGENICITIES),
        margin=Margin.SMOOTH if is_cyst else _pick(rng, _MARGINS),
        foci=foci & {Focus.COMET_TAIL} if is_cyst else foci,
        side=LobeSide.RIGHT if rng.random() < 0.5 else LobeSide.LEFT,
        seed=seed,
    )


def _pick(rng: np.random.Generator, shares: dict[T, float]) -> T:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


_COMPOSITIONS = {
    Composition.SOLID: 0.65,
    Composition.MIXED: 0.2,
    Composition.SPONGIFORM: 0.08,
    Composition.CYSTIC: 0.07,
}
_ECHOGENICITIES = {
    Echogenicity.HYPOECHOIC: 0.48,
    Echogenicity.ISOECHOIC: 0.25,
    Echogenicity.VERY_HYPOECHOIC: 0.15,
    Echogenicity.HYPERECHOIC: 0.12,
}
_MARGINS = {
    Margin.SMOOTH: 0.5,
    Margin.ILL_DEFINED: 0.2,
    Margin.LOBULATED: 0.14,
    Margin.IRREGULAR: 0.13,
    Margin.EXTRATHYROIDAL: 0.03,
}
_FOCI = {Focus.PUNCTATE: 0.25, Focus.MACRO: 0.1, Focus.RIM: 0.03, Focus.COMET_TAIL: 0.04}
