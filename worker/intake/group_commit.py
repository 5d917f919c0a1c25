"""Group commit: all files that arrive during one transaction share the next one."""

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
from worker.intake.fingerprint import PixelFingerprint, fingerprint_in
from worker.intake.open_transfers import TransferKey, insert_transfers
from worker.intake.receipt import Receipt
from worker.intake.recorder import ImageRecorder, IntakeOptions
from worker.intake.spooled_file import SpooledFile
from worker.settings import Settings
from worker.store.database import Database
from worker.store.spool import Spool

GATHERING_SECONDS = 0.002
"""How long a commit waits for files that are still arriving: about the cost of one more commit."""

log = structlog.get_logger()


@dataclass
class CommitRequest:
    """A spooled file that is waiting to be recorded."""

    spooled: SpooledFile
    options: IntakeOptions
    transfer: TransferKey | None
    """The row of `transfers` to insert with the image, or None if no row is needed."""
    fingerprints: dict[str, PixelFingerprint] = field(default_factory=dict)
    done: Future[bool] = field(default_factory=Future)
    """Set after the commit, to whether thyrad already had the file."""


class _FingerprintNeededError(Exception):
    def __init__(self, digest: str) -> None:
        self.digest = digest


class GroupCommitter:
    """Records the files of all senders in one thread, which runs while this is used as a context manager."""

    def __init__(
        self, settings: Settings, database: Database, spool: Spool, files_in_flight: Callable[[], int]
    ) -> None:
        self._files_in_flight = files_in_flight
        self._settings = settings
        self._database = database
        self._spool = spool
        self._waiting: SimpleQueue[Sequence[CommitRequest] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="committer")
        self._decoder = IsolatedProcess()
        self._decoder_lock = threading.Lock()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.put(None)
        self._thread.join()
        self._decoder.close()

    def submit(self, requests: Sequence[CommitRequest]) -> None:
        """Queue requests for the next commit."""
        self._waiting.put(requests)

    def wait_for(self, request: CommitRequest) -> bool:
        """Wait until the request's row is durable, and return whether thyrad already had the file.

        Fingerprints are computed in the caller's thread, so that a conflict delays no other sender.
        """
        while True:
            try:
                return request.done.result()
            except _FingerprintNeededError as needed:
                with self._spool.file(needed.digest) as path, self._decoder_lock:
                    fingerprint = fingerprint_in(self._decoder, path)
                fingerprints = request.fingerprints | {needed.digest: fingerprint}
                request = replace(request, fingerprints=fingerprints, done=Future())
                self.submit([request])

    def _run(self) -> None:
        while first := self._waiting.get():
            groups = defaultdict(list)
            for request in self._gather(first):
                groups[request.options].append(request)
            for options in sorted(groups, key=lambda options: options.priority.rank):
                self._commit_group(groups[options])

    def _gather(self, first: Sequence[CommitRequest]) -> list[CommitRequest]:
        """Collect all queued requests, waiting briefly for other senders. A lone sender is not delayed."""
        requests, deadline = list(first), time.monotonic() + GATHERING_SECONDS
        with suppress(Empty):
            while True:
                timeout = deadline - time.monotonic() if len(requests) < self._files_in_flight() else 0
                if not (more := self._waiting.get(timeout=max(timeout, 0))):
                    self._waiting.put(None)
                    break
                requests += more
        return requests

    def _commit_group(self, requests: Sequence[CommitRequest]) -> None:
        """Commit requests together. If that fails, commit each alone, so that a bad file fails no other."""
        try:
            receipt = self._commit(requests)
        except Exception as error:  # noqa: BLE001 - raised again in the thread of the sender that it concerns.
            for request in requests:
                if len(requests) == 1 or isinstance(error, OutageError):
                    request.done.set_exception(error)
                else:
                    self._commit_group([request])
        else:
            for request in requests:
                request.done.set_result(any(file is request.spooled for file in receipt.repeats))

    def _commit(self, requests: Sequence[CommitRequest]) -> Receipt:
        known: dict[str, PixelFingerprint] = {}
        for request in requests:
            known |= request.fingerprints

        def fingerprint(digest: str) -> PixelFingerprint:
            if digest not in known:
                raise _FingerprintNeededError(digest)  # Nothing is decoded under a lock.
            return known[digest]

        files = [request.spooled for request in requests]
        continuing = not any(request.transfer or request.spooled.refusal for request in requests)
        with self._database.writing() as connection:
            recorder = ImageRecorder(
                connection, self._spool, requests[0].options, fingerprint, self._settings
            )
            receipt = recorder.record(files, self._settings.quiet_seconds, studies_exist=continuing)
            transfers = {request.transfer for request in requests if request.transfer}
            insert_transfers(connection, transfers, self._settings.lease_seconds)
        write_log = log.warning if receipt.held else log.info
        write_log(
            "images_received",
            images=len(files),
            studies=list(receipt.study_ids),
            queued=receipt.queued,
            known=receipt.known,
            held=receipt.held,
        )
        return receipt
