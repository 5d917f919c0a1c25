"""The earlier nodules that one may be linked to."""

from dataclasses import replace
from datetime import date

from sqlalchemy import Connection, Select

from pipeline.core.descriptors import System
from pipeline.core.findings import Plane
from pipeline.tirads.growth import Growth, growth_of
from worker.common.errors import ReviewError
from worker.review.editing import standing_nodule
from worker.review.loading import named, read_studies, read_study
from worker.review.state import ReviewedNodule, ReviewedStudy
from worker.store.edits import Prior
from worker.store.states import ReviewStage
from worker.store.studies import other_studies_of_patient
from worker.store.tables import studies


def prior_studies(connection: Connection, study: ReviewedStudy) -> list[ReviewedStudy]:
    """The same patient's that were made before, newest first."""
    earlier = _earlier(other_studies_of_patient(connection, study.study_id), study)
    ids = list(connection.scalars(earlier.order_by(studies.c.study_date.desc(), studies.c.id.desc())))
    found = read_studies(connection, ids)
    return [found[study_id] for study_id in ids]


def read_prior(connection: Connection, study: ReviewedStudy, study_uid: str, number: int) -> Prior:
    other = other_studies_of_patient(connection, study.study_id).where(named(study_uid))
    if connection.scalar(other) is None:
        raise ReviewError("That is not another study of this patient, by issuer and id.")
    if connection.scalar(_earlier(other, study)) is None:
        raise ReviewError("A prior study must have an earlier date than this one.")
    earlier = read_study(connection, study_uid)
    if earlier.held or earlier.revision_id is None:
        raise ReviewError("The prior study is held, or has no result yet.")
    try:
        each = standing_nodule(earlier.nodules, number)
    except ReviewError as error:
        raise ReviewError(f"In the prior study: {error}") from None
    return Prior(
        study_uid,
        earlier.study_date,
        number,
        dimensions_of(each),
        at_least=bool(each.nodule.size and each.nodule.size.lower_bound),
        acr_category=each.nodule.grade_in(System.ACR).category,
        signed=earlier.stage is ReviewStage.SIGNED,
        side=each.edits.side,
        axes_mm=axes_of(each),
    )


def link_holds(connection: Connection, study: ReviewedStudy, prior: Prior) -> bool:
    """False once the prior nodule has been corrected or rejected, or is no longer this patient's."""
    try:
        now = read_prior(connection, study, prior.study_uid, prior.number)
    except ReviewError:
        return False
    return replace(now, signed=prior.signed, axes_mm=prior.axes_mm and now.axes_mm) == prior


def dimensions_of(each: ReviewedNodule) -> tuple[float, ...]:
    """Largest first: the reader's; or three, if it was measured whole in both planes; or the largest."""
    size = each.nodule.size
    if each.edits.dimensions_mm or size is None:
        return each.edits.dimensions_mm
    return (size.largest_mm, *sorted(axes_of(each), reverse=True)[1:])


def axes_of(each: ReviewedNodule) -> tuple[float, ...]:
    """Return length, width and depth, or nothing unless all three are known as such."""
    size = each.nodule.size
    if each.edits.dimensions_mm or size is None or size.lower_bound:
        return each.edits.axes_mm
    whole = [view.detection for view in each.nodule.views if not view.detection.clipped]
    across, along = (
        max((seen.size for seen in whole if seen.plane is plane and seen.size), key=lambda of: of.largest_mm)
        for plane in (Plane.TRANSVERSE, Plane.LONGITUDINAL)
    )
    return along.width_mm, across.width_mm, across.height_mm


def growth_since(each: ReviewedNodule, prior: Prior) -> Growth | None:
    """Return the growth, or None where a size is not known or is a lower bound."""
    size = each.nodule.size
    if size is None or size.lower_bound or prior.at_least or not prior.dimensions_mm:
        return None
    if prior.axes_mm and (axes := axes_of(each)):
        return growth_of(prior.axes_mm, axes)
    return growth_of(prior.dimensions_mm, dimensions_of(each), by_axis=False)


def _earlier(others: Select[int], study: ReviewedStudy) -> Select[int]:
    return others.where(studies.c.study_date < (study.study_date or date.min))
