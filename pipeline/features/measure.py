"""Measures features by name. The entry point of this package."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Generic, TypeVar

import numpy as np

from pipeline.core.arrays import Floats
from pipeline.core.errors import BundleError
from pipeline.features import ctirads, spots
from pipeline.features.patch import Patch, cut_patch
from pipeline.features.radiomics import cooccurrence, first_order, neighbourhood, shape, sizes
from pipeline.features.radiomics.region import RegionOfInterest, cut_region
from pipeline.features.radiomics.texture import Texture, count_texture
from pipeline.features.sono import echo, foci, form, margin, posterior
from pipeline.features.sono.foci import Foci, find_foci
from pipeline.nodules.candidate import Candidate

Source = TypeVar("Source")


class _Sources:
    """What the families measure, each made at most once.

    Not `cached_property`: in Python 3.11 its one lock would make all threads take turns.
    """

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self._patch: Patch | None = None
        self._foci: Foci | None = None
        self._region: RegionOfInterest | None = None
        self._texture: Texture | None = None

    def patch(self) -> Patch:
        self._patch = self._patch or cut_patch(self.candidate)
        return self._patch

    def foci(self) -> Foci:
        self._foci = self._foci or find_foci(self.patch())
        return self._foci

    def region(self) -> RegionOfInterest:
        self._region = self._region or cut_region(self.candidate)
        return self._region

    def texture(self) -> Texture:
        self._texture = self._texture or count_texture(self.region())
        return self._texture


@dataclass(frozen=True, eq=False)
class _Family(Generic[Source]):
    prefix: str
    names: Sequence[str]
    source: Callable[[_Sources], Source]
    values: Callable[[Source], Mapping[str, float]]


_FAMILIES: tuple[_Family[Any], ...] = (
    _Family("ctirads", ctirads.NAMES, _Sources.patch, ctirads.features),
    _Family("ctirads", ctirads.FOCI_NAMES, _Sources.foci, ctirads.foci_features),
    _Family("sono", echo.NAMES, _Sources.patch, echo.features),
    _Family("sono", form.NAMES, _Sources.patch, form.features),
    _Family("sono", margin.NAMES, _Sources.patch, margin.features),
    _Family("sono", foci.NAMES, _Sources.foci, foci.features),
    _Family("sono", posterior.NAMES, _Sources.patch, posterior.features),
    _Family("spots", spots.NAMES, attrgetter("candidate"), spots.features),
    _Family("radiomics.shape2D", shape.NAMES, _Sources.region, shape.features),
    _Family("radiomics.firstorder", first_order.NAMES, _Sources.region, first_order.features),
    _Family("radiomics.glcm", cooccurrence.NAMES, _Sources.texture, cooccurrence.features),
    _Family("radiomics.glrlm", tuple(sizes.RUN_NAMES), _Sources.texture, sizes.run_features),
    _Family("radiomics.glszm", tuple(sizes.ZONE_NAMES), _Sources.texture, sizes.zone_features),
    _Family("radiomics.gldm", tuple(sizes.DEPENDENCE_NAMES), _Sources.texture, sizes.dependence_features),
    _Family("radiomics.ngtdm", neighbourhood.NAMES, _Sources.texture, neighbourhood.features),
)
_PLACES = {f"{family.prefix}.{name}": (family, name) for family in _FAMILIES for name in family.names}

FEATURE_NAMES = tuple(_PLACES)


def measure(candidate: Candidate, names: Sequence[str]) -> Floats:
    """Return one finite value for each feature name. The candidate's gland mask may be poor or empty."""
    if unknown := [name for name in names if name not in _PLACES]:
        raise BundleError(f"this version of thyrad cannot measure {', '.join(unknown)}; upgrade it")
    if not candidate.box.area:
        raise ValueError("the outline is empty")
    places = [_PLACES[name] for name in names]
    sources = _Sources(candidate)
    families = {family for family, _ in places}
    values = {family: family.values(family.source(sources)) for family in families}
    return np.array([values[family][name] for family, name in places], np.float32)
