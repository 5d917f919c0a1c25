"""Reads and writes the table of merged patient ids."""

from collections.abc import Collection, Mapping

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, exists, false, or_, select, update

from worker.store.patients import PatientId
from worker.store.tables import studies
from worker.store.tables.merges import patient_merges

Survivors = Mapping[PatientId, PatientId]
"""The surviving patient, by an id that was merged away."""

_COLUMNS = patient_merges.c
# Built once: a sender waits on this for every file.
_SURVIVORS = select(*_COLUMNS["old_id", "old_issuer", "patient_id", "patient_issuer"]).where(
    _COLUMNS.old_id.in_(bindparam("ids", expanding=True))
)
_SURVIVORS_LOCKED = _SURVIVORS.with_for_update(read=True, key_share=True)


def of_patients(table: Table, patients: Collection[PatientId]) -> ColumnElement[bool]:
    """Match the rows of a table that carry the id and issuer of one of these patients."""
    each = ((table.c.patient_id == id_) & (table.c.patient_issuer == issuer) for id_, issuer in patients)
    return or_(false(), *each)


def merge_of(old: PatientId) -> ColumnElement[bool]:
    """Match the row of `patient_merges` that retired an id."""
    return (_COLUMNS.old_id == old.patient_id) & (_COLUMNS.old_issuer == old.patient_issuer)


def lock_merges(connection: Connection) -> None:
    """Wait for every transaction that has looked up a survivor, and keep new ones waiting.

    Otherwise intake could file a new study under an id while it is being merged. Call it before any study is
    locked. It does not conflict with a backup.
    """
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("LOCK TABLE patient_merges IN EXCLUSIVE MODE")


def load_survivors(connection: Connection, patients: Collection[PatientId], *, lock: bool) -> Survivors:
    """Look up which of these ids were merged away. With `lock`, merges wait until the transaction ends."""
    query = _SURVIVORS_LOCKED if lock else _SURVIVORS
    rows = connection.execute(query, {"ids": [patient.patient_id for patient in patients]})
    return {PatientId(*row[:2]): PatientId(*row[2:]) for row in rows}


def survivor_of(connection: Connection, patient: PatientId) -> PatientId:
    return load_survivors(connection, [patient], lock=False).get(patient, patient)


def retired_ids_of(connection: Connection, survivor: PatientId) -> list[PatientId]:
    """Return the ids that were merged into this one."""
    query = select(*_COLUMNS["old_id", "old_issuer"]).where(of_patients(patient_merges, [survivor]))
    return [PatientId(*row) for row in connection.execute(query)]


def update_survivors(connection: Connection, patients: Collection[PatientId]) -> None:
    """After a row was added or deleted, follow the chains of the ids that these patients had survived."""
    query = select(*_COLUMNS["old_id", "old_issuer", "into_id", "into_issuer"])
    rows = connection.execute(query.where(of_patients(patient_merges, patients)))
    merged_into = {PatientId(*row[:2]): PatientId(*row[2:]) for row in rows}
    for old, survivor in merged_into.items():
        while survivor in merged_into:
            survivor = merged_into[survivor]
        connection.execute(update(patient_merges).where(merge_of(old)).values(survivor._asdict()))


def all_ids_of(connection: Connection, patient: PatientId) -> list[PatientId]:
    """Return the surviving id, and then every other id that merges have recorded for the same person.

    Ids from other issuers are left out if they have studies: those are another patient's to thyrad.
    """
    survivor = survivor_of(connection, patient)
    operations = select(_COLUMNS.operation).where(of_patients(patient_merges, [survivor]))
    has_studies = exists().where(
        studies.c.patient_id == _COLUMNS.patient_id, studies.c.patient_issuer == _COLUMNS.patient_issuer
    )
    theirs = of_patients(patient_merges, [survivor]) | ~has_studies
    ids = [survivor]
    for row in connection.execute(
        select(patient_merges).where(_COLUMNS.operation.in_(operations.correlate(None)), theirs)
    ):
        ids += [PatientId(row.old_id, row.old_issuer), PatientId(row.patient_id, row.patient_issuer)]
    return list(dict.fromkeys(ids))


def forget_merges(connection: Connection, patients: Collection[PatientId]) -> None:
    """Delete the merges into these patients."""
    connection.execute(delete(patient_merges).where(of_patients(patient_merges, patients)))
