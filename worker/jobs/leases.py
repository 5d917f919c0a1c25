"""Claims batches of images under fenced leases. Every write here checks the lease's token."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Executable,
    Select,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from pipeline.core.findings import ImageFindings
from worker.common.worker_info import Worker
from worker.jobs.batching import frames_per_batch, select_batch
from worker.settings import Settings
from worker.store.columns import Now
from worker.store.database import prefer_indexes
from worker.store.scope import Scope, within
from worker.store.studies import select_for_update, update_analysing
from worker.store.tables import findings, images, jobs, studies

LOCKED_RETRY_SECONDS = 0.01
"""Another process has the waiting images locked, and may leave some of them."""
UNLEASED = {"lease_token": None, "lease_expires_at": None, "worker_id": None, "process_id": None}

_IDS: BindParameter[int] = bindparam("ids", expanding=True)
_LEASE = update(jobs).where(jobs.c.image_id.in_(_IDS)).values(lease_expires_at=Now(bindparam("seconds")))
_LOCK_STUDIES = select_for_update(studies.c.id.in_(_IDS))
_FENCE = delete(jobs).where(jobs.c.lease_token == bindparam("token")).returning(jobs.c.image_id)
_ADD_FINDINGS = insert(findings)
_PIN = update(studies).where(studies.c.id.in_(_IDS))


class Job(NamedTuple):
    image_id: int
    study_id: int
    digest: str
    crashes: int


@dataclass(frozen=True)
class Lease:
    """A claim on a batch of jobs. Its token is checked by every write."""

    token: str
    jobs: tuple[Job, ...]
    emptied_queue: bool = False
    """No other job was waiting when this batch was claimed."""

    @property
    def crashed_before(self) -> bool:
        """Whether this is a single image that has been in a crash."""
        return self.jobs[0].crashes > 0


@dataclass(frozen=True)
class RetryAfter:
    """No batch is ready yet. Try to claim one again after `seconds`.

    Usually too few images are waiting, and the oldest can wait for the batch to fill.
    """

    seconds: float


def claim(
    connection: Connection, worker: Worker, process_id: int, settings: Settings, *, take_crashed: bool = True
) -> Lease | RetryAfter | None:
    """Lease a batch of the most urgent images, of any studies. Return None if there is none to take.

    An image that has been in a crash is leased alone, and only with `take_crashed`.
    """
    prefer_indexes(connection)
    bundle_id, batch_size = worker.model.bundle_id, settings.batch_size
    if not (waiting := frames_waiting(connection, bundle_id, worker.processes * batch_size, worker.scope)):
        return None
    size = frames_per_batch(waiting, worker.processes, batch_size)
    if not (rows := connection.execute(_head_of_queue(bundle_id, size, worker.scope)).all()):
        return RetryAfter(LOCKED_RETRY_SECONDS)
    if rows[0].crashes and not take_crashed:
        return None
    waited = (rows[0].now - min(row.queued_at for row in rows)).total_seconds()
    if sum(waiting) < batch_size and 0 <= waited < settings.flush_seconds:
        return RetryAfter(settings.flush_seconds - waited)
    taken = tuple(
        Job(row.image_id, row.study_id, row.digest, row.crashes) for row in select_batch(rows, size)
    )
    lease = Lease(secrets.token_hex(16), taken, emptied_queue=len(taken) >= len(waiting))
    holder = {"lease_token": lease.token, "worker_id": worker.id, "process_id": process_id}
    values = {"ids": [job.image_id for job in lease.jobs], "seconds": settings.lease_seconds}
    connection.execute(_LEASE, holder | values)
    return lease


def frames_waiting(connection: Connection, bundle_id: str, max_images: int, scope: Scope) -> Sequence[int]:
    """Return the frame count of each image at the head of the queue."""
    return connection.scalars(_frames_waiting(bundle_id, max_images, scope)).all()


# Building a statement costs more than running it, so those of every batch are built once.
@cache
def _head_of_queue(bundle_id: str, length: int, scope: Scope) -> Executable:
    columns = jobs.c.study_id, _of_image("digest"), jobs.c.crashes, jobs.c.queued_at, _of_image("frames")
    query = waiting_for(bundle_id, scope).add_columns(*columns, Now().label("now"))
    return query.limit(length).with_for_update(skip_locked=True)


@cache
def _frames_waiting(bundle_id: str, length: int, scope: Scope) -> Executable:
    query = waiting_for(bundle_id, scope).with_only_columns(_of_image("frames"))
    return query.select_from(jobs).limit(length)


def _of_image(column: str) -> ColumnElement[Any]:
    return select(images.c[column]).where(images.c.id == jobs.c.image_id).scalar_subquery().label(column)


def waiting_for(bundle_id: str, scope: Scope = None) -> Select[int]:
    """Select the unclaimed jobs that this bundle may serve, in the order of an index."""
    pinned = select(studies.c.bundle_id).where(studies.c.id == jobs.c.study_id).scalar_subquery()
    return (
        select(jobs.c.image_id)
        .where(jobs.c.lease_token.is_(None), func.coalesce(pinned, bundle_id) == bundle_id)
        .where(within(scope, jobs.c.study_id))
        .order_by(jobs.c.priority, jobs.c.image_id)
    )


def renew(connection: Connection, lease: Lease, seconds: float) -> bool:
    """Extend a lease, and return whether it still holds any job."""
    renewal = update(jobs).where(jobs.c.lease_token == lease.token).values(lease_expires_at=Now(seconds))
    return connection.execute(renewal).rowcount > 0


def renew_all(connection: Connection, worker: Worker, process_id: int, seconds: float) -> None:
    """Renew every lease that one process holds."""
    held = jobs.c.lease_token > "", jobs.c.worker_id == worker.id, jobs.c.process_id == process_id
    connection.execute(update(jobs).where(*held).values(lease_expires_at=Now(seconds)))


def finish(connection: Connection, lease: Lease, worker: Worker, results: Sequence[ImageFindings]) -> int:
    """Store the findings of the jobs that the lease still holds, and return how many those were."""
    study_ids = list({job.study_id for job in lease.jobs})
    locked = connection.execute(_LOCK_STUDIES, {"ids": study_ids}).mappings().all()
    # The first findings pin a study. One that another bundle has pinned meanwhile goes back to the queue.
    ours = [study["id"] for study in locked if study["bundle_id"] in {None, worker.model.bundle_id}]
    if len(ours) < len(locked):
        pinned_by_others = jobs.c.lease_token == lease.token, jobs.c.study_id.not_in(ours)
        connection.execute(update(jobs).where(*pinned_by_others).values(UNLEASED))
    held = set(connection.scalars(_FENCE, {"token": lease.token}))
    done = [(job, result) for job, result in zip(lease.jobs, results, strict=True) if job.image_id in held]
    if not done:
        return 0
    stamp = {"bundle_id": worker.model.bundle_id, "worker_id": worker.id, "backend": worker.model.backend}
    rows = [
        {"image_id": job.image_id, "outcome": result.outcome, "reason": result.reason}
        | {"detail": result.detail, "document": result, **stamp}
        for job, result in done
    ]
    connection.execute(_ADD_FINDINGS, rows)
    advanced = {job.study_id for job, _ in done}
    if unpinned := advanced & {study["id"] for study in locked if study["bundle_id"] is None}:
        connection.execute(_PIN, {"ids": list(unpinned), "bundle_id": worker.model.bundle_id})
    update_analysing(connection, advanced)
    return len(done)
