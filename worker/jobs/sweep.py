"""The round that every worker makes each second, so that no lost message or process strands any work."""

import math
import time
from collections.abc import Collection
from contextlib import suppress

import structlog
from sqlalchemy import Connection

from worker.common.counters import beat
from worker.common.errors import DatabaseError
from worker.common.worker_info import Worker
from worker.jobs import leases
from worker.jobs.aggregation import STUDIES_PER_AGGREGATION, due_studies
from worker.jobs.batching import batch_lengths, share
from worker.jobs.clock import Clock
from worker.settings.settings import Settings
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
        self._away = False
        self._clock = Clock(settings)
        self._patient_until = time.monotonic()
        self._checked_in_at = -math.inf

    def run(self, living: Collection[int]) -> int:
        """Given this worker's living processes, recover what is lost and say how many there is work for."""
        beat()
        try:
            with self._database.writing() as connection:
                wanted = self._sweep(connection, living)
        except DatabaseError as error:
            if not self._away:
                log.error("database_away", cause=str(error))
            self._away, self._checked_in_at = True, -math.inf
            self._clock = Clock(self._settings)  # What it has just corrected may have been rolled back.
            return 0
        if self._away:
            log.info("database_back")
        self._away = False
        return wanted

    def leave(self) -> None:
        """Once every process has ended."""
        with suppress(DatabaseError), self._database.writing() as connection:
            leases.reclaim(connection, self._worker, [], expired=False)
            worker_registry.deregister(connection, self._worker)

    def _sweep(self, connection: Connection, living: Collection[int]) -> int:
        prefer_indexes(connection)
        now, lease_seconds = time.monotonic(), self._settings.lease_seconds
        if self._clock.tick(connection) > SWEEP_SECONDS + lease_seconds / 4 or self._away:
            # Nobody could renew across an outage, or a leap of the clock. Let them, before counting a crash.
            self._patient_until = now + lease_seconds / 2
        patient = now < self._patient_until
        if now - self._checked_in_at > lease_seconds / 4:
            worker_registry.heartbeat(connection, self._worker)
            self._checked_in_at = now
        if expired := leases.any_expired(connection):
            self._database.require_room(connection)  # Nor could they on a full disk.
        if not patient:
            self._adopt_orphans(connection)
        if reclaimed := leases.reclaim(connection, self._worker, living, expired=expired and not patient):
            log.warning("leases_reclaimed", images=reclaimed)
        worker, batch_size = self._worker, self._settings.batch_size
        started = len(living) >= worker.processes
        return demand(
            connection,
            worker.model.bundle_id,
            worker.processes,
            batch_size,
            started=started,
            scope=worker.scope,
        )

    def _adopt_orphans(self, connection: Connection) -> None:
        """Take over the unfinished studies of bundles that no worker serves any longer."""
        if not (gone := worker_registry.bundles_gone(connection, self._settings.lease_seconds)):
            return
        orphaned = studies.c.bundle_id.in_(gone) & studies.c.due_at.is_not(None) & studies.c.analysing
        orphaned &= within(self._worker.scope, studies.c.id)
        some = studies.select().with_only_columns(studies.c.id).where(orphaned).limit(STUDIES_PER_MOVE)
        if found := connection.scalars(some).all():
            orphans = [study["id"] for study in lock_studies(connection, orphaned & studies.c.id.in_(found))]
            move_to_bundle(connection, orphans, self._worker.model.bundle_id)
            log.warning("studies_moved_to_bundle", studies=orphans, bundle=self._worker.model.bundle_id)


def demand(
    connection: Connection,
    bundle_id: str,
    most: int,
    batch_size: int,
    *,
    started: bool = True,
    scope: Scope = None,
) -> int:
    """How many processes of a bundle, up to `most`, there is unclaimed work for.

    Those that have `started` share a short queue. Only a whole batch is worth starting another for.
    """
    frames = leases.frames_waiting(connection, bundle_id, most * batch_size, scope)
    batches = batch_lengths(frames, share(frames, most, batch_size) if started else batch_size)
    due = connection.scalars(due_studies(scope).limit(most * STUDIES_PER_AGGREGATION)).all()
    return min(most, max(len(batches), math.ceil(len(due) / STUDIES_PER_AGGREGATION)))
