"""Loads what a report says about the order, the patient and the earlier studies."""

from datetime import date

from sqlalchemy import Connection, select

from pipeline.core.outcomes import Outcome
from pipeline.study.result import Status
from worker.review.report.variables import Examination
from worker.review.revision_context import RevisionContext
from worker.review.state import ReviewedStudy
from worker.store.studies import other_studies_of_patient
from worker.store.tables import studies


def load_examination(connection: Connection, study: ReviewedStudy, revision: RevisionContext) -> Examination:
    query = select(*studies.c["accession", "indication", "referrer", "sex"])
    row = connection.execute(query.where(studies.c.id == study.study_id)).one()
    earlier = other_studies_of_patient(connection, study.study_id).where(
        studies.c.study_date < (study.study_date or date.min),
        # Any other study shows no thyroid, or may be another patient's.
        studies.c.settled_status.in_([Status.GRADED, Status.NO_NODULE]),
        ~studies.c.held,
    )
    dates = connection.scalars(earlier.with_only_columns(studies.c.study_date))
    entries, outcomes = study.entries, revision.outcomes
    return Examination(
        date=study.study_date,
        accession=row.accession,
        indication=row.indication if entries.indication is None else entries.indication,
        referrer=written_name(row.referrer) if entries.referrer is None else entries.referrer,
        comparison=entries.comparison,
        earlier_dates=tuple(sorted(set(dates))),
        sex=row.sex,
        age_years=study.age_years,
        status=study.result.status,
        complete=study.result.complete,
        images=outcomes.total(),
        images_analysed=outcomes[Outcome.ANALYSED],
        images_failed=outcomes[Outcome.FAILED],
        synthetic=study.synthetic,
        bundle_id=study.bundle_id,
        bundle_status=study.bundle_status,
    )


def written_name(name: str) -> str:
    """Return `Dr Jane Doe` for DICOM's `Doe^Jane^^Dr`, in each script given. Any other name is unchanged."""
    if "^" not in name:
        return name
    forms = []
    for form in name.split("="):
        family, given, middle, prefix, *suffix = *form.split("^"), "", "", ""
        # Chinese, Japanese and Korean names begin with the family's.
        is_cjk = "\u3040" <= family[:1] <= "\ud7af"
        parts = (prefix, family, given, middle) if is_cjk else (prefix, given, middle, family)
        forms.append(" ".join(filter(None, (*parts, *suffix))))
    return " / ".join(filter(None, forms))
