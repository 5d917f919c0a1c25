"""Real worker processes on real servers, with faults that strike work in flight."""

import signal
import time

import psutil
import pytest

from pipeline.phantoms.dicom import Exam
from tests.support.commands import json_lines
from tests.support.faulty_thyrad import DEVICE_LOST, GATED, HANG, SEGFAULT
from tests.support.servers import outage, wait_until
from tests.support.site import SUSPICIOUS, outcomes, scan
from worker.jobs.broker import SHARED_QUEUE, Broker
from worker.jobs.retries import MAX_CRASHES
from worker.settings import Settings
from worker.store.tables import findings, jobs, revisions, studies

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def thyrad(thyrad, site, database_url):
    thyrad.module = "tests.support.faulty_thyrad"
    thyrad.settings |= {"database_url": database_url, "processes": 1, "lease_seconds": 2}
    return thyrad


@pytest.fixture
def celery(thyrad, broker):
    return lambda **settings: thyrad.start("worker", broker_url=broker.url, **settings)


def send_gated(site):
    site.send(scan(Exam("a", description=GATED), 1, SUSPICIOUS), scan("b"))


def wait_at_gate(site, worker):
    worker.wait_until(lambda: list(site.settings.home.glob("at-gate-*")), "a batch in flight")


def open_gate(site):
    (site.settings.home / "gate-open").touch()


def wait_for_results(site):
    wait_until(lambda: not site.count(studies, studies.c.due_at.is_not(None)), what="the results")


@on_postgresql
def test_a_killed_workers_batch_is_finished_by_another_within_30_seconds_by_default(site, thyrad, celery):
    del thyrad.settings["lease_seconds"]
    send_gated(site)
    doomed = celery()
    wait_at_gate(site, doomed)
    survivor = celery()
    survivor.wait_for("process_ready")
    doomed.signal_all(signal.SIGKILL)
    killed_at = time.monotonic()
    open_gate(site)
    wait_for_results(site)
    assert time.monotonic() - killed_at < 30
    assert (site.result("a")["status"], site.result("b")["status"]) == ("graded", "no_nodule")
    assert [batch["images"] for batch in survivor.events("batch_finished")] == [1, 1]


@on_postgresql
def test_a_frozen_worker_that_wakes_after_its_lease_doubles_nothing(site, celery):
    send_gated(site)
    frozen = celery()
    wait_at_gate(site, frozen)
    frozen.signal_all(signal.SIGSTOP)
    open_gate(site)
    other = celery()
    wait_for_results(site)
    (successor,) = other.events("worker_started")
    assert other.stop() == 0
    frozen.signal_all(signal.SIGCONT)
    site.send(scan("c"))
    wait_for_results(site)
    assert site.count(findings, findings.c.worker_id == successor["worker"]) == 2
    assert site.count(findings) == site.count(revisions) == 3


@on_postgresql
def test_work_survives_redis_and_postgresql_restarting(site, celery, broker, postgresql):
    send_gated(site)
    worker = celery(lease_seconds=4)
    wait_at_gate(site, worker)
    with outage(postgresql):
        worker.wait_for("database_away")
        open_gate(site)
    site.database.engine.dispose()
    wait_for_results(site)
    assert [batch["images"] for batch in worker.events("batch_finished")] == [2]

    (site.settings.home / "gate-open").unlink()
    site.send(scan(Exam("c", description=GATED)))
    wait_until(lambda: site.count(jobs, jobs.c.lease_token.is_not(None)))
    with outage(broker):
        site.send(scan("d"))
    open_gate(site)
    wait_for_results(site)
    broker.client.flushall()
    site.send(scan("e"))
    wait_for_results(site)
    assert site.count(findings) == site.count(revisions) == 5
    assert not worker.events("leases_reclaimed")
    assert worker.stop() == 0


@on_sqlite
def test_a_worker_starts_works_and_recovers_without_redis_and_takes_wake_ups_once_it_is_back(
    site, celery, broker
):
    """Celery alone would stop the sweep, and wait up to 30 s between attempts to reconnect."""
    site.configure(lease_seconds=1)
    site.send(scan("abandoned"))
    site.claim()
    with outage(broker):
        worker = celery()
        worker.wait_for("leases_reclaimed")
        wait_for_results(site)
        site.send(scan(Exam("crashes", description=DEVICE_LOST)))
        wait_for_results(site)
    worker.wait_for("broker_back")
    site.send(scan("woken"))
    wait_for_results(site)
    with outage(broker):
        worker.wait_until(lambda: len(worker.events("broker_away")) == 2, "the second outage")
        site.send(scan(Exam("in hand", description=GATED)))
        wait_at_gate(site, worker)
        worker.signal_all(signal.SIGTERM)
        worker.wait_for("worker_stopping")
        open_gate(site)
        assert worker.process.wait(60) == 0
    assert [report.status for report in site.reports()] == ["no_nodule"] * 4


@on_sqlite
def test_a_second_process_starts_for_work_that_waits_behind_a_busy_one(site, thyrad):
    site.send(scan(Exam("slow", description=GATED)))
    worker = thyrad.start("worker", processes=2)
    wait_at_gate(site, worker)
    site.send(scan("next"))
    wait_until(lambda: site.result("next")["status"] == "no_nodule", what="the second study")
    assert site.result("slow")["status"] == "pending"


@on_sqlite
@pytest.mark.parametrize(("command", "with_broker"), [("worker", True), ("worker", False), ("serve", False)])
def test_a_start_that_hangs_ends_at_sigterm_or_at_its_deadline(site, thyrad, broker, command, with_broker):
    thyrad.settings |= {"dicom_port": 0, "http_port": 0, "broker_url": broker.url if with_broker else ""}
    site.settings.home.mkdir()
    (hung := site.settings.home / "start-hangs").touch()
    running = thyrad.start(command)
    running.wait_until(hung.read_text, "the start to hang")
    assert running.stop() == 0
    assert not psutil.pid_exists(int(hung.read_text()))
    if command == "worker":
        assert (
            "THYRAD_START_SECONDS" in thyrad.run(command, expect=1, start_seconds=1).stderr.splitlines()[-1]
        )


@on_sqlite
@pytest.mark.parametrize("with_broker", [True, False])
def test_a_gpu_error_replaces_the_process_and_fails_no_image(site, thyrad, celery, with_broker):
    site.send(scan(Exam("a", description=DEVICE_LOST), 1, SUSPICIOUS), scan("b"))
    worker = celery(lease_seconds=600) if with_broker else thyrad.start("worker", lease_seconds=600)
    wait_for_results(site)
    assert [site.result(key)["status"] for key in "ab"] == ["graded", "no_nodule"]
    assert [event["error"] for event in worker.events("batch_crashed")] == ["The device is lost."]
    assert worker.stop() == 0
    assert json_lines(worker.log.read_text())[-1]["event"] == "worker_stopped"


@on_sqlite
def test_rule_1_a_decoder_that_hangs_under_celery_costs_only_its_own_image(site, celery):
    site.send(scan("a", 1, SUSPICIOUS), scan(Exam("b", description=HANG)))
    site.execute(jobs.update().values(crashes=MAX_CRASHES - 1).where(jobs.c.image_id == 2))
    worker = celery(lease_seconds=1)
    wait_for_results(site)
    assert (site.result("a")["status"], outcomes(site.result("b"))) == ("graded", [("failed", "crashed")])
    assert worker.stop() == 0


@on_postgresql
def test_rule_1_a_decoder_that_crashes_under_celery_costs_only_its_own_image(site, celery):
    site.send(scan("a", 1, SUSPICIOUS), scan(Exam("b", description=SEGFAULT)), scan("c"))
    worker = celery(lease_seconds=600)
    wait_for_results(site)
    assert [site.result(key)["status"] for key in "abc"] == ["graded", "failed", "no_nodule"]
    assert outcomes(site.result("b")) == [("failed", "crashed")]
    assert worker.stop() == 0
    assert any("SIGSEGV" in event["message"] for event in worker.events("library_message"))


@on_sqlite
@pytest.mark.parametrize("fault", [SEGFAULT, HANG])
def test_rule_1_grade_outlives_a_decoder_that_crashes_or_hangs(site, thyrad, fault):
    paths = [site.save(each) for each in (scan("a", 1, SUSPICIOUS), scan(Exam("b", description=fault)))]
    good, bad = json_lines(thyrad.run("grade", *paths, "--json", expect=3, lease_seconds=1).stdout)
    assert (good["status"], outcomes(bad)) == ("graded", [("failed", "crashed")])


@on_sqlite
@pytest.mark.parametrize("with_broker", [True, False])
def test_sigterm_finishes_the_batch_in_hand_and_takes_no_other(site, thyrad, celery, with_broker):
    send_gated(site)
    worker = celery(batch_size=1) if with_broker else thyrad.start("worker", batch_size=1)
    wait_at_gate(site, worker)
    worker.signal_all(signal.SIGTERM)
    worker.wait_for("worker_stopping")
    open_gate(site)
    assert worker.process.wait(60) == 0
    assert (site.result("a")["status"], site.result("b")["status"]) == ("graded", "pending")
    assert site.count(jobs, jobs.c.crashes == 0, jobs.c.lease_token.is_(None)) == 1


def test_wake_ups_never_flood_the_queue(broker):
    for _ in range(3):
        Broker(Settings(broker_url=broker.url)).wake(5)
    assert broker.client.llen(SHARED_QUEUE) == 5
