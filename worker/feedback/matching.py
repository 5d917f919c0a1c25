"""Finds the one nodule that a pathology result belongs to, or says why there is not just one."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, select

from pipeline.sheets.cells import identifier
from worker.feedback.specimens import RowError, Specimen
from worker.review.state import ReviewedNodule, ReviewedStudy
from worker.store.states import ReviewStage
from worker.store.tables import studies

LONGEST_WAIT = timedelta(days=365)
"""From the scan to the sample. An older scan is matched only where the row names it."""
LONGEST_ID = 20

Studies = Sequence[Row[Any]]


def study_of(connection: Connection, specimen: Specimen) -> int:
    own = _of_patient(connection, specimen)
    if accession := specimen.accession:
        own = [study for study in own if identifier(study.accession) == identifier(accession)]
        _require(own, "No study of this patient has that accession. It must be the scan's, not the sample's.")
    if specimen.study_date:
        own = [study for study in own if study.study_date == specimen.study_date]
        _require(own, "This patient has no such study on that study date.")
    if sampled := specimen.pathology.sampled_on:
        own = [study for study in own if not study.study_date or study.study_date <= sampled]
        _require(own, "The sample is older than the study.")
        if not (accession or specimen.study_date) and all(study.study_date for study in own):
            latest = max(study.study_date for study in own)
            own = [study for study in own if study.study_date == latest >= sampled - LONGEST_WAIT]
            _require(own, "The last study is over a year before the sample. If it is the one, give its date.")
    if len(own) > 1:
        raise RowError(f"It fits {len(own)} studies of this patient. Give the accession or the study date.")
    return int(own[0].id)


def _of_patient(connection: Connection, specimen: Specimen) -> Studies:
    query = select(*studies.c["id", "patient_id", "patient_issuer", "accession", "study_date"])
    own: Studies = connection.execute(
        query.where(studies.c.patient_id.in_(_spellings(specimen.patient)))
    ).all()
    _require(own, "No study has this patient id.")
    if specimen.issuer:
        own = [study for study in own if study.patient_issuer.casefold() == specimen.issuer.casefold()]
        _require(own, "No study has this patient id from that issuer.")
    if accession := specimen.accession:
        own = [study for study in own if identifier(study.accession) == identifier(accession)] or own
    if (patients := len({(study.patient_issuer, study.patient_id) for study in own})) > 1:
        raise RowError(f"The patient id fits {patients} patients. Give the issuer or the accession.")
    return own


def _spellings(text: str) -> set[str]:
    """A spreadsheet drops a number's leading zeros, and never adds any."""
    written = text.lstrip("'=").strip('"')
    if not (number := identifier(text)).isdigit() or written.startswith("0"):
        return {text, written, written.upper(), written.lower()}
    return {written, *(number.zfill(width) for width in range(LONGEST_ID + 1))}


def _require(found: Studies, otherwise: str) -> None:
    if not found:
        raise RowError(otherwise)


def nodule_of(study: ReviewedStudy, specimen: Specimen) -> ReviewedNodule:
    if study.closure:
        raise RowError(study.closure)
    side, fitting = specimen.side, list(study.standing.values())
    if specimen.nodule is not None:
        fitting = [each for each in fitting if each.number == specimen.nodule]
    if side:
        fitting = [each for each in fitting if each.edits.side in (side, None)]
    if not fitting:
        number = "" if specimen.nodule is None else f" {specimen.nodule}"
        where = f" in the {side.label}" if side else ""
        raise RowError(f"The study has no nodule{number}{where}. Correct the row, or the review.")
    if len(fitting) > 1:
        numbers = ", ".join(map(str, sorted(each.number for each in fitting)))
        raise RowError(
            f"It fits nodules {numbers}. Give the nodule's number, or have a reader set their sides."
        )
    is_named = specimen.nodule is not None or (side and fitting[0].edits.side is side)
    if not is_named and study.stage is not ReviewStage.SIGNED:
        raise RowError(
            "The study is not signed, so its one nodule may not be the one that was sampled. "
            "Sign it first, or give the nodule's number."
        )
    return fitting[0]
