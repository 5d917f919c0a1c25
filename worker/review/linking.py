"""Follows the links from each nodule back through a patient's earlier studies. It uses no database."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pipeline.core.descriptors import System
from worker.review.history import EarlierScan, axes_mm, dimensions_mm
from worker.review.state import ReviewedNodule, ReviewedStudy
from worker.store.edits import Prior
from worker.store.states import ReviewStage


def as_prior(study: ReviewedStudy, reviewed: ReviewedNodule) -> Prior:
    """Describe a nodule as a later study's prior."""
    nodule = reviewed.nodule
    return Prior(
        study.study_uid,
        study.study_date,
        reviewed.number,
        dimensions_mm(nodule, reviewed.edits),
        at_least=bool(nodule.size and nodule.size.lower_bound),
        acr_category=nodule.grade_in(System.ACR).category,
        signed=study.stage is ReviewStage.SIGNED,
        side=reviewed.side,
        axes_mm=axes_mm(nodule, reviewed.edits),
        name=reviewed.name,
    )


def linked_uids(study: ReviewedStudy) -> set[str]:
    """Return the UIDs of the studies that this one's nodules are linked to directly."""
    return {reviewed.edits.prior.study_uid for reviewed in study.nodules.values() if reviewed.edits.prior}


def with_earlier_scans(study: ReviewedStudy, others: Mapping[str, ReviewedStudy]) -> ReviewedStudy:
    """Give each linked nodule its earlier scans, from the same patient's `others`, by UID."""
    nodules = {
        number: replace(reviewed, earlier=tuple(_earlier_scans(study, reviewed, others)))
        for number, reviewed in study.nodules.items()
    }
    return replace(study, nodules=nodules)


def _earlier_scans(
    study: ReviewedStudy, reviewed: ReviewedNodule, others: Mapping[str, ReviewedStudy]
) -> Iterator[EarlierScan]:
    """Yield the scans, newest first, until a link leads to no active nodule of an earlier study."""
    system, confirmed = reviewed.nodule.grade.system, reviewed.edits.prior
    while link := reviewed.edits.prior:
        earlier = others.get(link.study_uid)
        if not (
            earlier and earlier.study_date and study.study_date and earlier.study_date < study.study_date
        ):
            return
        found = earlier.nodules.get(link.number)
        if found and found.merged_into is not None:
            found = earlier.nodules.get(found.merged_into)
        if found is None or not found.is_active:
            return
        prior = as_prior(earlier, found)
        if link is confirmed:  # The report compares with what the reader confirmed. Signing checks that.
            prior = replace(link, signed=prior.signed)
        yield EarlierScan(prior, found.nodule.grade_in(system).category, found.pathology)
        study, reviewed = earlier, found
