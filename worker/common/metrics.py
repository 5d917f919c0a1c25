"""A command's Prometheus metrics. Every label comes from a fixed list, so none holds patient data."""

from prometheus_client import Counter, Gauge, Histogram
from structlog.typing import EventDict

from pipeline.core.outcomes import Outcome, Reason
from pipeline.core.stopwatch import Stage
from pipeline.study.result import Status

ALERTING_EVENTS = (
    *("batch_crashed", "process_died", "leases_reclaimed", "work_paused", "fold_failed", "task_failed"),
    *("chore_failed", "image_deferred", "image_refused", "image_not_stored", "association_rejected"),
    *("report_delivered", "delivery_postponed", "delivery_failed", "adt_applied", "adt_refused"),
)
VITAL_THREADS = frozenset({"http", "dicom", "hl7", "committer", "outbox"})

EVENTS = Counter("thyrad_events", "Log events, at any log level", ["event"])
RECEIVED = Counter("thyrad_received_images", "Images received, repeats included")
IMAGES = Counter("thyrad_images", "Images whose findings were stored", ["outcome", "reason"])
FRAMES = Counter("thyrad_frames", "Frames analysed; a cine loop has many")
REVISIONS = Counter("thyrad_revisions", "Study results made", ["status"])
STAGE_SECONDS = Counter("thyrad_stage_seconds", "Time that batches spent in each stage", ["stage"])
BATCH_SECONDS = Histogram(
    "thyrad_batch_seconds",
    "Time from a batch's claim until its findings were stored",
    buckets=(0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
BATCH_FILL = Histogram(
    "thyrad_batch_fill_ratio",
    "A batch's frames as a share of THYRAD_BATCH_SIZE",
    buckets=(0.125, 0.25, 0.5, 0.75, 1),
)
THREADS_LOST = Counter("thyrad_threads_lost", "Threads that ended, and that `serve` cannot do without")
LAST_ROUND = Gauge(
    "thyrad_last_round_timestamp_seconds", "When the main loop last ran", multiprocess_mode="max"
)
LAST_PAUSE = Gauge(
    "thyrad_last_pause_timestamp_seconds",
    "When work last paused for an outage",
    multiprocess_mode="mostrecent",
)


def start_at_zero() -> None:
    """Create every series at zero, since Prometheus misses the first increase of one that it has not seen."""
    for name in ALERTING_EVENTS:
        EVENTS.labels(name)
    for outcome, reason in [(Outcome.ANALYSED, ""), *((reason.outcome, reason) for reason in Reason)]:
        IMAGES.labels(outcome, reason)
    for status in set(Status) - {Status.PENDING, Status.HELD}:
        REVISIONS.labels(status)
    for stage in Stage:
        STAGE_SECONDS.labels(stage)


def record(event: EventDict) -> None:
    """Update the metrics from one log event."""
    EVENTS.labels(event["event"]).inc()
    match event:
        case {"event": "batch_finished", "outcomes": outcomes, "stages": stages}:
            BATCH_SECONDS.observe(event["seconds"])
            BATCH_FILL.observe(event["fill"])
            FRAMES.inc(event["frames"])
            for name, images in outcomes.items():
                labels = (name, "") if name == Outcome.ANALYSED else (Reason(name).outcome, name)
                IMAGES.labels(*labels).inc(images)
            for stage, seconds in stages.items():
                STAGE_SECONDS.labels(stage).inc(seconds)
        case {"event": "images_received", "images": images}:
            RECEIVED.inc(images)
        case {"event": "study_revised", "status": status}:
            REVISIONS.labels(status).inc()
        case {"event": "work_paused"}:
            LAST_PAUSE.set_to_current_time()
        case {"event": "thread_failed", "thread": thread} if thread in VITAL_THREADS:
            THREADS_LOST.inc()
