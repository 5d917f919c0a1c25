"""The task that every worker process runs: claim a batch, analyse it, store the findings, fold."""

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

from pipeline.core.errors import BackendError, RefusalError
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Reason
from pipeline.core.stopwatch import Stage, stopwatch
from worker.common.errors import DatabaseError, OutageError
from worker.common.processes import die_after
from worker.common.worker_info import Worker
from worker.jobs import leases
from worker.jobs.aggregation import fold_due_studies
from worker.jobs.batch_log import batch_facts
from worker.jobs.leases import Lease, RetryAfter
from worker.settings.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import open_site_spool
from worker.store.spool import Spool

Analyse = Callable[[Sequence[Path], Callable[[], None]], list[ImageFindings]]
Answer = TypeVar("Answer")

MAX_CRASHES = 3
"""Once in a batch, and twice alone."""
RENEWALS_PER_LEASE = 4
HANG_SECONDS = 10
"""How long after its lease a process that makes no progress is ended."""
RETRY_SECONDS = 0.25
PAUSE_SECONDS = 1
FILLING_POLL_SECONDS = 0.02

log = structlog.get_logger()


class _Analysed(NamedTuple):
    lease: Lease
    results: list[ImageFindings]
    spent: dict[Stage, float]


@dataclass(frozen=True)
class BatchRunner:
    settings: Settings
    database: Database
    worker: Worker
    analyse: Analyse
    stopping: Callable[[], bool] = lambda: False
    hurry: Analyse | None = None
    """Takes a second core, and so only the batch that empties the queue, as other processes fall idle."""

    def drain(self) -> None:
        """Work until nothing is left. After an outage the sweep calls again."""
        try:
            while not self.stopping() and self.step(carry_on=True):
                pass
            if self.stopping():
                self._fold()  # The last batch may have finished a study.
        except OutageError as error:
            log.warning("work_paused", cause=str(error))
            time.sleep(PAUSE_SECONDS)

    def step(self, *, carry_on: bool = False) -> bool:
        """Fold what is due and serve one batch, or all that follow it. Returns whether there was work."""
        folded, claimed = self._fold(), self._claim(suspects=True)
        if isinstance(claimed, RetryAfter):
            time.sleep(min(claimed.seconds, FILLING_POLL_SECONDS))
        elif claimed:
            self._serve(claimed, carry_on=carry_on and not claimed.suspect)
        return bool(folded or claimed)

    @cached_property
    def _spool(self) -> Spool:
        return open_site_spool(self.settings, self.database)

    def _claim(self, *, suspects: bool) -> Lease | RetryAfter | None:
        self._spool.require()
        with self.database.writing() as connection:
            return leases.claim(connection, self.worker, os.getpid(), self.settings, suspects=suspects)

    def _fold(self) -> int:
        worker, settings = self.worker, self.settings
        with self.database.writing() as connection:
            return fold_due_studies(
                connection,
                worker.model.bundle_id,
                settings.system,
                worker.scope,
                prevalence=settings.prevalence,
            )

    def _serve(self, lease: Lease, *, carry_on: bool) -> None:
        """A second thread writes each batch while this one analyses the next.

        A crash counts against both, so a suspect never shares the process with another batch.
        """
        following: Lease | RetryAfter | None = lease
        with ThreadPoolExecutor(1, "scribe") as scribe:
            writing: Future[None] = scribe.submit(lambda: None)
            while isinstance(following, Lease) and (batch := self._analyse(following)):
                following = None
                try:
                    writing.result()
                    if carry_on and not self.stopping():
                        with suppress(OutageError):  # The next step meets it, if it lasts.
                            following = self._claim(suspects=False)
                finally:
                    writing = scribe.submit(self._record, batch, fold=isinstance(following, Lease))
            writing.result()

    def _analyse(self, lease: Lease) -> _Analysed | None:
        with self._isolating(lease):
            with stopwatch() as spent:
                results = self._findings(lease)
            return _Analysed(lease, results, spent)
        return None

    def _record(self, batch: _Analysed, *, fold: bool) -> None:
        lease, results, spent = batch
        with self._isolating(lease):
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
        if fold:
            self._fold()

    @contextmanager
    def _isolating(self, lease: Lease) -> Iterator[None]:
        try:
            yield
        except OutageError:
            self._release(lease, crashed=False)
            raise
        except Exception as error:  # No image may stop the queue, whatever it sets off.
            log.exception("batch_crashed", images=[job.image_id for job in lease.jobs])
            self._release(lease, crashed=True)
            if isinstance(error, BackendError):
                raise  # The device's state is unknown, so the process is replaced.

    def _release(self, lease: Lease, *, crashed: bool) -> None:
        self._write(lambda connection: leases.release(connection, lease, crashed=crashed), grace_seconds=0)

    def _findings(self, lease: Lease) -> list[ImageFindings]:
        if lease.jobs[0].crashes >= MAX_CRASHES:
            log.error("image_given_up", image=lease.jobs[0].image_id)
            detail = f"it was in hand {MAX_CRASHES} times when its process crashed or hung"
            return [ImageFindings.refused(RefusalError(Reason.CRASHED, detail))]
        analyse = self.hurry if self.hurry and lease.last and self.worker.processes > 1 else self.analyse
        try:
            advanced = _Heartbeat(self.database, lease, self.settings.lease_seconds)
            digests = [job.digest for job in lease.jobs]
            results = self._read(analyse, digests, advanced)
            for index, result in enumerate(results):
                # The spool may have gone and come back. A file that is really unreadable stays so.
                if result.reason is Reason.UNREADABLE and self._spool.has(digests[index]):
                    (results[index],) = self._read(analyse, [digests[index]], advanced)
            return results
        finally:
            die_after(None)

    def _read(
        self, analyse: Analyse, digests: list[str], advanced: Callable[[], None]
    ) -> list[ImageFindings]:
        try:
            with self._spool.files(digests, waiting=advanced) as paths:
                return analyse(paths, advanced)
        finally:
            self._spool.require()  # If it went meanwhile, no refusal or error is the images' fault.

    def _write(self, change: Callable[[Connection], Answer], *, grace_seconds: float) -> Answer:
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
            # A database that refuses findings may still let a sweep take the silence for a crash.
            with suppress(DatabaseError), self.database.writing() as connection:
                leases.renew_all(connection, self.worker, os.getpid(), self.settings.lease_seconds)
            time.sleep(RETRY_SECONDS)


class _Heartbeat:
    """Called by the chain as it advances, and by nothing else: work that hangs loses its lease."""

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
