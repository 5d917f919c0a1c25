"""The task that every worker process runs: claim a batch, analyse it, store the findings, fold."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog

from pipeline.errors import BackendError, RefusalError
from pipeline.findings import ImageFindings
from pipeline.outcomes import Reason
from worker.errors import DatabaseError, OutageError
from worker.isolation import die_after
from worker.jobs import leases
from worker.jobs.identity import Worker
from worker.jobs.leases import Filling, Lease
from worker.results.folding import fold_due_studies
from worker.settings import Settings
from worker.spool import Spool
from worker.store.database import Database

Analyse = Callable[[Sequence[Path], Callable[[], None]], list[ImageFindings]]

MOST_CRASHES = 3
"""Once in a batch, and twice alone."""
RENEWALS_A_LEASE = 4
HANG_SECONDS = 10
"""How long after its lease a process that makes no progress is ended."""
RETRY_SECONDS = 0.25
PAUSE_SECONDS = 1
FILLING_POLL_SECONDS = 0.02

log = structlog.get_logger()


@dataclass(frozen=True)
class Analyst:
    settings: Settings
    database: Database
    worker: Worker
    analyse: Analyse
    stopping: Callable[[], bool] = lambda: False

    def drain(self) -> None:
        """Work until nothing is left. After an outage the sweep calls again."""
        try:
            while not self.stopping() and self.step():
                pass
            if self.stopping():
                self._fold()  # The last batch may have finished a study.
        except OutageError as error:
            log.warning("work_paused", cause=str(error))
            time.sleep(PAUSE_SECONDS)

    def step(self) -> bool:
        """Fold what is due and serve one batch. Returns whether there was anything to do."""
        folded = self._fold()
        with self.database.writing() as connection:
            claimed = leases.claim(connection, self.worker, os.getpid(), self.settings)
            if claimed:
                Spool(self.settings.spool).require()
        if isinstance(claimed, Filling):
            time.sleep(min(claimed.seconds, FILLING_POLL_SECONDS))
        elif claimed:
            self._serve(claimed)
        return bool(folded or claimed)

    def _fold(self) -> int:
        with self.database.writing() as connection:
            return fold_due_studies(connection, self.worker.model.bundle_id, self.settings.system)

    def _serve(self, lease: Lease) -> None:
        started = time.monotonic()
        image_ids = [job.image_id for job in lease.jobs]
        try:
            stored = self._store(lease, self._findings(lease))
        except OutageError:
            raise
        except Exception as error:  # No image may stop the queue, whatever it sets off.
            log.exception("batch_crashed", images=image_ids)
            with self.database.writing() as connection:
                leases.release(connection, lease, crashed=True)
            if isinstance(error, BackendError):
                raise  # The device's state is unknown, so the process is replaced.
            return
        if stored < len(image_ids):
            log.warning("lease_lost", images=len(image_ids) - stored)
        studies = len({job.study_id for job in lease.jobs})
        log.info(
            "batch_finished", images=stored, studies=studies, seconds=round(time.monotonic() - started, 3)
        )

    def _findings(self, lease: Lease) -> list[ImageFindings]:
        if lease.jobs[0].crashes >= MOST_CRASHES:
            log.error("image_given_up", image=lease.jobs[0].image_id)
            detail = f"it was in hand {MOST_CRASHES} times when its process crashed or hung"
            return [ImageFindings.refused(RefusalError(Reason.CRASHED, detail))]
        spool = Spool(self.settings.spool)
        try:
            advanced = _Heartbeat(self.database, lease, self.settings.lease_seconds)
            return self.analyse([spool.path(job.digest) for job in lease.jobs], advanced)
        finally:
            die_after(None)

    def _store(self, lease: Lease, results: list[ImageFindings]) -> int:
        """Findings wait out an outage in memory. A worker that is stopping gives up after one lease."""
        deadline = time.monotonic() + self.settings.lease_seconds
        while True:
            try:
                with self.database.writing() as connection:
                    return leases.finish(connection, lease, self.worker, results)
            except DatabaseError:
                if self.stopping() and time.monotonic() > deadline:
                    raise
                time.sleep(RETRY_SECONDS)


class _Heartbeat:
    """Called by the chain as it advances, and by nothing else: work that hangs loses its lease."""

    def __init__(self, database: Database, lease: Lease, seconds: float) -> None:
        self._database = database
        self._lease = lease
        self._seconds = seconds
        self._expect_next(seconds / RENEWALS_A_LEASE)

    def __call__(self) -> None:
        if time.monotonic() < self._due:
            return
        die_after(None)
        try:
            with self._database.writing() as connection:
                leases.renew(connection, self._lease, self._seconds)
            self._expect_next(self._seconds / RENEWALS_A_LEASE)
        except DatabaseError:
            self._expect_next(RETRY_SECONDS)

    def _expect_next(self, seconds: float) -> None:
        self._due = time.monotonic() + seconds
        die_after(self._seconds + HANG_SECONDS)
