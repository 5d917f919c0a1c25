"""Takes files off the network, by either protocol, and says what to answer for each."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import structlog
from sqlalchemy import exists, select

from pipeline.errors import RefusalError
from pipeline.outcomes import Reason
from pipeline.reading.eligibility import ULTRASOUND_CLASSES
from pipeline.reading.header import Header
from pipeline.reading.image import read_header
from worker.errors import DatabaseError, OutageError
from worker.intake.admission import Terms
from worker.intake.arrival import Arrival
from worker.intake.committer import Committer
from worker.intake.holds import TICK_SECONDS, Hold, Holds, Watch, new_token
from worker.intake.routing import Routes, Sender
from worker.rounds import repeating
from worker.settings import Settings
from worker.spool import ABANDONED_SECONDS, MEGABYTE, Incoming, Spool
from worker.store.database import Database
from worker.store.states import Priority
from worker.store.tables import delivery_objects

BYTES_BETWEEN_ROOM_CHECKS = 16 * MEGABYTE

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


@dataclass(frozen=True)
class Reception:
    settings: Settings
    database: Database
    routes: Routes
    spool: Spool
    holds: Holds
    committer: Committer


@contextmanager
def open_reception(settings: Settings, database: Database, routes: Routes) -> Iterator[Reception]:
    spool, holds = Spool(settings.spool), Holds(settings, database)
    spool.prepare()
    with (
        repeating("tidying", spool.tidy, ABANDONED_SECONDS),
        repeating("holds", holds.tick, TICK_SECONDS),
        Committer(settings, database, spool) as committer,
    ):
        yield Reception(settings, database, routes, spool, holds, committer)
    with suppress(DatabaseError):  # They run out by themselves.
        holds.tick()


@dataclass(frozen=True)
class Transfer:
    """One association or request. The studies that it brings stay open until it ends."""

    reception: Reception
    sender: Sender
    priority: Priority | None = None
    """Overrides the rules'."""
    study_uid: str | None = None
    """The only study that it may bring."""
    token: str = field(default_factory=new_token)

    def end(self) -> None:
        self.reception.holds.let_go(self.token)


class Upload:
    """One file, written to the spool as it comes. After a fault, the rest of it is thrown away."""

    def __init__(self, transfer: Transfer) -> None:
        self._transfer = transfer
        self._reception = transfer.reception
        self._incoming: Incoming | None = None
        self._watch: Watch | None = None
        self._header: Header | None = None
        self._next_room_check = 0
        self.answer: Answer | None = None

    def write(self, block: bytes | memoryview) -> None:
        if self.answer:
            return
        settings, spool = self._reception.settings, self._reception.spool
        with self._answering():
            if self._incoming is None:
                self._incoming = spool.open()
                self._watch = self._reception.holds.watch(self._incoming.path)
            if self._incoming.size + len(block) > settings.max_file_mb * MEGABYTE:
                raise RefusalError(Reason.TOO_LARGE, f"it is larger than {settings.max_file_mb:,} MB")
            if self._incoming.size >= self._next_room_check:
                spool.require_room(settings.min_free_mb)
                self._next_room_check += BYTES_BETWEEN_ROOM_CHECKS
            with spool.writing():
                self._incoming.write(block)

    def finish(self) -> Answer:
        """Success means that the file and its row are on disk, or that the file is not wanted."""
        if not self.answer:
            with self._answering():
                self._close(self._take())
        return self.answer or Answer(Status.PROCESSING_FAILURE)

    def abandon(self) -> None:
        if not self.answer:
            log.warning("transfer_broken", sender=self._transfer.sender.name)
            self._close(Answer(Status.OUT_OF_RESOURCES, "the transfer broke off"))

    def _take(self) -> Answer:
        transfer, incoming = self._transfer, self._incoming
        if incoming is None:
            raise RefusalError(Reason.NOT_DICOM, "it is empty")
        header = read_header(incoming.path)
        if not header.sop_class_uid:
            raise RefusalError(Reason.NOT_DICOM, "it names no SOP class")
        self._header = header
        if transfer.study_uid not in {None, header.study_uid}:
            return self._refuse(Status.OTHER_STUDY, "it is not of the study that the request names")
        if self._is_own(header):
            log.info("own_result_dropped", sender=transfer.sender.name)
            return Answer(Status.SUCCESS, header=header)
        rule = self._reception.routes.rule_for(transfer.sender, incoming.path)
        if rule.action == "ignore":
            log.info("image_ignored", sender=transfer.sender.name, rule=rule.name)
            return Answer(Status.SUCCESS, header=header)
        self._store(incoming, header, Terms(transfer.priority or rule.priority))
        return Answer(Status.SUCCESS, header=header, stored=True)

    def _is_own(self, header: Header) -> bool:
        """A PACS may rewrite the manufacturer, but not the UID."""
        if header.own_result or header.sop_class_uid in ULTRASOUND_CLASSES:
            return header.own_result
        with self._reception.database.reading() as connection:
            return bool(
                connection.scalar(select(exists().where(delivery_objects.c.sop_uid == header.sop_uid)))
            )

    def _store(self, incoming: Incoming, header: Header, terms: Terms) -> None:
        holds, hold = self._reception.holds, Hold(header.study_uid, self._transfer.token)
        if self._watch:
            self._watch.study_uid = header.study_uid
        self._reception.spool.keep(incoming)
        arrival = Arrival(self._transfer.sender.name, incoming.digest, header)
        self._reception.committer.admit(arrival, terms, None if holds.lingers(hold) else hold)
        holds.linger(hold)

    @contextmanager
    def _answering(self) -> Iterator[None]:
        sender = self._transfer.sender.name
        try:
            yield
        except (RefusalError, OutageError) as error:
            # A copy that cannot be read back is the spool's fault, not the file's.
            if isinstance(error, RefusalError) and error.reason is not Reason.UNREADABLE:
                too_large = error.reason is Reason.TOO_LARGE
                self._close(
                    self._refuse(Status.TOO_LARGE if too_large else Status.CANNOT_UNDERSTAND, error.detail)
                )
                return
            log.error("image_deferred", sender=sender, cause=str(error))
            cause = "the database is away" if isinstance(error, DatabaseError) else "the spool cannot take it"
            self._close(Answer(Status.OUT_OF_RESOURCES, f"{cause}; try again", self._header))
        except Exception:  # No file may stop the listener, and no message may reach a library's log.
            log.exception("image_not_stored", sender=sender)
            self._close(Answer(Status.PROCESSING_FAILURE, "see thyrad's log", self._header))

    def _refuse(self, status: Status, cause: str) -> Answer:
        log.warning("image_refused", sender=self._transfer.sender.name, cause=cause)
        return Answer(status, cause, self._header)

    def _close(self, answer: Answer) -> None:
        self.answer = answer
        if self._watch:
            self._reception.holds.unwatch(self._watch, broken=answer.status is Status.OUT_OF_RESOURCES)
        if self._incoming:
            self._incoming.discard()
