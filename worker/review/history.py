"""A nodule over time: the earlier scans that readers linked to it, its growth, and all its pathology."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Any

from pipeline.core.anatomy import Axis, Plane
from pipeline.core.descriptors import System
from pipeline.study.result import ELLIPSOID_FACTOR, Nodule
from pipeline.tirads.growth import Growth, growth_of
from pipeline.tirads.table import load_table
from worker.store.edits import Edits, Pathology, Prior

_GROWTH_WORDS = {True: "significant", False: "not_significant", None: "unknown"}


@dataclass(frozen=True)
class EarlierScan:
    """The same nodule in an earlier study."""

    prior: Prior
    category: str | None = None
    """Its category in the system of the nodule that it is compared with. None if it is not known."""
    pathology: tuple[Pathology, ...] = ()


@dataclass(frozen=True)
class Sample:
    """A pathology result, and the scan that it was recorded on."""

    pathology: Pathology
    scan: EarlierScan | None
    """None for this study."""

    @property
    def day(self) -> date | None:
        """The day of the sample, or else of its earlier scan."""
        return self.pathology.sampled_on or (self.scan.prior.study_date if self.scan else None)


@dataclass(frozen=True)
class NoduleHistory:
    """A nodule's earlier scans, compared with this one."""

    nodule: Nodule
    edits: Edits
    own_pathology: tuple[Pathology, ...]
    scans: tuple[EarlierScan, ...]
    """Newest first. Empty until a reader has confirmed a prior."""

    @property
    def prior(self) -> Prior | None:
        """The nodule in its last scan."""
        return self.scans[0].prior if self.scans else None

    @property
    def first(self) -> Prior | None:
        """The nodule in its first scan, which may also be the last."""
        return self.scans[-1].prior if self.scans else None

    @property
    def first_scan_date(self) -> date | None:
        return self.first.study_date if self.first else None

    @property
    def growth(self) -> Growth | None:
        """The growth since the last scan. None without a prior, or without both sizes."""
        return self.growth_since(self.prior) if self.prior else None

    @property
    def growth_since_first(self) -> Growth | None:
        return self.growth_since(self.first) if self.first else None

    @property
    def level_has_risen(self) -> bool:
        """Whether its category is higher than in the last scan."""
        return bool(self.scans) and self.has_risen_since(self.scans[0])

    @property
    def samples(self) -> list[Sample]:
        """The cytology and histology of this study and of the earlier ones, newest first."""
        samples = [Sample(result, None) for result in self.own_pathology]
        for scan in self.scans:
            samples += [Sample(result, scan) for result in scan.pathology]
        return sorted(samples, key=lambda sample: sample.day or date.max, reverse=True)

    def growth_since(self, prior: Prior) -> Growth | None:
        """Return the growth, or None where a size is not known or is a lower bound."""
        size = self.nodule.size
        if size is None or size.lower_bound or prior.at_least or not prior.dimensions_mm:
            return None
        if prior.axes_mm and (axes := axes_mm(self.nodule, self.edits)):
            return growth_of(prior.axes_mm, axes)
        return growth_of(prior.dimensions_mm, dimensions_mm(self.nodule, self.edits), by_axis=False)

    def has_risen_since(self, scan: EarlierScan) -> bool:
        """Whether the category is higher than the scan's. Only a signed category counts."""
        grade = self.nodule.grade
        before = scan.prior.acr_category if grade.system is System.ACR else scan.category
        if before is None or not scan.prior.signed:
            return False
        names = [category.name for category in load_table(grade.system).categories]
        return names.index(grade.category) > names.index(before)


def history_of(
    nodule: Nodule, edits: Edits, pathology: tuple[Pathology, ...], earlier: tuple[EarlierScan, ...]
) -> NoduleHistory:
    """Build a nodule's history. The `earlier` scans count only if they were loaded for its present link."""
    prior = edits.prior
    if prior is None:
        earlier = ()
    elif not earlier or earlier[0].prior.key != prior.key:
        earlier = (EarlierScan(prior),)
    return NoduleHistory(nodule, edits, pathology, earlier)


def growth_row(history: NoduleHistory) -> dict[str, Any]:
    """Return the columns of `readings` for the prior and the growth since."""
    prior, growth = history.prior, history.growth or Growth(None, None)
    measured = prior and len(prior.dimensions_mm) == len(Axis) and not prior.at_least
    return {
        "prior_study_uid": prior and prior.study_uid,
        "prior_nodule": prior and prior.number,
        "prior_study_date": prior and prior.study_date,
        "prior_volume_ml": round(ELLIPSOID_FACTOR * math.prod(prior.dimensions_mm) / 1000, 3)
        if prior and measured
        else None,
        "growth": prior and _GROWTH_WORDS[growth.significant],
        "volume_change": growth.volume_share,
    }


def dimensions_mm(nodule: Nodule, edits: Edits) -> tuple[float, ...]:
    """Return the dimensions, largest first: the reader's, the recorded ones, or the outlines'."""
    if edits.dimensions_mm or nodule.size is None:
        return edits.dimensions_mm
    known = [dimension.mm for dimension in nodule.dimensions] or axes_mm(nodule, edits)
    return (nodule.size.largest_mm, *sorted(known, reverse=True)[1:])


def axes_mm(nodule: Nodule, edits: Edits) -> tuple[float, ...]:
    """Return length, width and depth, or nothing unless all three are known as such."""
    if edits.dimensions_mm or nodule.size is None or nodule.size.lower_bound:
        return edits.axes_mm
    if not nodule.dimensions:
        return _outlined_axes(nodule)
    by_axis = {dimension.axis: dimension.mm for dimension in nodule.dimensions}
    return tuple(by_axis[axis] for axis in Axis) if by_axis.keys() == set(Axis) else ()


def _outlined_axes(nodule: Nodule) -> tuple[float, ...]:
    """Measure a nodule that was stored under schema 0007, which kept no dimensions."""
    whole = [view.detection for view in nodule.views if not view.detection.clipped]
    largest = []
    for plane in (Plane.TRANSVERSE, Plane.LONGITUDINAL):
        sizes = [detection.size for detection in whole if detection.plane is plane and detection.size]
        if not sizes:
            return ()
        largest.append(max(sizes, key=lambda measured: measured.largest_mm))
    across, along = largest
    return along.width_mm, across.width_mm, across.height_mm
