"""The loop of every worker process: claim a batch, analyse it, store the findings, finalise studies."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import structlog
from sqlalchemy import Connection

from pipeline.core.errors import BackendError
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Reason
from pipeline.core.stopwatch import Stage, stopwatch
from worker.common.errors import DatabaseError, OutageError
from worker.common.processes import die_after
from worker.common.worker_info import Worker
from worker.jobs import leases, retries
from worker.jobs.batch_log import batch_facts
from worker.jobs.closing import finalise_due_studies
from worker.jobs.leases import Lease, RetryAfter
from worker.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import open_site_spool
from worker.store.spool import Spool

Analyse = Callable[[Sequence[Path], Callable[[], None]], list[ImageFindings]]
Result = TypeVar("Result")

RENEWALS_PER_LEASE = 4
HANG_SECONDS = 10
"""How long after its lease a process that makes no progress is ended."""
RETRY_SECONDS = 0.25
PAUSE_SECONDS = 1
BATCH_POLL_SECONDS = 0.02

log = structlog.get_logger()


class _Analysed(NamedTuple):
    lease: Lease
    results: list[ImageFindings]
    spent: dict[Stage, float]


@dataclass(frozen=True)
class BatchRunner:
    """Runs batches in one process. `analyse` takes the files, and a function to call as it progresses."""

    settings: Settings
    database: Database
    worker: Worker
    analyse: Analyse
    stopping: Callable[[], bool] = lambda: False
    analyse_overlapped: Analyse | None = None
    """Uses a second core, so only for the batch that empties the queue, when other processes go idle."""

    def drain(self) -> None:
        """Work until nothing is left. After an outage the sweep calls again."""
        try:
            while not self.stopping() and self.step(keep_going=True):
                pass
            if self.stopping():
                self._finalise_studies()  # The last batch may have finished a study.
        except OutageError as error:
            log.warning("work_paused", cause=str(error))
            time.sleep(PAUSE_SECONDS)

    def step(self, *, keep_going: bool = False) -> bool:
        """Finalise the due studies and run one batch, or with `keep_going` all. Return whether there was
        work.
        """
        finalised = self._finalise_studies()
        claimed = self._claim(take_crashed=True)
        if isinstance(claimed, RetryAfter):
            time.sleep(min(claimed.seconds, BATCH_POLL_SECONDS))
        elif claimed:
            self._run_batches(claimed, keep_going=keep_going and not claimed.crashed_before)
        return bool(finalised or claimed)

    @cached_property
    def _spool(self) -> Spool:
        return open_site_spool(self.settings, self.database)

    def _claim(self, *, take_crashed: bool) -> Lease | RetryAfter | None:
        self._spool.require()
        with self.database.writing() as connection:
            return leases.claim(
                connection, self.worker, os.getpid(), self.settings, take_crashed=take_crashed
            )

    def _finalise_studies(self) -> int:
        worker, settings = self.worker, self.settings
        with self.database.writing() as connection:
            return finalise_due_studies(
                connection,
                worker.model.bundle_id,
                settings.system,
                worker.scope,
                prevalence=settings.prevalence,
            )

    def _run_batches(self, lease: Lease, *, keep_going: bool) -> None:
        """Analyse batch after batch, while a second thread writes the previous one.

        A crash counts against both batches, so an image that has crashed before never shares the process.
        """
        next_claim: Lease | RetryAfter | None = lease
        with ThreadPoolExecutor(1, "writer") as writer:
            writing: Future[None] = writer.submit(lambda: None)
            while isinstance(next_claim, Lease) and (batch := self._analyse(next_claim)):
                next_claim = None
                try:
                    writing.result()
                    if keep_going and not self.stopping():
                        with suppress(OutageError):  # If it lasts, the next step reports it.
                            next_claim = self._claim(take_crashed=False)
                finally:
                    writing = writer.submit(self._store, batch, finalise=isinstance(next_claim, Lease))
            writing.result()

    def _analyse(self, lease: Lease) -> _Analysed | None:
        with self._requeue_on_error(lease):
            with stopwatch() as spent:
                results = self._findings_of(lease)
            return _Analysed(lease, results, spent)
        return None

    def _store(self, batch: _Analysed, *, finalise: bool) -> None:
        lease, results, spent = batch
        with self._requeue_on_error(lease):
            started = time.perf_counter()
            stored = self._write(
                lambda connection: leases.finish(connection, lease, self.worker, results),
                grace_seconds=self.settings.lease_seconds,
            )
            spent[Stage.STORE] = time.perf_counter() - started
            if stored < len(results):
                log.warning("lease_lost", images=len(results) - stored)
            facts = batch_facts(results, stored, self.settings.batch_size, spent)
            log.info("batch_finished", studies=len({job.study_id for job in lease.jobs}), **facts)
        if finalise:
            self._finalise_studies()

    @contextmanager
    def _requeue_on_error(self, lease: Lease) -> Iterator[None]:
        try:
            yield
        except OutageError:
            self._requeue(lease, crashed=False)
            raise
        except Exception as error:  # No image may stop the queue, whatever it raises.
            log.exception("batch_crashed", images=[job.image_id for job in lease.jobs])
            self._requeue(lease, crashed=True)
            if isinstance(error, BackendError):
                raise  # The device's state is unknown, so the process is replaced.

    def _requeue(self, lease: Lease, *, crashed: bool) -> None:
        self._write(lambda connection: retries.requeue(connection, lease, crashed=crashed), grace_seconds=0)

    def _findings_of(self, lease: Lease) -> list[ImageFindings]:
        if failure := retries.failure_if_exhausted(lease.jobs[0]):
            log.error("image_given_up", image=lease.jobs[0].image_id)
            return [failure]
        analyse = self.analyse
        if self.analyse_overlapped and lease.emptied_queue and self.worker.processes > 1:
            analyse = self.analyse_overlapped
        try:
            advanced = _Heartbeat(self.database, lease, self.settings.lease_seconds)
            digests = [job.digest for job in lease.jobs]
            results = self._analyse_files(analyse, digests, advanced)
            for index, result in enumerate(results):
                # The spool may have gone and come back. A file that is really unreadable stays so.
                if result.reason is Reason.UNREADABLE and self._spool.has(digests[index]):
                    (results[index],) = self._analyse_files(analyse, [digests[index]], advanced)
            return results
        finally:
            die_after(None)

    def _analyse_files(
        self, analyse: Analyse, digests: list[str], advanced: Callable[[], None]
    ) -> list[ImageFindings]:
        try:
            with self._spool.files(digests, waiting=advanced) as paths:
                return analyse(paths, advanced)
        finally:
            self._spool.require()  # If it became unavailable, no refusal or error is the images' fault.

    def _write(self, change: Callable[[Connection], Result], *, grace_seconds: float) -> Result:
        """Wait out an outage, keeping the leases. A worker that is stopping gives up after the grace."""
        deadline, log_at = time.monotonic() + grace_seconds, -math.inf
        while True:
            try:
                with self.database.writing() as connection:
                    return change(connection)
            except DatabaseError as error:
                if self.stopping() and time.monotonic() > deadline:
                    raise
                if time.monotonic() > log_at:
                    log.warning("work_paused", cause=str(error))
                    log_at = time.monotonic() + PAUSE_SECONDS
            # A database that refuses findings may still run a sweep, which would count a crash.
            with suppress(DatabaseError), self.database.writing() as connection:
                leases.renew_all(connection, self.worker, os.getpid(), self.settings.lease_seconds)
            time.sleep(RETRY_SECONDS)


class _Heartbeat:
    """Renews a lease. Only the chain calls it, as it progresses, so work that hangs loses its lease."""

    def __init__(self, database: Database, lease: Lease, seconds: float) -> None:
        self._database = database
        self._lease = lease
        self._seconds = seconds
        self._expect_next(seconds / RENEWALS_PER_LEASE)

    def __call__(self) -> None:
        if time.monotonic() < self._due:
            return
        die_after(None)
        try:
            with self._database.writing() as connection:
                leases.renew(connection, self._lease, self._seconds)
            self._expect_next(self._seconds / RENEWALS_PER_LEASE)
        except DatabaseError:
            self._expect_next(RETRY_SECONDS)

    def _expect_next(self, seconds: float) -> None:
        self._due = time.monotonic() + seconds
        die_after(self._seconds + HANG_SECONDS)
