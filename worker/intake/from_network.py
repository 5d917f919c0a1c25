"""One file off the network, by either protocol, and the answer that its sender gets."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple, cast

import structlog
from sqlalchemy import exists, select

from pipeline.core.errors import RefusalError, ThyradError
from pipeline.core.outcomes import Reason
from pipeline.dicom.eligibility import ULTRASOUND_CLASSES
from pipeline.dicom.header import Header
from pipeline.dicom.image import read_header
from pipeline.dicom.rejection import RejectionNote, read_rejection_note
from worker.common.errors import DatabaseError, SpoolError
from worker.intake.context import Transfer
from worker.intake.group_commit import Entry
from worker.intake.open_transfers import Hold, Watch
from worker.intake.recorder import IntakeOptions
from worker.intake.spooled_file import SpooledFile, spool_stub
from worker.store.spool import MEGABYTE, Incoming
from worker.store.tables import delivery_objects

BYTES_BEFORE_ROOM_CHECK = MEGABYTE
"""Enough for the header, so that a file that is turned away can keep its study open."""
BYTES_BETWEEN_ROOM_CHECKS = 16 * MEGABYTE
SYNCS_AT_ONCE = 4

log = structlog.get_logger()


class Status(IntEnum):
    """C-STORE's statuses, which are also STOW-RS's failure reasons."""

    SUCCESS = 0x0000
    PROCESSING_FAILURE = 0x0110
    OUT_OF_RESOURCES = 0xA700
    CANNOT_UNDERSTAND = 0xC000
    TOO_LARGE = 0xC001
    OTHER_STUDY = 0xC002


class Answer(NamedTuple):
    status: Status
    comment: str = ""
    """For the sender's log."""
    header: Header | None = None
    stored: bool = False
    digest: str | None = None
    """Of a stored file."""
    repeat: bool = False
    """thyrad already had this very file."""


class Upload:
    """One file, written to the spool as it comes. After a fault, the rest of it is thrown away."""

    def __init__(self, transfer: Transfer, file_name: str | None = None) -> None:
        """A file with a name comes from a person, and may be a picture or a video as well as DICOM."""
        self._transfer = transfer
        self._file_name = file_name
        self._name = file_name or transfer.sender.name
        self._reception = transfer.context
        self._incoming: Incoming | None = None
        self._watch: Watch | None = None
        self._header: Header | None = None
        self._next_room_check = BYTES_BEFORE_ROOM_CHECK
        self.result: Answer | None = None

    def write(self, block: bytes | memoryview) -> None:
        if self.result:
            return
        settings, spool = self._reception.settings, self._reception.spool
        with self._answering():
            if self._incoming is None:
                self._incoming = spool.open()
                self._watch = self._reception.holds.watch(self._incoming.path)
            if self._incoming.size + len(block) > settings.max_file_mb * MEGABYTE:
                with spool.writing():  # The header may be in this very block.
                    self._incoming.write(block[: settings.max_file_mb * MEGABYTE - self._incoming.size])
                raise RefusalError(Reason.TOO_LARGE, f"it is larger than {settings.max_file_mb:,} MB")
            with spool.writing():
                self._incoming.write(block)
            if self._incoming.size >= self._next_room_check:
                spool.require_room(settings.min_free_mb)
                self._next_room_check += BYTES_BETWEEN_ROOM_CHECKS

    def finish(self) -> Answer:
        return self.finish_together([self])[0]

    @classmethod
    def finish_together(cls, uploads: Sequence["Upload"]) -> list[Answer]:
        """In one commit. Success means that a file and its row are on disk, or that it is not wanted."""
        with ThreadPoolExecutor(SYNCS_AT_ONCE) as pool:
            each = pool.map if len(uploads) > 1 else map
            entries = list(each(cls._keep, uploads))
            if kept := list(filter(None, entries)):
                uploads[0]._reception.committer.submit(kept)
                list(each(cls._settle, uploads, entries))
        return [cast(Answer, upload.result) for upload in uploads]

    def abandon(self) -> None:
        """Does nothing to a file that has its answer."""
        if not self.result:
            log.warning("transfer_broken", sender=self._transfer.sender.name)
            self._record_failure(RefusalError(Reason.TRUNCATED, "the transfer broke off"), wait=False)
            self._close(Answer(Status.OUT_OF_RESOURCES, "the transfer broke off"))

    def _keep(self) -> Entry | None:
        """Sync the file, unless it is answered without being stored."""
        if self.result:
            return None
        with self._answering():
            if self._incoming is None or self._watch is None:
                raise RefusalError(Reason.NOT_DICOM, "it is empty")
            header = self._read_header(self._incoming)
            note = read_rejection_note(self._incoming.path, header)
            if terms := self._terms_for(self._incoming, header, note):
                self._watch.study_uid = header.study_uid
                self._reception.spool.require_room(self._reception.settings.min_free_mb)
                self._reception.spool.keep(self._incoming)
                hold = Hold(header.study_uid, self._transfer.token)
                arrival = SpooledFile(self._name, self._incoming.digest, header, note)
                return Entry(arrival, terms, None if self._reception.holds.renew(hold) else hold)
        return None

    def _settle(self, entry: Entry | None) -> None:
        """The name is synced while the row is. If a power cut keeps only the row, the resend heals it."""
        if entry is None:
            return
        with self._answering():
            self._reception.spool.settle([entry.arrival.digest])
            repeat = self._reception.committer.wait_for(entry)
            self._reception.holds.linger(Hold(entry.arrival.header.study_uid, self._transfer.token))
            digest = entry.arrival.digest
            self._close(Answer(Status.SUCCESS, "", self._header, stored=True, digest=digest, repeat=repeat))

    def _read_header(self, incoming: Incoming) -> Header:
        header = read_header(incoming.path)
        if not header.sop_class_uid and not self._file_name:
            raise RefusalError(Reason.NOT_DICOM, "it names no SOP class")
        self._header = header
        return header

    def _terms_for(
        self, incoming: Incoming, header: Header, note: RejectionNote | None
    ) -> IntakeOptions | None:
        """None for a file that is answered here."""
        transfer = self._transfer
        if transfer.study_uid not in {None, header.study_uid}:
            refusal = RefusalError(Reason.REFUSED, "it is not of the study that the request names")
            self._refuse(Status.OTHER_STUDY, refusal)
            return None
        rule = self._reception.routes.rule_for(transfer.sender, incoming.path)
        if self._is_own(header):
            log.info("own_result_dropped", sender=transfer.sender.name)
            comment = "thyrad made it"
        # A rule against other modalities must not keep out the note that takes an ultrasound image back.
        elif rule.action == "ignore" and not (note and note.may_reject_ultrasound):
            log.info("image_ignored", sender=transfer.sender.name, rule=rule.name)
            comment = f"the routing rule {rule.name!r} ignores it"
        else:
            return IntakeOptions(transfer.priority or rule.priority)
        # DICOM has no comment on a success.
        self._close(Answer(Status.SUCCESS, comment if self._file_name else "", header))
        return None

    def _is_own(self, header: Header) -> bool:
        """A PACS may rewrite the manufacturer, but not the UID."""
        if header.own_result or header.sop_class_uid in ULTRASOUND_CLASSES:
            return header.own_result
        with self._reception.database.reading() as connection:
            return bool(
                connection.scalar(select(exists().where(delivery_objects.c.sop_uid == header.sop_uid)))
            )

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except RefusalError as refusal:
            if refusal.reason is Reason.UNREADABLE:  # The spool's fault, not the file's.
                self._defer(refusal, "the spool cannot take it")
            else:
                too_large = refusal.reason is Reason.TOO_LARGE
                self._refuse(Status.TOO_LARGE if too_large else Status.CANNOT_UNDERSTAND, refusal)
        except SpoolError as error:
            self._record_failure(RefusalError(Reason.REFUSED, "the spool could not take it"), wait=False)
            self._defer(error, "the spool cannot take it")
        except DatabaseError as error:
            self._defer(error, "the database is away")
        except Exception:  # No file may stop a listener.
            log.exception("image_not_stored", sender=self._transfer.sender.name)
            self._record_failure(RefusalError(Reason.REFUSED, "a fault in thyrad kept it out"), wait=False)
            self._close(Answer(Status.PROCESSING_FAILURE, "see thyrad's log", self._header))

    def _defer(self, error: ThyradError, comment: str) -> None:
        log.error("image_deferred", sender=self._transfer.sender.name, cause=str(error))
        self._close(Answer(Status.OUT_OF_RESOURCES, f"{comment}; try again", self._header))

    def _refuse(self, status: Status, refusal: RefusalError) -> None:
        if self._record_failure(refusal, wait=True):
            log.warning("image_refused", sender=self._transfer.sender.name, cause=refusal.detail)
            self._close(Answer(status, refusal.detail, self._header))
        else:  # A final answer would be the last that anyone heard of the image.
            self._close(Answer(Status.OUT_OF_RESOURCES, "it could not be recorded; try again", self._header))

    def _record_failure(self, refusal: RefusalError, *, wait: bool) -> bool:
        """Enter the image in its study as failed, if its header names one. Return False if that failed.

        A resend takes its place. Until then the study is not complete, and never `no_nodule`.
        """
        reception, transfer = self._reception, self._transfer
        if self._incoming is None:
            return True
        try:
            if stub := spool_stub(reception.spool, self._name, self._incoming.path, refusal):
                rule = reception.routes.rule_for(transfer.sender, self._incoming.path)
                if rule.action == "ignore":
                    reception.spool.remove([stub.digest])
                    return True
                reception.spool.settle([stub.digest])
                reception.committer.submit(
                    [entry := Entry(stub, IntakeOptions(transfer.priority or rule.priority), None)]
                )
                if wait:
                    reception.committer.wait_for(entry)
        except Exception as error:  # noqa: BLE001 - no file may stop a listener.
            log.error("refusal_not_recorded", sender=transfer.sender.name, cause=type(error).__name__)
            return False
        return True

    def _close(self, answer: Answer) -> None:
        self.result = answer
        if self._watch:
            self._reception.holds.unwatch(self._watch, broken=answer.status is Status.OUT_OF_RESOURCES)
        if self._incoming:
            self._incoming.discard()
