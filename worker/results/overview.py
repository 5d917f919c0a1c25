"""The state of the whole service: the queue, the workers, and what needs an operator."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from pipeline.core.outcomes import Outcome
from pipeline.study.result import Status
from worker.settings.delivery import Channel
from worker.store.columns import Now
from worker.store.prior_requests import PriorBacklog, read_backlog
from worker.store.states import DeliveryState, ImageState
from worker.store.tables import deliveries, destination, findings, images, jobs, studies, workers
from worker.store.worker_registry import alive

HELD_LISTED = 20


@dataclass(frozen=True)
class Queue:
    """The job queue, counted in images."""

    waiting: int
    in_progress: int
    retrying: int
    oldest_seconds: int | None


@dataclass(frozen=True)
class WorkerState:
    """A live worker."""

    id: str
    bundle: str
    backend: str
    processes: int
    seen_seconds_ago: int


@dataclass(frozen=True)
class DeliveryProblem:
    """Deliveries that have had an error, grouped by state and cause."""

    state: str
    cause: str
    deliveries: int
    study_uid: str
    """One of their studies."""


@dataclass(frozen=True)
class Outbox:
    """A destination, and the state of its deliveries."""

    destination: str | None
    mode: str | None
    """None leaves it to each bundle's status."""
    deliveries: dict[str, int]
    """By state."""
    oldest_seconds: int | None
    """The age of the oldest delivery that is waiting."""
    troubles: list[DeliveryProblem]


@dataclass(frozen=True)
class Overview:
    """What `thyrad status` shows."""

    queue: Queue
    workers: list[WorkerState]
    studies: dict[str, int]
    failed_images: dict[str, int]
    """By reason."""
    held: dict[str, list[str]]
    """The reasons of the studies that have been held longest, by study UID."""
    alerts: dict[str, str]
    """The alerts of the newest studies that have one, by study UID."""
    outbox: Outbox
    """For the PACS."""
    ris_outbox: Outbox
    priors: PriorBacklog

    @property
    def outboxes(self) -> dict[Channel, Outbox]:
        return {Channel.PACS: self.outbox, Channel.RIS: self.ris_outbox}


def read_overview(connection: Connection, lease_seconds: float) -> Overview:
    """Query the state of the whole service."""
    now: datetime = connection.execute(select(Now())).scalar_one()

    def age(moment: datetime) -> int:
        return max(0, round((now - moment).total_seconds()))

    counts = func.count(), func.count(jobs.c.lease_token), func.count().filter(jobs.c.crashes > 0)
    total, leased, retrying, oldest = connection.execute(select(*counts, func.min(jobs.c.queued_at))).one()
    living = connection.execute(select(workers).where(alive(lease_seconds)).order_by(workers.c.id))
    return Overview(
        queue=Queue(total - leased, leased, retrying, oldest and age(oldest)),
        workers=[WorkerState(w.id, w.bundle_id, w.backend, w.processes, age(w.seen_at)) for w in living],
        studies=dict.fromkeys(map(str, Status), 0) | _tally(connection, select(studies.c.status)),
        failed_images=failed_images(connection),
        held=_held(connection),
        alerts=_alerts(connection),
        priors=read_backlog(connection),
        outbox=_outbox(connection, Channel.PACS, age),
        ris_outbox=_outbox(connection, Channel.RIS, age),
    )


def _outbox(connection: Connection, channel: Channel, age: Callable[[datetime], int]) -> Outbox:
    configured = select(*destination.c["address", "mode"]).where(destination.c.channel == channel)
    address, mode = connection.execute(configured).first() or (None, None)
    ours = deliveries.c.channel == channel
    states = _tally(connection, select(deliveries.c.state).where(ours))
    waiting = deliveries.c.state == DeliveryState.WAITING
    oldest = connection.scalar(select(func.min(deliveries.c.created_at)).where(ours, waiting))
    kind = deliveries.c.state, deliveries.c.last_error
    troubles = (
        select(*kind, func.count(), func.min(studies.c.study_uid))
        .join_from(deliveries, studies)
        .where(waiting | (deliveries.c.state == DeliveryState.FAILED), deliveries.c.last_error.is_not(None))
        .where(ours)
        .group_by(*kind)
        .order_by(*kind)
    )
    return Outbox(
        destination=address,
        mode=mode,
        deliveries=dict.fromkeys(map(str, DeliveryState), 0) | states,
        oldest_seconds=oldest and age(oldest),
        troubles=[DeliveryProblem(*row) for row in connection.execute(troubles)],
    )


def _tally(connection: Connection, query: Any) -> dict[str, int]:
    (key,) = query.subquery().c
    return {name: count for name, count in connection.execute(select(key, func.count()).group_by(key))}  # noqa: C416


def failed_images(connection: Connection) -> dict[str, int]:
    """Count, by reason, the failed images that are still part of their studies' results."""
    current = (findings.c.bundle_id == studies.c.bundle_id) & (images.c.state == ImageState.ACCEPTED)
    failed = select(findings.c.reason).select_from(findings.join(images).join(studies))
    return _tally(connection, failed.where(findings.c.outcome == Outcome.FAILED, current))


def _held(connection: Connection) -> dict[str, list[str]]:
    oldest = select(studies.c.id).where(studies.c.held).order_by(studies.c.id).limit(HELD_LISTED)
    query = select(studies.c.id, studies.c.study_uid, images.c.objection).join(images).distinct()
    query = query.where(studies.c.id.in_(oldest.correlate(None)), images.c.state == ImageState.HELD)
    held: dict[str, list[str]] = {}
    for _, study_uid, objection in connection.execute(query.order_by(studies.c.id, images.c.objection)):
        held.setdefault(study_uid, []).append(objection)
    return held


def _alerts(connection: Connection) -> dict[str, str]:
    query = select(studies.c.study_uid, studies.c.alert).where(studies.c.alert.is_not(None))
    return dict(connection.execute(query.order_by(studies.c.id.desc()).limit(HELD_LISTED)).all())
