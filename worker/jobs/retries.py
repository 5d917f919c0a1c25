"""Automatic retries: returns images to the queue, and counts the crashes that each has been in.

An outage costs an image nothing. A crash or a hang counts against every image of the batch. Each is then
retried alone (see `batching.select_batch`), and fails after `MAX_CRASHES`. `manual_retry` is the operator's.
"""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, or_, select, update

from pipeline.core.errors import RefusalError
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Reason
from worker.common.worker_info import Worker
from worker.jobs.leases import UNLEASED, Job, Lease
from worker.store.columns import Now
from worker.store.tables import jobs

MAX_CRASHES = 3
"""Once in a batch, and twice alone."""


def failure_if_exhausted(job: Job) -> ImageFindings | None:
    """Return the findings of a failed image if the job has no attempt left, and otherwise None."""
    if job.crashes < MAX_CRASHES:
        return None
    detail = f"it was in hand {MAX_CRASHES} times when its process crashed or hung"
    return ImageFindings.refused(RefusalError(Reason.CRASHED, detail))


def requeue(connection: Connection, lease: Lease, *, crashed: bool = False) -> None:
    """Return the lease's jobs to the queue, unless it has lost them already."""
    _requeue_where(connection, jobs.c.lease_token == lease.token, crashed=crashed)


def any_expired(connection: Connection) -> bool:
    """Return whether any lease has expired."""
    leased = select(jobs.c.image_id).where(jobs.c.lease_token > "").order_by(jobs.c.lease_token)
    return connection.scalar(leased.where(jobs.c.lease_expires_at < Now()).limit(1)) is not None


def reclaim(connection: Connection, worker: Worker, live_pids: Collection[int], *, expired: bool) -> int:
    """Requeue, as crashes, the jobs of this worker's dead processes. Return how many there were.

    With `expired`, also requeue those of any worker whose lease has expired.
    """
    lost: list[ColumnElement[bool]] = [(jobs.c.worker_id == worker.id) & jobs.c.process_id.not_in(live_pids)]
    if expired:
        lost.append(jobs.c.lease_expires_at < Now())
    # Ordered so that both databases walk the index of leases, and not the backlog.
    leased = select(jobs.c.image_id).where(jobs.c.lease_token > "", or_(*lost)).order_by(jobs.c.lease_token)
    image_ids = connection.scalars(leased.with_for_update(skip_locked=True)).all()
    return _requeue_where(connection, jobs.c.image_id.in_(image_ids), crashed=True) if image_ids else 0


def _requeue_where(connection: Connection, which: ColumnElement[bool], *, crashed: bool) -> int:
    change = update(jobs).where(which).values({**UNLEASED, "crashes": jobs.c.crashes + int(crashed)})
    return connection.execute(change).rowcount
