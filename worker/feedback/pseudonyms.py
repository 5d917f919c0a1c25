"""Pseudonyms that are stable across exports, and cannot be reversed without the site's key."""

import hmac
import json
import secrets
from dataclasses import dataclass, field
from typing import Any, Self

from sqlalchemy import Connection, Row, select

from worker.store.database import insert_if_absent
from worker.store.tables.upkeep import export_key


@dataclass(frozen=True)
class Pseudonyms:
    secret: bytes = field(repr=False)

    @classmethod
    def of_site(cls, connection: Connection) -> Self:
        """Load the site's key. The first call creates it."""
        connection.execute(insert_if_absent(connection, export_key), {"id": 1, "secret": secrets.token_hex()})
        return cls(bytes.fromhex(connection.execute(select(export_key.c.secret)).scalar_one()))

    def of(self, kind: str, *parts: object) -> str:
        return hmac.digest(self.secret, json.dumps([kind, *parts]).encode(), "sha256").hex()[:20]

    @property
    def key_id(self) -> str:
        return self.of("key")[:8]

    def patient(self, study: Row[Any]) -> str:
        """Return the patient's pseudonym, from the issuer and id, or else the name, or else the study UID."""
        known_by = (study.patient_issuer, study.patient_id) if study.patient_id else None
        return f"thyrad-{self.key_id}-{self.of('patient', known_by or study.patient_name or study.study_uid)}"
