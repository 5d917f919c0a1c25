import time

import pytest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from pipeline.core.errors import RefusalError
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.core.stopwatch import Stage, stopwatch, timed
from worker.jobs.batch_log import batch_facts
from worker.server.monitoring.health import STALL_SECONDS, Health

WORKING = "worker_started", "process_ready"


def health(role, *events, silent_seconds=None, threads_lost=0):
    counted = CounterMetricFamily("thyrad_events", "", labels=["event"])
    for name in ("worker_stopping", *events):
        counted.add_metric([name], name in events)
    last_loop = 0 if silent_seconds is None else time.time() - silent_seconds
    others = (
        GaugeMetricFamily("thyrad_last_round_timestamp_seconds", "", last_loop),
        CounterMetricFamily("thyrad_threads_lost", "", threads_lost),
    )
    return Health.read([counted, *others], role)


@pytest.mark.parametrize(
    ("state", "liveness_problems", "readiness_problems"),
    [
        (health("worker"), [], ["starting"]),
        (health("worker", "worker_started", silent_seconds=1), [], ["starting"]),
        (health("serve", *WORKING), [], ["starting"]),
        (health("worker", *WORKING, silent_seconds=1), [], []),
        (health("worker", *WORKING, silent_seconds=STALL_SECONDS + 1), ["the main loop has stalled"], []),
        (health("worker", *WORKING, "worker_stopping", silent_seconds=STALL_SECONDS + 1), [], ["stopping"]),
        (health("serve", "serve_started", silent_seconds=1, threads_lost=1), ["a thread has died"], []),
    ],
)
def test_only_what_a_restart_would_fix_fails_liveness(state, liveness_problems, readiness_problems):
    assert (state.liveness_problems, state.readiness_problems) == (
        liveness_problems,
        liveness_problems + readiness_problems,
    )


def test_a_stage_leaves_out_the_stages_within_it(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", iter([0, 1, 3, 7, 15, 31]).__next__)
    with stopwatch() as spent, timed(Stage.DECODE), timed(Stage.VIEWS):
        pass
    with timed(Stage.FIND):  # With no stopwatch, the clock is not even read.
        pass
    assert spent == {Stage.OTHER: 1 + 16, Stage.DECODE: 2 + 8, Stage.VIEWS: 4}


def test_a_batch_is_filled_by_frames_and_a_lost_one_has_no_outcomes():
    loop = ImageFindings(Outcome.ANALYSED, frames_analysed=7)
    results = [loop, ImageFindings.refused(RefusalError(Reason.CORRUPT, "a detail"))]
    facts = batch_facts(results, 2, 16, {Stage.FIND: 1})
    assert (facts["fill"], facts["frames"], facts["outcomes"]) == (0.5, 7, {"analysed": 1, "corrupt": 1})
    assert batch_facts([loop], 1, 4, {})["fill"] == 1
    assert batch_facts(results, 0, 16, {})["outcomes"] == {}
