"""Checks one HL7 message, applies it in one transaction, and writes its acknowledgement."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import structlog
from sqlalchemy import Connection, delete, exists, select

from worker.common.errors import MergeError, OutageError
from worker.hl7.acknowledgements import write_acknowledgement
from worker.hl7.errors import ErrorCode, MessageError
from worker.hl7.parsing import Segment, read_header, read_segments
from worker.intake.patient_merging import merge_patients, merges_of, spellings_of
from worker.intake.patient_updates import update_patient
from worker.server.hl7.adt import Event, PatientChange, read_changes
from worker.settings import Settings
from worker.settings.hl7 import Hl7System
from worker.store.columns import Now
from worker.store.database import Database, insert_if_absent
from worker.store.merges import of_patients
from worker.store.patients import PatientId
from worker.store.tables import studies
from worker.store.tables.merges import adt_messages

REMEMBERED_SECONDS = 30 * 86_400
"""How long a resent message is recognised."""
MAX_CONTROL_ID_CHARACTERS = 199

log = structlog.get_logger()


class AdtReceiver:
    """Answers the messages that come from one address."""

    def __init__(self, settings: Settings, database: Database, address: str) -> None:
        self._settings = settings
        self._database = database
        self._address = address
        self._name = Hl7System.parse(settings.hl7_name)
        self._allowed = {sender.system for sender in settings.adt_senders if sender.may_call_from(address)}
        self.admitted = False
        """Whether the last message came from a sender on the allow-list."""

    def answer(self, content: bytes) -> bytes:
        """Return AA once the message is committed, AE if its content is wrong, and otherwise AR."""
        self.admitted = False
        try:
            header = read_header(content)
            sender = self._admit(header)
        except MessageError as error:
            return self.refuse(content, "AR", error)
        try:
            self._receive(header, content, sender)
        except MessageError as error:
            return self.refuse(content, "AE", error)
        except MergeError as error:
            return self.refuse(content, "AE", MessageError(str(error), ErrorCode.DUPLICATE_KEY_IDENTIFIER))
        except OutageError:
            unavailable = "thyrad's database is unavailable; send the message again"
            return self.refuse(content, "AR", MessageError(unavailable, ErrorCode.APPLICATION_INTERNAL_ERROR))
        return write_acknowledgement(header, self._name, "AA")

    def refuse(self, content: bytes, code: str, error: MessageError) -> bytes:
        """Log a refusal, and return its acknowledgement. `content` may be only the start of a message."""
        log.warning("adt_refused", address=self._address, answer=code, cause=str(error))
        header = None
        with suppress(MessageError):
            header = read_header(content)
        return write_acknowledgement(header, self._name, code, error)

    def _admit(self, header: Segment) -> Hl7System:
        """Return the sender, or raise MessageError if the header is not acceptable."""
        sender = Hl7System(*((header.text(field) or header.text(field, 2)).strip() for field in (3, 4)))
        if sender not in self._allowed:
            unknown = "MSH-3 and MSH-4, from this address, are not in THYRAD_HL7_SENDERS"
            raise MessageError(unknown, ErrorCode.TABLE_VALUE_NOT_FOUND)
        self.admitted = True
        if not 0 < len(header.text(10)) <= MAX_CONTROL_ID_CHARACTERS:
            raise MessageError("MSH-10 is no control id", ErrorCode.REQUIRED_FIELD_MISSING)
        if not header.text(12).startswith("2."):
            raise MessageError("MSH-12 is no version 2 of HL7", ErrorCode.UNSUPPORTED_VERSION_ID)
        if header.text(11) != "P":  # A test system's patients must not change real ones.
            raise MessageError("MSH-11 is not P, for production", ErrorCode.UNSUPPORTED_PROCESSING_ID)
        if header.text(9) != "ADT":
            raise MessageError("MSH-9 is not ADT", ErrorCode.UNSUPPORTED_MESSAGE_TYPE)
        return sender

    def _receive(self, header: Segment, content: bytes, sender: Hl7System) -> None:
        if header.text(9, 2) not in set(Event):
            log.debug("adt_ignored", sender=str(sender))
            return
        event = Event(header.text(9, 2))
        segments = read_segments(content, self._settings.hl7_character_set)
        changes = read_changes(event, segments)
        with self._database.writing() as connection:
            if not self._concerns_us(connection, changes):
                log.debug("adt_ignored", sender=str(sender))
                return
            if not _is_new(connection, sender, segments):
                log.info("adt_repeated", sender=str(sender), trigger=event)
                return
            changed = sum(self._apply(connection, event, change, f"HL7 {sender}") for change in changes)
        log.info("adt_applied", sender=str(sender), trigger=event, studies=changed)

    def _concerns_us(self, connection: Connection, changes: Sequence[PatientChange]) -> bool:
        """A merge always does, since images may follow. An update of a patient with no study is not kept."""
        if changes[0].merges:
            return True
        return bool(
            connection.scalar(select(exists().where(of_patients(studies, self._spellings(changes[0])))))
        )

    def _apply(self, connection: Connection, event: Event, change: PatientChange, actor: str) -> int:
        if not change.merges:
            return update_patient(connection, self._spellings(change), change.demographics, actor)
        merges = [one for old, new in change.merges for one in merges_of(old, new, self._settings.hl7_issuer)]
        id_change = event is Event.CHANGE_ID
        return merge_patients(connection, merges, change.demographics, actor, id_change=id_change)

    def _spellings(self, change: PatientChange) -> list[PatientId]:
        return [one for patient in change.ids for one in spellings_of(patient, self._settings.hl7_issuer)]


def _is_new(connection: Connection, sender: Hl7System, segments: Sequence[Segment]) -> bool:
    """Remember a message, and return whether it is the first of its kind.

    A resend may have a new time in its header, and a sender may reuse a control id for another message.
    """
    header, *body = segments
    same = sender, header.raw(9), header.raw(10), [(segment.name, segment.fields) for segment in body]
    connection.execute(delete(adt_messages).where(adt_messages.c.received_at < Now(-REMEMBERED_SECONDS)))
    row = {"digest": hashlib.sha256(repr(same).encode()).hexdigest()}
    added = connection.execute(
        insert_if_absent(connection, adt_messages).returning(adt_messages.c.digest), row
    )
    return added.first() is not None
