"""A worker with no broker: the sweep wakes a crew of local processes."""

from collections.abc import Callable

from worker.jobs.local_pool import LocalPool
from worker.jobs.sweep import Sweep
from worker.settings.settings import Settings
from worker.store.database import Database

POLL_SECONDS = 0.1


def work_until(finished: Callable[[], bool], crew: LocalPool, settings: Settings, database: Database) -> None:
    """`finished` is asked after each sweep."""
    sweep = Sweep(settings, database, crew.worker())
    try:
        while True:
            crew.wake(sweep.run(crew.living))
            if finished():
                return
            crew.listen(POLL_SECONDS)
    finally:
        crew.dismiss()
        sweep.leave()
