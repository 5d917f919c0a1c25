"""What a command stands on, tried at a steady pace however often probes ask. Nothing is written."""

import math
import time
from collections.abc import Callable

from worker.common.errors import OutageError
from worker.jobs.broker import Broker
from worker.settings.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import open_site_spool
from worker.store.spool import MEGABYTE

TRUSTED_SECONDS = 30
"""A mount that hangs gives no error, so an answer counts only for this long."""
NO_SUCH_DIGEST = "0" * 64


class Dependencies:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._spool = open_site_spool(settings, database)
        self._tries: dict[str, Callable[[], None]] = {"database": database.check}
        if settings.broker_url:
            self._tries["broker"] = Broker(settings).check
        self._tries["spool"] = self._try_spool
        self._answered_at = dict.fromkeys(self._tries, -math.inf)
        self.causes: dict[str, str] = {}
        """Why each failed its last try."""
        self.spool_free_bytes: int | None = None

    @property
    def up(self) -> dict[str, bool]:
        return {name: time.monotonic() - at < TRUSTED_SECONDS for name, at in self._answered_at.items()}

    def try_one(self, name: str) -> None:
        try:
            self._tries[name]()
        except OutageError as error:
            self._answered_at[name], self.causes[name] = -math.inf, str(error)
        else:
            self._answered_at[name] = time.monotonic()
            self.causes.pop(name, None)

    def _try_spool(self) -> None:
        self._spool.require()
        self.spool_free_bytes = self._spool.free_megabytes() * MEGABYTE
        self._spool.has(NO_SUCH_DIGEST)
