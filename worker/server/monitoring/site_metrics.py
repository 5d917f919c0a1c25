"""The whole site's metrics, read from SQL at a cost that follows the backlog and not the archive."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import product

from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import Connection, func, select, text

from pipeline.core.outcomes import Outcome, Reason
from worker.jobs.closing import due_studies
from worker.results.overview import failed_images
from worker.settings.delivery import Channel
from worker.store.columns import Now
from worker.store.prior_requests import read_backlog
from worker.store.states import DeliveryState, Priority
from worker.store.tables import deliveries, jobs, studies, workers
from worker.store.worker_registry import alive

PRIORITIES = {priority.rank: priority for priority in Priority}


def site_metrics(connection: Connection, lease_seconds: float) -> list[GaugeMetricFamily]:
    now = connection.execute(select(Now())).scalar_one()
    return [
        *_jobs(connection, now),
        *_due_studies(connection, now),
        *_workers(connection, lease_seconds),
        *_outbox(connection, now),
        *_prior_requests(connection),
        *_failures(connection),
    ]


def _jobs(connection: Connection, now: datetime) -> Iterator[GaugeMetricFamily]:
    query = select(jobs.c.priority, func.count(), func.count(jobs.c.lease_token), func.min(jobs.c.queued_at))
    rows = connection.execute(query.group_by(jobs.c.priority)).all()
    yield _by_priority(
        "thyrad_backlog_images",
        "Images that wait for findings, those being analysed included",
        {rank: images for rank, images, _, _ in rows},
    )
    yield _by_priority(
        "thyrad_oldest_job_age_seconds",
        "How long the oldest of them has waited",
        {rank: _age(oldest, now) for rank, _, _, oldest in rows},
    )
    yield GaugeMetricFamily("thyrad_leased_images", "Images being analysed", sum(row[2] for row in rows))


def _due_studies(connection: Connection, now: datetime) -> Iterator[GaugeMetricFamily]:
    query = due_studies().with_only_columns(studies.c.priority, func.count(), func.min(studies.c.due_at))
    rows = connection.execute(query.order_by(None).group_by(studies.c.priority)).all()
    yield _by_priority(
        "thyrad_backlog_studies",
        "Closed and analysed studies that wait for a worker to aggregate them",
        {rank: count for rank, count, _ in rows},
    )
    yield _by_priority(
        "thyrad_oldest_fold_age_seconds",
        "How long ago the oldest of them closed",
        {rank: _age(oldest, now) for rank, _, oldest in rows},
    )


def _workers(connection: Connection, lease_seconds: float) -> Iterator[GaugeMetricFamily]:
    query = select(workers.c.bundle_id, func.count(), func.sum(workers.c.processes))
    rows = connection.execute(query.where(alive(lease_seconds)).group_by(workers.c.bundle_id)).all()
    yield GaugeMetricFamily("thyrad_workers", "Workers that are alive", sum(row[1] for row in rows))
    processes = {bundle_id: processes for bundle_id, _, processes in rows}
    yield _labelled("thyrad_worker_processes", "Their processes", "bundle", processes)


def _outbox(connection: Connection, now: datetime) -> Iterator[GaugeMetricFamily]:
    counts = GaugeMetricFamily(
        "thyrad_outbox_deliveries", "Reports that have not been delivered", labels=["channel", "state"]
    )
    ages = {}
    for channel, state in product(Channel, (DeliveryState.WAITING, DeliveryState.FAILED)):
        # Spelled as in the indexes, or they would not be used.
        which = text(f"state = '{state}'"), deliveries.c.channel == channel
        query = select(func.count(), func.min(deliveries.c.created_at)).where(*which)
        count, oldest = connection.execute(query).one()
        counts.add_metric([channel, state], count)
        if state is DeliveryState.WAITING:
            ages[str(channel)] = _age(oldest, now)
    yield counts
    yield _labelled("thyrad_outbox_oldest_age_seconds", "Of the reports that wait", "channel", ages)


def _prior_requests(connection: Connection) -> Iterator[GaugeMetricFamily]:
    backlog = read_backlog(connection)
    counts = {"waiting": backlog.waiting, "failed": backlog.failed}
    yield _labelled(
        "thyrad_prior_requests", "Requests for earlier studies that are not done", "state", counts
    )
    yield GaugeMetricFamily(
        "thyrad_prior_oldest_age_seconds", "Of the requests that wait", backlog.oldest_seconds
    )


def _failures(connection: Connection) -> Iterator[GaugeMetricFamily]:
    for status, meaning in (("held", "wait for `thyrad resolve`"), ("failed", "have the status `failed`")):
        # The first term is the index's own, without which SQLite would not use it.
        which = text(f"status <> 'graded' AND status = '{status}'")
        count = connection.execute(select(func.count()).select_from(studies).where(which)).scalar_one()
        yield GaugeMetricFamily(f"thyrad_{status}_studies", f"Studies that {meaning}", count)
    reasons = dict.fromkeys((str(reason) for reason in Reason if reason.outcome is Outcome.FAILED), 0)
    yield _labelled(
        "thyrad_failed_images",
        "Images that have failed and not been retried",
        "reason",
        reasons | failed_images(connection),
    )


def _by_priority(name: str, meaning: str, by_rank: Mapping[int, float]) -> GaugeMetricFamily:
    return _labelled(name, meaning, "priority", {PRIORITIES[r]: by_rank.get(r, 0) for r in PRIORITIES})


def _labelled(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family


def _age(moment: datetime | None, now: datetime) -> float:
    return max(0, (now - moment).total_seconds()) if moment else 0
