"""Checks the database, broker and spool at a steady rate, however often probes ask. Nothing is written."""

import math
import time
from collections.abc import Callable

from worker.common.errors import OutageError
from worker.jobs.broker import Broker
from worker.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import open_site_spool
from worker.store.spool import MEGABYTE

MAX_CHECK_AGE_SECONDS = 30
"""A mount that hangs gives no error, so an answer counts only for this long."""
NO_SUCH_DIGEST = "0" * 64


class Dependencies:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._spool = open_site_spool(settings, database)
        self._checks: dict[str, Callable[[], None]] = {"database": database.check}
        if settings.broker_url:
            self._checks["broker"] = Broker(settings).check
        self._checks["spool"] = self._check_spool
        self._answered_at = dict.fromkeys(self._checks, -math.inf)
        self.causes: dict[str, str] = {}
        """Why each dependency failed its last check."""
        self.spool_free_bytes: int | None = None

    @property
    def up(self) -> dict[str, bool]:
        """Whether each dependency has passed a recent check."""
        return {name: time.monotonic() - at < MAX_CHECK_AGE_SECONDS for name, at in self._answered_at.items()}

    def check(self, name: str) -> None:
        """Check one dependency, and record the result."""
        try:
            self._checks[name]()
        except OutageError as error:
            self._answered_at[name], self.causes[name] = -math.inf, str(error)
        else:
            self._answered_at[name] = time.monotonic()
            self.causes.pop(name, None)

    def _check_spool(self) -> None:
        self._spool.require()
        self.spool_free_bytes = self._spool.free_megabytes() * MEGABYTE
        self._spool.has(NO_SUCH_DIGEST)
