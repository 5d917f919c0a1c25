"""Writes the audit trail: who saw or changed what."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select

from worker.store.patients import PatientId
from worker.store.tables import audit_events, studies

PATIENT_COLUMNS = ("patient_id", "patient_issuer", "accession")

_ADD = insert(audit_events).values(
    {
        name: select(studies.c[name]).where(studies.c.id == bindparam("about")).scalar_subquery()
        for name in PATIENT_COLUMNS
    }
)


def audit(
    connection: Connection,
    actor: str,
    action: str,
    content: Mapping[str, Any] | None = None,
    study_id: int | None = None,
) -> None:
    """Record an event, with the patient that the study belongs to at this moment.

    `content` holds no patient data, not even what was searched for, since it outlives a purge.
    """
    audit_each(connection, actor, action, content or {}, [study_id])


def audit_patient(
    connection: Connection, actor: str, action: str, content: Mapping[str, Any], patient: PatientId
) -> None:
    """Record an event that is about a patient, and about no one study."""
    event = {"actor": actor, "action": action, "content": content, **patient._asdict()}
    connection.execute(insert(audit_events), event)


def audit_each(
    connection: Connection,
    actor: str,
    action: str,
    content: Mapping[str, Any],
    study_ids: Iterable[int | None],
) -> None:
    """Record the same event once for each study. There must be at least one."""
    event = {"actor": actor, "action": action, "content": content}
    connection.execute(_ADD, [{"study_id": study_id, "about": study_id, **event} for study_id in study_ids])
