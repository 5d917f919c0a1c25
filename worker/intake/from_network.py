"""Intake of one file from the network (C-STORE, STOW-RS or the web page), and its sender's status."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple, cast

import structlog
from sqlalchemy import exists, select

from pipeline.annotations.vocabulary import load_vocabulary
from pipeline.core.errors import RefusalError, ThyradError
from pipeline.core.outcomes import Reason
from pipeline.dicom.eligibility import ULTRASOUND_CLASSES
from pipeline.dicom.header import Header
from pipeline.dicom.image import read_header
from worker.common.errors import DatabaseError, SpoolError
from worker.intake.context import Transfer
from worker.intake.group_commit import CommitRequest
from worker.intake.open_transfers import ReceivingFile, TransferKey
from worker.intake.recorder import AS_PRIOR, IntakeOptions
from worker.intake.spooled_file import SpooledFile, describe_file, spool_stub
from worker.store.prior_requests import is_requested
from worker.store.spool import MEGABYTE, Incoming
from worker.store.tables import delivery_objects

BYTES_BEFORE_ROOM_CHECK = MEGABYTE
"""Enough for the header, so that a file that finds the spool full can keep its study open."""
BYTES_BETWEEN_ROOM_CHECKS = 16 * MEGABYTE
SYNC_THREADS = 4
NOT_REQUESTED = "thyrad has not asked for this study as a prior"

log = structlog.get_logger()


class StoreStatus(IntEnum):
    """The C-STORE statuses that thyrad returns. STOW-RS uses the same numbers as failure reasons."""

    SUCCESS = 0x0000
    PROCESSING_FAILURE = 0x0110
    OUT_OF_RESOURCES = 0xA700
    CANNOT_UNDERSTAND = 0xC000
    TOO_LARGE = 0xC001
    OTHER_STUDY = 0xC002


class StoreResult(NamedTuple):
    """The result of storing one file."""

    status: StoreStatus
    comment: str = ""
    """An explanation for the sender's log."""
    header: Header | None = None
    stored: bool = False
    """False for a file that succeeded without being kept, such as one that a routing rule ignores."""
    digest: str | None = None
    """The SHA-256 of a stored file."""
    repeat: bool = False
    """thyrad already had this file, byte for byte."""


class Upload:
    """One file, written to the spool as it arrives.

    Call `write` for each block, then `finish` or `abandon`. An error sets `result` instead of raising, and
    later blocks are discarded.
    """

    def __init__(self, transfer: Transfer, file_name: str | None = None) -> None:
        """Start a file. One with a `file_name` is from the web page, and may also be a picture or a video."""
        self._transfer = transfer
        self._file_name = file_name
        self._name = file_name or transfer.sender.name
        self._context = transfer.context
        self._incoming: Incoming | None = None
        self._receiving: ReceivingFile | None = None
        self._header: Header | None = None
        self._next_room_check = BYTES_BEFORE_ROOM_CHECK
        self.result: StoreResult | None = None

    def write(self, block: bytes | memoryview) -> None:
        if self.result:
            return
        settings, spool = self._context.settings, self._context.spool
        with self._handling_errors():
            if self._incoming is None:
                self._incoming = spool.open()
                self._receiving = self._context.open_transfers.begin_file(self._incoming.path)
            if self._incoming.size + len(block) > settings.max_file_mb * MEGABYTE:
                with spool.writing():  # The header may be in this very block.
                    self._incoming.write(block[: settings.max_file_mb * MEGABYTE - self._incoming.size])
                raise RefusalError(Reason.TOO_LARGE, f"it is larger than {settings.max_file_mb:,} MB")
            with spool.writing():
                self._incoming.write(block)
            if self._incoming.size >= self._next_room_check:
                spool.require_room(settings.min_free_mb)
                self._next_room_check += BYTES_BETWEEN_ROOM_CHECKS

    def finish(self) -> StoreResult:
        """Store the file, and return its result."""
        return self.finish_together([self])[0]

    @classmethod
    def finish_together(cls, uploads: Sequence["Upload"]) -> list[StoreResult]:
        """Store several files in one commit, and return their results.

        Success means that the file and its row are durable, or that the file is not wanted.
        """
        with ThreadPoolExecutor(SYNC_THREADS) as pool:
            run_all = pool.map if len(uploads) > 1 else map
            requests = list(run_all(cls._sync_file, uploads))
            if to_commit := [request for request in requests if request]:
                uploads[0]._context.committer.submit(to_commit)
                list(run_all(cls._await_commit, uploads, requests))
        return [cast(StoreResult, upload.result) for upload in uploads]

    def abandon(self) -> None:
        """Record that the transfer broke off. It does nothing if the file already has a result."""
        if not self.result:
            log.warning("transfer_broken", sender=self._transfer.sender.name)
            self._record_failure(RefusalError(Reason.TRUNCATED, "the transfer broke off"), wait=False)
            self._close(StoreResult(StoreStatus.OUT_OF_RESOURCES, "the transfer broke off"))

    def _sync_file(self) -> CommitRequest | None:
        """Sync the file to the spool, and return the request for its row. None if it is not to be stored."""
        if self.result:
            return None
        with self._handling_errors():
            if self._incoming is None or self._receiving is None:
                raise RefusalError(Reason.NOT_DICOM, "it is empty")
            header = self._read_header(self._incoming)
            vocabulary = load_vocabulary(self._context.settings.vocabulary)
            spooled = describe_file(self._name, self._incoming, header, vocabulary)
            if options := self._route(self._incoming, spooled):
                self._receiving.study_uid = header.study_uid
                self._context.spool.require_room(self._context.settings.min_free_mb)
                self._context.spool.keep(self._incoming)
                key = TransferKey(header.study_uid, self._transfer.token)
                has_row = self._context.open_transfers.renew(key)
                return CommitRequest(spooled, options, None if has_row else key)
        return None

    def _await_commit(self, request: CommitRequest | None) -> None:
        """Wait until the file's row is committed.

        The file's directory entry is synced meanwhile. If a power cut keeps only the row, the sender has had
        no success, and its resend restores the file.
        """
        if request is None:
            return
        with self._handling_errors():
            self._context.spool.sync([request.spooled.digest])
            repeat = self._context.committer.wait_for(request)
            self._context.open_transfers.keep_open(
                TransferKey(request.spooled.header.study_uid, self._transfer.token)
            )
            digest = request.spooled.digest
            self._close(
                StoreResult(StoreStatus.SUCCESS, "", self._header, stored=True, digest=digest, repeat=repeat)
            )

    def _read_header(self, incoming: Incoming) -> Header:
        header = read_header(incoming.path)
        if not header.sop_class_uid and not self._file_name:
            raise RefusalError(Reason.NOT_DICOM, "it names no SOP class")
        self._header = header
        return header

    def _route(self, incoming: Incoming, spooled: SpooledFile) -> IntakeOptions | None:
        """Apply the routing rules. For a file that is not to be stored, set its result and return None."""
        transfer, header, note = self._transfer, spooled.header, spooled.note
        if transfer.study_uid not in {None, header.study_uid}:
            refusal = RefusalError(Reason.REFUSED, "it is not of the study that the request names")
            self._refuse(StoreStatus.OTHER_STUDY, refusal)
            return None
        if transfer.brings_priors and not self._is_requested(header):
            log.warning("image_refused", sender=transfer.sender.name, cause=NOT_REQUESTED)
            self._close(StoreResult(StoreStatus.OTHER_STUDY, NOT_REQUESTED, header))
            return None
        rule = self._context.routes.rule_for(
            transfer.sender, incoming.path, as_ultrasound=spooled.is_measurement_report
        )
        if self._is_own(header):
            log.info("own_result_dropped", sender=transfer.sender.name)
            comment = "thyrad made it"
        elif transfer.brings_priors:
            if note or spooled.is_measurement_report or not header.not_ultrasound:
                return AS_PRIOR
            comment = "a prior needs only its ultrasound"
        # A rule that ignores other modalities must let in a rejection note for an ultrasound image.
        elif rule.action == "ignore" and not (note and note.may_reject_ultrasound):
            log.info("image_ignored", sender=transfer.sender.name, rule=rule.name)
            comment = f"the routing rule {rule.name!r} ignores it"
        else:
            return IntakeOptions(transfer.priority or rule.priority)
        # DICOM has no comment on a success.
        self._close(StoreResult(StoreStatus.SUCCESS, comment if self._file_name else "", header))
        return None

    def _is_requested(self, header: Header) -> bool:
        with self._context.database.reading() as connection:
            return is_requested(connection, header.study_uid)

    def _is_own(self, header: Header) -> bool:
        """Return whether thyrad made this object. A PACS may rewrite the manufacturer, but not the UID."""
        if header.own_result or header.sop_class_uid in ULTRASOUND_CLASSES:
            return header.own_result
        with self._context.database.reading() as connection:
            return bool(
                connection.scalar(select(exists().where(delivery_objects.c.sop_uid == header.sop_uid)))
            )

    @contextmanager
    def _handling_errors(self) -> Iterator[None]:
        """Turn any exception into this file's result."""
        try:
            yield
        except RefusalError as refusal:
            if refusal.reason is Reason.UNREADABLE:  # The spool's fault, not the file's.
                self._defer(refusal, "the spool cannot take it")
            else:
                too_large = refusal.reason is Reason.TOO_LARGE
                self._refuse(StoreStatus.TOO_LARGE if too_large else StoreStatus.CANNOT_UNDERSTAND, refusal)
        except SpoolError as error:
            self._record_failure(RefusalError(Reason.REFUSED, "the spool could not take it"), wait=False)
            self._defer(error, "the spool cannot take it")
        except DatabaseError as error:
            self._defer(error, "the database is away")
        except Exception:  # No file may stop a listener.
            log.exception("image_not_stored", sender=self._transfer.sender.name)
            self._record_failure(RefusalError(Reason.REFUSED, "a fault in thyrad kept it out"), wait=False)
            self._close(StoreResult(StoreStatus.PROCESSING_FAILURE, "see thyrad's log", self._header))

    def _defer(self, error: ThyradError, comment: str) -> None:
        """Tell the sender to try again."""
        log.error("image_deferred", sender=self._transfer.sender.name, cause=str(error))
        self._close(StoreResult(StoreStatus.OUT_OF_RESOURCES, f"{comment}; try again", self._header))

    def _refuse(self, status: StoreStatus, refusal: RefusalError) -> None:
        """Give the sender a final failure status, once the failure is recorded."""
        if self._record_failure(refusal, wait=True):
            log.warning("image_refused", sender=self._transfer.sender.name, cause=refusal.detail)
            self._close(StoreResult(status, refusal.detail, self._header))
        else:  # After a final status the sender would not retry, and the image would leave no trace.
            self._close(
                StoreResult(StoreStatus.OUT_OF_RESOURCES, "it could not be recorded; try again", self._header)
            )

    def _record_failure(self, refusal: RefusalError, *, wait: bool) -> bool:
        """Record the image as failed, if its header names a study. Return False if recording failed.

        A resend replaces the record. Until then the study is not complete, and never `no_nodule`.
        """
        context, transfer = self._context, self._transfer
        if self._incoming is None:
            return True
        try:
            stub = spool_stub(context.spool, self._name, self._incoming.path, refusal)
            if not stub:
                return True
            rule = context.routes.rule_for(transfer.sender, self._incoming.path)
            options = (
                AS_PRIOR if transfer.brings_priors else IntakeOptions(transfer.priority or rule.priority)
            )
            wanted = self._is_requested(stub.header) if transfer.brings_priors else rule.action != "ignore"
            if not wanted:
                context.spool.remove([stub.digest])
                return True
            context.spool.sync([stub.digest])
            request = CommitRequest(stub, options, None)
            context.committer.submit([request])
            if wait:
                context.committer.wait_for(request)
        except Exception as error:  # noqa: BLE001 - no file may stop a listener.
            log.error("refusal_not_recorded", sender=transfer.sender.name, cause=type(error).__name__)
            return False
        return True

    def _close(self, result: StoreResult) -> None:
        self.result = result
        if self._receiving:
            self._context.open_transfers.end_file(
                self._receiving, broken=result.status is StoreStatus.OUT_OF_RESOURCES
            )
        if self._incoming:
            self._incoming.discard()
