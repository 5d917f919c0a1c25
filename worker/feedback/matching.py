"""Finds the nodule that a pathology result belongs to, or says why there is not exactly one."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, select

from pipeline.sheets.cells import identifier
from worker.feedback.specimens import RowError, Specimen
from worker.results.names import report_order
from worker.review.state import ReviewedNodule, ReviewedStudy
from worker.store.merges import load_survivors, of_patients
from worker.store.patients import PatientId
from worker.store.states import ReviewStage
from worker.store.tables import studies

MAX_SCAN_AGE = timedelta(days=365)
"""The time from the scan to the sample. An older scan is matched only where the row names it."""
MAX_ID_LENGTH = 20

Studies = Sequence[Row[Any]]


def match_study(connection: Connection, specimen: Specimen) -> int:
    """Return the id of the one study that fits the specimen, or raise `RowError`."""
    candidates = _of_patient(connection, specimen)
    if accession := specimen.accession:
        candidates = [study for study in candidates if identifier(study.accession) == identifier(accession)]
        _require(
            candidates,
            "No study of this patient has that accession. It must be the scan's, not the sample's.",
        )
    if specimen.study_date:
        candidates = [study for study in candidates if study.study_date == specimen.study_date]
        _require(candidates, "This patient has no such study on that study date.")
    if sampled := specimen.pathology.sampled_on:
        candidates = [study for study in candidates if not study.study_date or study.study_date <= sampled]
        _require(candidates, "The sample is older than the study.")
        if not (accession or specimen.study_date) and all(study.study_date for study in candidates):
            latest = max(study.study_date for study in candidates)
            candidates = [
                study for study in candidates if study.study_date == latest >= sampled - MAX_SCAN_AGE
            ]
            _require(
                candidates,
                "The last study is over a year before the sample. If it is the one, give its date.",
            )
    if len(candidates) > 1:
        raise RowError(
            f"It fits {len(candidates)} studies of this patient. Give the accession or the study date."
        )
    return int(candidates[0].id)


def _of_patient(connection: Connection, specimen: Specimen) -> Studies:
    spellings = _spellings(specimen.patient)
    # The laboratory may still use an id that was merged away.
    survivors = load_survivors(connection, [PatientId(spelling) for spelling in spellings], lock=False)
    query = select(*studies.c["id", "patient_id", "patient_issuer", "accession", "study_date"])
    named = studies.c.patient_id.in_(spellings) | of_patients(studies, list(survivors.values()))
    candidates: Studies = connection.execute(query.where(named)).all()
    _require(candidates, "No study has this patient id.")
    if issuer := (specimen.issuer or "").casefold():
        merged = [new for old, new in survivors.items() if old.patient_issuer.casefold() == issuer]
        candidates = [
            study
            for study in candidates
            if (study.patient_id in spellings and study.patient_issuer.casefold() == issuer)
            or (study.patient_id, study.patient_issuer) in merged
        ]
        _require(candidates, "No study has this patient id from that issuer.")
    if accession := specimen.accession:
        candidates = [
            study for study in candidates if identifier(study.accession) == identifier(accession)
        ] or candidates
    if (patients := len({(study.patient_issuer, study.patient_id) for study in candidates})) > 1:
        raise RowError(f"The patient id fits {patients} patients. Give the issuer or the accession.")
    return candidates


def _spellings(text: str) -> set[str]:
    """Return the forms that a patient id may be stored in. Spreadsheets drop leading zeros, but add none."""
    written = text.lstrip("'=").strip('"')
    if not (number := identifier(text)).isdigit() or written.startswith("0"):
        return {text, written, written.upper(), written.lower()}
    return {written, *(number.zfill(width) for width in range(MAX_ID_LENGTH + 1))}


def _require(found: Studies, otherwise: str) -> None:
    if not found:
        raise RowError(otherwise)


def match_nodule(study: ReviewedStudy, specimen: Specimen) -> ReviewedNodule:
    """Return the one nodule of the study that fits the specimen, or raise `RowError`."""
    if study.blocked_reason:
        raise RowError(study.blocked_reason)
    side, fitting = specimen.side, list(study.active_nodules.values())
    if specimen.nodule is not None:
        fitting = [reviewed for reviewed in fitting if report_order(reviewed.name)[1] == specimen.nodule]
    if side:
        fitting = [reviewed for reviewed in fitting if reviewed.side in (side, None)]
    if not fitting:
        number = "" if specimen.nodule is None else f" {specimen.nodule}"
        where = f" in the {side.label}" if side else ""
        raise RowError(f"The study has no nodule{number}{where}. Correct the row, or the review.")
    if len(fitting) > 1:
        names = ", ".join(sorted((reviewed.name for reviewed in fitting), key=report_order))
        remedy = (
            "Give its side too"
            if specimen.nodule
            else "Give the nodule's number, or have a reader set their sides"
        )
        raise RowError(f"It fits nodules {names}. {remedy}.")
    is_named = specimen.nodule is not None or (side and fitting[0].side is side)
    if not is_named and study.stage is not ReviewStage.SIGNED:
        raise RowError(
            "The study is not signed, so its one nodule may not be the one that was sampled. "
            "Sign it first, or give the nodule's number."
        )
    return fitting[0]
