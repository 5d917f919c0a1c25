"""Applies retention in the background of `thyrad serve`. Any number of them may do so at once."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from worker.common.periodic import repeating
from worker.retention.orphans import order_orphans
from worker.retention.pruning import thin_by_age, thin_for_room
from worker.retention.removals import carry_out
from worker.settings.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import open_site_spool

ROUND_SECONDS = 60
ROUNDS_PER_HOUR = 60
ROUNDS_PER_DAY = 24 * ROUNDS_PER_HOUR

log = structlog.get_logger()


@contextmanager
def retaining(settings: Settings, database: Database) -> Iterator[None]:
    stopping, rounds = threading.Event(), itertools.count()

    def chore() -> None:
        apply_retention(settings, database, next(rounds), stopping.is_set)

    with repeating("retention", chore, ROUND_SECONDS):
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
    """Returns how many files went. With no retention set, it only finishes what a crash interrupted."""
    spool = open_site_spool(settings, database)
    removed = carry_out(database, spool)
    if round_number % ROUNDS_PER_HOUR == 0:
        removed += thin_by_age(settings, database, spool, stopping)
    removed += thin_for_room(settings, database, spool, stopping)
    if round_number % ROUNDS_PER_DAY == 0 and not settings.retains_all:
        order_orphans(database, spool, stopping)
    if removed:
        log.info("files_removed", files=removed)
    return removed
