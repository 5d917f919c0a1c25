"""A worker with no broker: the sweep wakes a pool of local processes."""

from collections.abc import Callable

from worker.jobs.local_pool import LocalPool
from worker.jobs.sweep import Sweep
from worker.settings import Settings
from worker.store.database import Database

POLL_SECONDS = 0.1


def work_until(finished: Callable[[], bool], pool: LocalPool, settings: Settings, database: Database) -> None:
    """Sweep and wake the pool until `finished`, which is called after each sweep, returns true."""
    sweep = Sweep(settings, database, pool.worker())
    try:
        while True:
            pool.wake(sweep.run(pool.pids))
            if finished():
                return
            pool.poll(POLL_SECONDS)
    finally:
        pool.shutdown()
        sweep.deregister()
