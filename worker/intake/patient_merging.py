"""Merges patients, and changes their ids. Afterwards every study carries the surviving id."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert

from worker.common.errors import MergeError
from worker.intake.patient_updates import Demographics, change_details, newest_demographics, update_patient
from worker.store.audit import audit, audit_patient
from worker.store.merges import lock_merges, merge_of, of_patients, survivor_of, update_survivors
from worker.store.patients import PatientId, birth_dates_conflict, is_placeholder
from worker.store.studies import lock_studies
from worker.store.tables import studies
from worker.store.tables.merges import patient_merges


class Merge(NamedTuple):
    old: PatientId
    new: PatientId


def spellings_of(patient: PatientId, site_issuer: str | None) -> list[PatientId]:
    """Return the ways in which images may give an id. They may leave out the site's own issuer."""
    if site_issuer and patient.patient_issuer in {site_issuer, ""}:
        return [PatientId(patient.patient_id, issuer) for issuer in ("", site_issuer)]
    return [patient]


def merges_of(old: PatientId, new: PatientId, site_issuer: str | None) -> list[Merge]:
    """Return a merge for each spelling of the old id, into the new id as those images would spell it."""
    targets = spellings_of(new, site_issuer)
    by_issuer = {target.patient_issuer: target for target in targets}
    return [
        Merge(one, by_issuer.get(one.patient_issuer, targets[0])) for one in spellings_of(old, site_issuer)
    ]


def merge_patients(
    connection: Connection,
    merges: Sequence[Merge],
    demographics: Demographics,
    actor: str,
    *,
    id_change: bool = False,
) -> int:
    """Merge one person's ids, and return how many studies moved. Repeating a merge changes nothing.

    With `id_change`, the new id must not be that of someone with another birth date.
    """
    if any(is_placeholder(patient.patient_id) for merge in merges for patient in merge):
        raise MergeError("An empty id, or a placeholder such as UNKNOWN, names no one patient.")
    lock_merges(connection)
    operation, moved = secrets.token_hex(16), 0
    for old, new in merges:
        if id_change:
            _require_same_birth_date(connection, old, new, demographics)
        survivor = _retire(connection, old, new, operation)
        if survivor is None:
            continue
        # Those of a patient who has been merged since are out of date.
        current = demographics if survivor == new else {}
        update_patient(connection, [survivor], current, actor)
        values = {**newest_demographics(connection, survivor), **current, **survivor._asdict()}
        locked = lock_studies(connection, of_patients(studies, [old]))
        for study in locked:
            audit(connection, actor, "merge_patient", {"retired_id": True}, study["id"])
            change_details(connection, study, values)
        if not locked:
            audit_patient(connection, actor, "merge_patient", {"retired_id": True}, old)
        audit_patient(
            connection, actor, "merge_patient", {"surviving_id": True, "studies": len(locked)}, survivor
        )
        moved += len(locked)
    return moved


def _retire(connection: Connection, old: PatientId, new: PatientId, operation: str) -> PatientId | None:
    """Record that `old` is merged into `new`. Return the survivor, or None if they were one already."""
    survivor, earlier_survivor = survivor_of(connection, new), survivor_of(connection, old)
    if old == new or old != earlier_survivor == survivor:
        return None
    if earlier_survivor != old:
        raise MergeError("The old id was merged into a third patient. `thyrad patient unmerge` undoes that.")
    if survivor == old:  # An earlier merge went the other way.
        connection.execute(delete(patient_merges).where(merge_of(new)))
        survivor = new
    row = {"old_id": old.patient_id, "old_issuer": old.patient_issuer, "operation": operation}
    row |= {"into_id": new.patient_id, "into_issuer": new.patient_issuer, **survivor._asdict()}
    connection.execute(insert(patient_merges), row)
    update_survivors(connection, [old, survivor])
    return survivor


def _require_same_birth_date(
    connection: Connection, old: PatientId, new: PatientId, demographics: Demographics
) -> None:
    born = {**newest_demographics(connection, old), **demographics}.get("birth_date")
    if birth_dates_conflict(born, newest_demographics(connection, new).get("birth_date")):
        raise MergeError("The new id has studies with another birth date. Merge them if they are one person.")
