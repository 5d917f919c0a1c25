"""Changes the patient of studies, as the RIS or an operator says. Their signatures stay valid."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

from sqlalchemy import Connection, func, select, update

from worker.intake.study_updates import age_matters
from worker.store.audit import audit
from worker.store.columns import Now
from worker.store.follow_ups import update_follow_ups
from worker.store.merges import Survivors, of_patients
from worker.store.patients import (
    LAST_PLACEHOLDER_DAY,
    PatientDetails,
    PatientId,
    Record,
    birth_dates_conflict,
    is_placeholder,
    may_be_another_person,
)
from worker.store.prior_requests import search_again
from worker.store.search import make_searchable
from worker.store.states import Alert
from worker.store.studies import lock_studies
from worker.store.tables import studies

Demographics = Mapping[str, Any]
"""New values for any of `patient_name`, `birth_date` and `sex`."""


def update_patient(
    connection: Connection, patients: Collection[PatientId], demographics: Demographics, actor: str
) -> int:
    """Update the studies under any of a patient's ids, and return how many changed."""
    named = [patient for patient in patients if not is_placeholder(patient.patient_id)]
    changed = 0
    for study in lock_studies(connection, of_patients(studies, named)):
        if names := [name for name, value in demographics.items() if study[name] != value]:
            change_details(connection, study, demographics)
            audit(connection, actor, "update_patient", dict.fromkeys(names, True), study["id"])
            changed += 1
    return changed


def change_details(connection: Connection, study: Record, values: Mapping[str, Any]) -> None:
    """Change a locked study's patient details, and keep the former ones."""
    former = (*(study["former_identities"] or ()), PatientDetails.of(study))
    born = values.get("birth_date")
    if born and born > LAST_PLACEHOLDER_DAY and born != study["birth_date"] and study["study_date"]:
        values = {**values, "age_years": _age(born, study["study_date"])}
    write_details(connection, study, {**values, "former_identities": former})


def write_details(connection: Connection, study: Record, values: Mapping[str, Any]) -> None:
    """Write a locked study's patient details, and update what follows from them."""
    changed = {**study, **values}
    if age_matters(study, changed):
        values = {**values, "due_at": func.coalesce(studies.c.due_at, Now())}
    connection.execute(update(studies).where(studies.c.id == study["id"]).values(dict(values)))
    make_searchable(connection, [changed])
    update_follow_ups(connection, [study["id"]])
    if PatientId.of(changed) != PatientId.of(study):
        search_again(connection, [study["id"]])


def newest_demographics(connection: Connection, patient: PatientId) -> dict[str, Any]:
    """Return the demographics that a patient's studies give. The newest that has a value decides."""
    query = select(*studies.c["patient_name", "birth_date", "sex"]).where(of_patients(studies, [patient]))
    found: dict[str, Any] = {}
    for row in connection.execute(
        query.order_by(studies.c.study_date.nulls_first(), studies.c.id)
    ).mappings():
        found |= {name: value for name, value in row.items() if value}
    return found


def follow_merge(connection: Connection, study_id: int, survivor: PatientId) -> None:
    """Give a new study, which came under an id that was merged away, to the surviving patient."""
    (study,) = lock_studies(connection, studies.c.id == study_id)
    values = newest_demographics(connection, survivor)
    births = [values.get("birth_date")]
    for former in connection.scalars(
        select(studies.c.former_identities).where(of_patients(studies, [survivor]))
    ):
        births += [details.birth_date for details in former or () if details.birth_date]
    # An id that was entered by mistake may be another person's own.
    if all(birth_dates_conflict(study["birth_date"], born) for born in births):
        values = {"alert": Alert.MERGE_CONFLICT}
    audit(connection, "intake", "merge_patient", {"late_study": True}, study_id)
    change_details(connection, study, values | survivor._asdict())


def as_now_known(image: Record, study: Record, survivors: Survivors) -> Record:
    """Return an image's row with its patient as now known, so that a merge or update causes no conflict."""
    if not (survivors or study["former_identities"]):
        return image
    received = PatientId.of(image)
    survivor = survivors.get(received, received)
    former = [asdict(details) for details in study["former_identities"] or ()]
    agrees = any(not may_be_another_person(image, {**study, **details}) for details in former)
    # Where the study never had the merged id, there is no earlier name to compare with.
    merged = received != survivor == PatientId.of(study) and received not in map(PatientId.of, former)
    return {**image, **(asdict(PatientDetails.of(study)) if agrees or merged else survivor._asdict())}


def _age(born: date, day: date) -> int | None:
    years = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
    return years if years >= 0 else None
