"""The check that every worker runs each second, so that no lost message or dead process strands work."""

import math
import time
from collections.abc import Collection
from contextlib import suppress

import structlog
from sqlalchemy import Connection

from worker.common.counters import beat
from worker.common.errors import DatabaseError
from worker.common.worker_info import Worker
from worker.jobs import leases, retries
from worker.jobs.batching import batch_lengths, frames_per_batch
from worker.jobs.clock import Clock
from worker.jobs.closing import STUDIES_PER_AGGREGATION, due_studies
from worker.settings import Settings
from worker.store import worker_registry
from worker.store.database import Database, prefer_indexes
from worker.store.scope import Scope, within
from worker.store.studies import lock_studies, move_to_bundle
from worker.store.tables import studies

SWEEP_SECONDS = 1.0
STUDIES_PER_MOVE = 100

log = structlog.get_logger()


class Sweep:
    def __init__(self, settings: Settings, database: Database, worker: Worker) -> None:
        self._settings = settings
        self._database = database
        self._worker = worker
        self._database_down = False
        self._clock = Clock(settings)
        self._grace_until = time.monotonic()
        self._last_heartbeat = -math.inf

    def run(self, live_pids: Collection[int]) -> int:
        """Recover lost jobs, and return how many processes there is work for."""
        beat()
        try:
            with self._database.writing() as connection:
                wanted = self._sweep(connection, live_pids)
        except DatabaseError as error:
            if not self._database_down:
                log.error("database_away", cause=str(error))
            self._database_down, self._last_heartbeat = True, -math.inf
            self._clock = Clock(self._settings)  # What it has just corrected may have been rolled back.
            return 0
        if self._database_down:
            log.info("database_back")
        self._database_down = False
        return wanted

    def deregister(self) -> None:
        """Requeue this worker's jobs and deregister it. Call it once its processes have ended."""
        with suppress(DatabaseError), self._database.writing() as connection:
            retries.reclaim(connection, self._worker, [], expired=False)
            worker_registry.deregister(connection, self._worker)

    def _sweep(self, connection: Connection, live_pids: Collection[int]) -> int:
        prefer_indexes(connection)
        now, lease_seconds = time.monotonic(), self._settings.lease_seconds
        if self._clock.tick(connection) > SWEEP_SECONDS + lease_seconds / 4 or self._database_down:
            # Leases cannot be renewed across an outage or a clock jump, so give workers time.
            self._grace_until = now + lease_seconds / 2
        in_grace = now < self._grace_until
        if now - self._last_heartbeat > lease_seconds / 4:
            worker_registry.heartbeat(connection, self._worker)
            self._last_heartbeat = now
        if expired := retries.any_expired(connection):
            self._database.require_room(connection)  # A full disk also prevents renewals.
        if not in_grace:
            self._adopt_orphans(connection)
        if reclaimed := retries.reclaim(
            connection, self._worker, live_pids, expired=expired and not in_grace
        ):
            log.warning("leases_reclaimed", images=reclaimed)
        worker, batch_size = self._worker, self._settings.batch_size
        started = len(live_pids) >= worker.processes
        return processes_needed(
            connection,
            worker.model.bundle_id,
            worker.processes,
            batch_size,
            started=started,
            scope=worker.scope,
        )

    def _adopt_orphans(self, connection: Connection) -> None:
        """Take over the unfinished studies of bundles that no worker serves any longer."""
        if not (gone := worker_registry.unserved_bundles(connection, self._settings.lease_seconds)):
            return
        orphaned = studies.c.bundle_id.in_(gone) & studies.c.due_at.is_not(None) & studies.c.analysing
        orphaned &= within(self._worker.scope, studies.c.id)
        some = studies.select().with_only_columns(studies.c.id).where(orphaned).limit(STUDIES_PER_MOVE)
        if found := connection.scalars(some).all():
            orphans = [study["id"] for study in lock_studies(connection, orphaned & studies.c.id.in_(found))]
            move_to_bundle(connection, orphans, self._worker.model.bundle_id)
            log.warning("studies_moved_to_bundle", studies=orphans, bundle=self._worker.model.bundle_id)


def processes_needed(
    connection: Connection,
    bundle_id: str,
    max_processes: int,
    batch_size: int,
    *,
    started: bool = True,
    scope: Scope = None,
) -> int:
    """Return how many processes of a bundle there is unclaimed work for, up to `max_processes`.

    Processes that have `started` share a short queue. Only a whole batch is worth starting another for.
    """
    frames = leases.frames_waiting(connection, bundle_id, max_processes * batch_size, scope)
    batches = batch_lengths(
        frames, frames_per_batch(frames, max_processes, batch_size) if started else batch_size
    )
    due = connection.scalars(due_studies(scope).limit(max_processes * STUDIES_PER_AGGREGATION)).all()
    return min(max_processes, max(len(batches), math.ceil(len(due) / STUDIES_PER_AGGREGATION)))
