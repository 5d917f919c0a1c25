"""Group commit: the files that arrive while one transaction syncs all share the next."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue
from typing import Self

import structlog

from worker.common.errors import OutageError
from worker.common.processes import IsolatedProcess
from worker.intake.fingerprint import PixelFingerprint, likeness_by
from worker.intake.open_transfers import Hold, add_holds
from worker.intake.receipt import Receipt
from worker.intake.recorder import ImageRecorder, IntakeOptions
from worker.intake.spooled_file import SpooledFile
from worker.settings.settings import Settings
from worker.store.database import Database
from worker.store.spool import Spool

GATHERING_SECONDS = 0.002
"""About what one more commit would cost."""

log = structlog.get_logger()


@dataclass
class Entry:
    """A spooled file that wants its row."""

    arrival: SpooledFile
    terms: IntakeOptions
    hold: Hold | None
    likenesses: dict[str, PixelFingerprint] = field(default_factory=dict)
    done: Future[bool] = field(default_factory=Future)
    """Whether thyrad already had the file."""


class _PixelsWantedError(Exception):
    def __init__(self, digest: str) -> None:
        self.digest = digest


class GroupCommitter:
    def __init__(
        self, settings: Settings, database: Database, spool: Spool, files_in_flight: Callable[[], int]
    ) -> None:
        self._files_in_flight = files_in_flight
        self._settings = settings
        self._database = database
        self._spool = spool
        self._waiting: SimpleQueue[Sequence[Entry] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="committer")
        self._sidecar = IsolatedProcess()
        self._sidecar_turn = threading.Lock()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.put(None)
        self._thread.join()
        self._sidecar.close()

    def submit(self, entries: Sequence[Entry]) -> None:
        self._waiting.put(entries)

    def wait_for(self, entry: Entry) -> bool:
        """Wait until its row is durable, and return whether thyrad already had the file.

        Pixels are compared here, so a conflict delays no other sender.
        """
        while True:
            try:
                return entry.done.result()
            except _PixelsWantedError as wanted:
                with self._spool.file(wanted.digest) as path, self._sidecar_turn:
                    likeness = likeness_by(self._sidecar, path)
                entry = replace(entry, likenesses=entry.likenesses | {wanted.digest: likeness}, done=Future())
                self.submit([entry])

    def _run(self) -> None:
        while first := self._waiting.get():
            groups = defaultdict(list)
            for entry in self._gather(first):
                groups[entry.terms].append(entry)
            for terms in sorted(groups, key=lambda each: each.priority.rank):
                self._answer(groups[terms])

    def _gather(self, first: Sequence[Entry]) -> list[Entry]:
        """All that waits, and other senders' files that are nearly here. A lone sender is not delayed."""
        entries, deadline = list(first), time.monotonic() + GATHERING_SECONDS
        with suppress(Empty):
            while True:
                patience = deadline - time.monotonic() if len(entries) < self._files_in_flight() else 0
                if not (more := self._waiting.get(timeout=max(patience, 0))):
                    self._waiting.put(None)
                    break
                entries += more
        return entries

    def _answer(self, entries: Sequence[Entry]) -> None:
        try:
            receipt = self._commit(entries)
        except Exception as error:  # noqa: BLE001 - raised again in the thread of the sender that it concerns.
            for entry in entries:
                if len(entries) == 1 or isinstance(error, OutageError):
                    entry.done.set_exception(error)
                else:
                    self._answer([entry])
        else:
            for entry in entries:
                entry.done.set_result(any(each is entry.arrival for each in receipt.repeats))

    def _commit(self, entries: Sequence[Entry]) -> Receipt:
        known = {digest: likeness for entry in entries for digest, likeness in entry.likenesses.items()}

        def likeness(digest: str) -> PixelFingerprint:
            if digest not in known:
                raise _PixelsWantedError(digest)  # Nothing is decoded under a lock.
            return known[digest]

        arrivals = [entry.arrival for entry in entries]
        with self._database.writing() as connection:
            admission = ImageRecorder(
                connection, self._spool, entries[0].terms, likeness, self._settings.blinded_share
            )
            receipt = admission.admit(arrivals, self._settings.quiet_seconds)
            add_holds(
                connection, {entry.hold for entry in entries if entry.hold}, self._settings.lease_seconds
            )
        (log.warning if receipt.held else log.info)(
            "images_received",
            images=len(arrivals),
            studies=list(receipt.study_ids),
            queued=receipt.queued,
            known=receipt.known,
            held=receipt.held,
        )
        return receipt
