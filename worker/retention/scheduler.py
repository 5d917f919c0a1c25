"""Applies retention in the background of `thyrad serve`. Any number of them may do so at once."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from worker.common.periodic import repeating
from worker.retention.orphans import order_orphan_removals
from worker.retention.pruning import prune_by_age, prune_for_space
from worker.retention.removals import execute_removals
from worker.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import open_site_spool

ROUND_SECONDS = 60
ROUNDS_PER_HOUR = 60
ROUNDS_PER_DAY = 24 * ROUNDS_PER_HOUR

log = structlog.get_logger()


@contextmanager
def retention_scheduler(settings: Settings, database: Database) -> Iterator[None]:
    """Apply retention once a minute, in a background thread, until the block ends."""
    stopping, rounds = threading.Event(), itertools.count()

    def task() -> None:
        apply_retention(settings, database, next(rounds), stopping.is_set)

    with repeating("retention", task, ROUND_SECONDS):
        try:
            yield
        finally:
            stopping.set()


def apply_retention(
    settings: Settings,
    database: Database,
    round_number: int = 0,
    stopping: Callable[[], bool] = lambda: False,
) -> int:
    """Run one round of retention, and return the number of files removed.

    With no retention setting, it only finishes removals that a crash interrupted.
    """
    spool = open_site_spool(settings, database)
    removed = execute_removals(database, spool)
    if round_number % ROUNDS_PER_HOUR == 0:
        removed += prune_by_age(settings, database, spool, stopping)
    removed += prune_for_space(settings, database, spool, stopping)
    if round_number % ROUNDS_PER_DAY == 0 and not settings.retains_all:
        order_orphan_removals(database, spool, stopping)
    if removed:
        log.info("files_removed", files=removed)
    return removed
