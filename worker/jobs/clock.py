"""Detects that the database's clock was set back, which would delay every deadline by as much."""

from datetime import datetime

import structlog
from sqlalchemy import Column, ColumnElement, Connection, func, select, text, true, update

from worker.settings import Settings
from worker.store.columns import Now
from worker.store.database import Database
from worker.store.studies import lock_studies
from worker.store.tables import deliveries, images, jobs, studies, transfers, workers

CHECK_SECONDS = 5
TOLERANCE_SECONDS = 2
NEWEST_ROWS = 1000
_WAITING = text("state = 'waiting'")  # Spelled as in the index, or SQLite would not use it.

log = structlog.get_logger()


class Clock:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._last: datetime | None = None

    def check(self, database: Database) -> None:
        with database.writing() as connection:
            self.tick(connection)

    def tick(self, connection: Connection) -> float:
        """Return the seconds since the last tick. If the clock went back, bring the deadlines back too."""
        latest = self._last or _latest_stamp(connection)
        now = connection.execute(select(Now())).scalar_one()
        if latest and (back := (latest - now).total_seconds()) > TOLERANCE_SECONDS:
            self._restart_deadlines(connection)
            log.warning("clock_set_back", seconds=round(back))
        elapsed = (now - (self._last or now)).total_seconds()
        self._last = now
        return elapsed

    def _restart_deadlines(self, connection: Connection) -> None:
        """Move each deadline to no later than it would be if set now. Doing this twice does no harm."""
        quiet, lease = self._settings.quiet_seconds, self._settings.lease_seconds

        def limit(column: Column[datetime], seconds: float, which: ColumnElement[bool] | None = None) -> None:
            late = column > Now(seconds), true() if which is None else which
            connection.execute(update(column.table).where(*late).values({column: Now(seconds)}))

        lock_studies(connection, studies.c.due_at > Now(quiet))
        limit(studies.c.due_at, quiet)
        limit(transfers.c.expires_at, max(quiet, lease))
        limit(jobs.c.lease_expires_at, lease)
        limit(jobs.c.queued_at, 0)
        limit(workers.c.seen_at, 0)
        leased = deliveries.c.lease_token.is_not(None)
        waiting = deliveries.c.state == "waiting"
        limit(deliveries.c.next_attempt_at, lease + self._settings.delivery_timeout_seconds, waiting & leased)
        limit(deliveries.c.next_attempt_at, 0, waiting & ~leased)


def _latest_stamp(connection: Connection) -> datetime | None:
    """Return the newest stored time, since the clock may have been set back while no process ran."""
    newest = select(images.c.received_at).order_by(images.c.id.desc()).limit(NEWEST_ROWS).subquery()
    queries = (
        select(func.max(newest.c.received_at)),
        select(func.max(workers.c.seen_at)),
        select(func.max(deliveries.c.created_at)).where(_WAITING),
    )
    return max(filter(None, map(connection.scalar, queries)), default=None)
