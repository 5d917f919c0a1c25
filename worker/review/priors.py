"""Prior nodules: finds the patient's earlier nodules, and checks the links to them."""

from dataclasses import replace
from datetime import date

from sqlalchemy import Connection, Select

from worker.common.errors import ReviewError
from worker.review.editing import get_active_nodule
from worker.review.linking import as_prior
from worker.review.loading import has_study_uid, load_studies, load_study
from worker.review.state import ReviewedStudy
from worker.store.edits import Prior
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
    return as_prior(earlier, reviewed)


def is_link_valid(connection: Connection, study: ReviewedStudy, prior: Prior) -> bool:
    """Whether the prior nodule is unchanged: not corrected, not rejected, and still this patient's."""
    try:
        now = load_prior(connection, study, prior.study_uid, prior.number)
    except ReviewError:
        return False
    return replace(now, signed=prior.signed, axes_mm=prior.axes_mm and now.axes_mm) == prior


def _earlier(others: Select[int], study: ReviewedStudy) -> Select[int]:
    return others.where(studies.c.study_date < (study.study_date or date.min))
