"""Prior nodules: finds the patient's earlier nodules, and measures growth since them."""

from dataclasses import replace
from datetime import date

from sqlalchemy import Connection, Select

from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import System
from pipeline.tirads.growth import Growth, growth_of
from worker.common.errors import ReviewError
from worker.review.editing import get_active_nodule
from worker.review.loading import has_study_uid, load_studies, load_study
from worker.review.state import ReviewedNodule, ReviewedStudy
from worker.store.edits import Prior
from worker.store.states import ReviewStage
from worker.store.studies import other_studies_of_patient
from worker.store.tables import studies


def prior_studies(connection: Connection, study: ReviewedStudy) -> list[ReviewedStudy]:
    """Load the patient's earlier studies, newest first."""
    earlier = _earlier(other_studies_of_patient(connection, study.study_id), study)
    ids = list(connection.scalars(earlier.order_by(studies.c.study_date.desc(), studies.c.id.desc())))
    found = load_studies(connection, ids)
    return [found[study_id] for study_id in ids]


def load_prior(connection: Connection, study: ReviewedStudy, study_uid: str, number: int) -> Prior:
    """Load a nodule of an earlier study as a prior. Raise `ReviewError` if it cannot be one."""
    other = other_studies_of_patient(connection, study.study_id).where(has_study_uid(study_uid))
    if connection.scalar(other) is None:
        raise ReviewError("That is not another study of this patient, by issuer and id.")
    if connection.scalar(_earlier(other, study)) is None:
        raise ReviewError("A prior study must have an earlier date than this one.")
    earlier = load_study(connection, study_uid)
    if earlier.held or earlier.revision_id is None:
        raise ReviewError("The prior study is held, or has no result yet.")
    try:
        reviewed = get_active_nodule(earlier.nodules, number)
    except ReviewError as error:
        raise ReviewError(f"In the prior study: {error}") from None
    return Prior(
        study_uid,
        earlier.study_date,
        number,
        dimensions_of(reviewed),
        at_least=bool(reviewed.nodule.size and reviewed.nodule.size.lower_bound),
        acr_category=reviewed.nodule.grade_in(System.ACR).category,
        signed=earlier.stage is ReviewStage.SIGNED,
        side=reviewed.edits.side,
        axes_mm=axes_of(reviewed),
    )


def is_link_valid(connection: Connection, study: ReviewedStudy, prior: Prior) -> bool:
    """Whether the prior nodule is unchanged: not corrected, not rejected, and still this patient's."""
    try:
        now = load_prior(connection, study, prior.study_uid, prior.number)
    except ReviewError:
        return False
    return replace(now, signed=prior.signed, axes_mm=prior.axes_mm and now.axes_mm) == prior


def dimensions_of(reviewed: ReviewedNodule) -> tuple[float, ...]:
    """Return the dimensions, largest first.

    They are the typed ones, or three if the nodule was measured whole in both planes, or else the largest.
    """
    size = reviewed.nodule.size
    if reviewed.edits.dimensions_mm or size is None:
        return reviewed.edits.dimensions_mm
    return (size.largest_mm, *sorted(axes_of(reviewed), reverse=True)[1:])


def axes_of(reviewed: ReviewedNodule) -> tuple[float, ...]:
    """Return length, width and depth, or nothing unless all three are known as such."""
    size = reviewed.nodule.size
    if reviewed.edits.dimensions_mm or size is None or size.lower_bound:
        return reviewed.edits.axes_mm
    whole = [view.detection for view in reviewed.nodule.views if not view.detection.clipped]
    largest = []
    for plane in (Plane.TRANSVERSE, Plane.LONGITUDINAL):
        sizes = [detection.size for detection in whole if detection.plane is plane and detection.size]
        largest.append(max(sizes, key=lambda measured: measured.largest_mm))
    across, along = largest
    return along.width_mm, across.width_mm, across.height_mm


def growth_since(reviewed: ReviewedNodule, prior: Prior) -> Growth | None:
    """Return the growth, or None where a size is not known or is a lower bound."""
    size = reviewed.nodule.size
    if size is None or size.lower_bound or prior.at_least or not prior.dimensions_mm:
        return None
    if prior.axes_mm and (axes := axes_of(reviewed)):
        return growth_of(prior.axes_mm, axes)
    return growth_of(prior.dimensions_mm, dimensions_of(reviewed), by_axis=False)


def _earlier(others: Select[int], study: ReviewedStudy) -> Select[int]:
    return others.where(studies.c.study_date < (study.study_date or date.min))
