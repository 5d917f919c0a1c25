import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event, text, update

from pipeline.core.errors import BackendError
from tests.support.servers import outage, wait_until
from tests.support.site import FINDINGS, SUSPICIOUS, Site, analyse_by_first_pixel, outcomes, scan
from worker.jobs import leases, retries
from worker.jobs.leases import Lease, RetryAfter
from worker.jobs.sweep import Sweep
from worker.store.columns import Now
from worker.store.states import Priority
from worker.store.tables import findings, jobs, metadata, revisions, workers


def test_a_batch_mixes_studies_and_urgent_work_goes_first(site):
    site.configure(batch_size=3)
    site.send(scan("low"), priority=Priority.LOW)
    first, second = site.send(scan("a"), scan("b"), scan("a", 2)).study_ids
    (urgent,) = site.send(scan("urgent"), priority=Priority.URGENT).study_ids
    assert [job.study_id for job in site.claim().jobs] == [urgent, first, second]


def test_a_resend_can_make_waiting_work_urgent(site):
    site.configure(batch_size=1)
    site.send(scan("a"), scan("b"))
    (hurried,) = site.send(scan("b"), priority=Priority.URGENT).study_ids
    assert site.claim().jobs[0].study_id == hurried


def test_a_batch_leaves_when_full_or_at_its_deadline(site):
    site.configure(batch_size=2, flush_seconds=60)
    site.send(scan("a"))
    assert isinstance(site.claim(), RetryAfter)
    site.send(scan("b"), scan("c"))
    assert len(site.claim().jobs) == 2
    assert isinstance(site.claim(), RetryAfter)
    site.execute(update(jobs).values(queued_at=Now(-61)))
    assert len(site.claim().jobs) == 1
    assert site.claim() is None


def test_concurrent_workers_analyse_each_image_once(site):
    site.configure(batch_size=3)
    site.send(*(scan(str(study), number) for number in range(1, 5) for study in range(8)))
    seen = []

    def analyse(paths, _advanced):
        seen.extend(paths)
        return [FINDINGS[SUSPICIOUS]] * len(paths)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: site.drain(analyse), range(4)))
    assert len(seen) == len(set(seen)) == site.count(findings) == 32
    assert site.count(revisions) == 8


def test_a_frozen_worker_that_wakes_after_its_lease_writes_nothing(site):
    site.send(scan())
    frozen = site.claim()
    site.sweep()
    assert site.claim() is None
    site.run_out_leases()
    site.sweep()
    successor = site.claim()
    assert site.finish(frozen, FINDINGS[SUSPICIOUS]) == 0
    with site.database.writing() as connection:
        assert not leases.renew(connection, frozen, 20)
        retries.requeue(connection, frozen)
    assert site.finish(successor) == 1
    site.drain()
    assert site.result()["status"] == "no_nodule"


def test_a_lease_is_renewed_only_while_work_advances(site):
    site.configure(lease_seconds=1)
    site.send(scan())
    running = []

    def analyse(paths, advanced):
        time.sleep(1.1)
        running.append(site.count(jobs, jobs.c.lease_expires_at > Now()))
        advanced()
        running.append(site.count(jobs, jobs.c.lease_expires_at > Now()))
        return analyse_by_first_pixel(paths, advanced)

    site.drain(analyse)
    assert running == [0, 1]


def test_the_lease_of_a_dead_process_is_taken_back_at_once(site):
    site.configure(batch_size=1)
    site.send(scan("a"), scan("b"), scan("c"))
    dead = site.claim(process=7)
    site.claim(process=8)
    site.claim(site.new_worker(), process=7)
    site.sweep(living=[8])
    assert site.claim().jobs[0].image_id == dead.jobs[0].image_id
    assert site.claim() is None


def test_rule_1_after_a_crash_images_retry_singly_and_the_culprit_fails_visibly(site):
    site.send(scan("a", 1), scan("a", 2, SUSPICIOUS), scan("b"))
    batches = []

    def analyse(paths, advanced):
        batches.append(len(paths))
        results = analyse_by_first_pixel(paths, advanced)
        if any(result.detections for result in results):
            raise MemoryError
        return results

    site.drain(analyse)
    assert batches == [3, 1, 1, 1, 1]
    assert outcomes(site.result("a")) == [("analysed", None), ("failed", "crashed")]
    assert (site.result("a")["status"], site.result("b")["status"]) == ("failed", "no_nodule")


def test_a_backend_error_returns_the_batch_and_ends_the_process(site):
    site.send(scan())

    def analyse(_paths, _advanced):
        raise BackendError("the device is lost")

    with pytest.raises(BackendError):
        site.drain(analyse)
    assert isinstance(site.claim(), Lease)


def test_a_spool_that_is_not_mounted_costs_no_attempt(site):
    site.send(scan())
    site.configure(home=site.folder / "elsewhere")
    site.drain()
    assert site.count(jobs, jobs.c.crashes == 0, jobs.c.lease_token.is_(None)) == 1


def test_a_database_outage_longer_than_the_lease_costs_no_attempt(tmp_path, postgresql):
    site = Site(tmp_path, postgresql.new_database())
    site.send(scan("a"), scan("b"))
    rival = Sweep(site.settings, site.database, site.new_worker())
    claimed, swept, calls = threading.Event(), threading.Event(), []

    def analyse(paths, advanced):
        calls.append(len(paths))
        claimed.set()
        swept.wait(60)
        return analyse_by_first_pixel(paths, advanced)

    with site.database, ThreadPoolExecutor(1) as pool:
        work = pool.submit(site.drain, analyse)
        claimed.wait(60)
        site.run_out_leases()
        with outage(postgresql):
            assert rival.run([]) == 0
        rival.run([])
        assert site.count(jobs, jobs.c.crashes == 0) == 2
        with outage(postgresql):
            swept.set()
            time.sleep(0.5)
        work.result()
        wait_until(lambda: site.count(revisions) == 2)
    assert calls == [2]


def test_the_sweep_asks_for_as_many_processes_as_there_is_work_for(site):
    site.configure(batch_size=2)
    assert site.sweep() == 0
    site.send(*(scan("a", number) for number in range(1, 4)))
    assert site.sweep() == 2
    site.send(*(scan("b", number) for number in range(1, 20)))
    assert site.sweep() == site.worker.processes


def test_a_study_is_served_by_the_bundle_that_pinned_it(site):
    site.configure(batch_size=1)
    other = site.new_worker("second")
    site.send(scan("a", 1), scan("a", 2), scan("a", 3))
    ours, theirs = site.claim(), site.claim(other)
    assert site.finish(ours) == 1
    assert site.finish(theirs, worker=other) == 0
    assert site.sweep(other) == 0
    assert site.claim(other) is None
    site.drain()
    assert site.rows("SELECT DISTINCT bundle_id FROM findings") == [{"bundle_id": "first"}]
    assert site.result()["complete"]


def test_a_late_image_reanalyses_a_study_whose_bundle_is_gone(site):
    site.send(scan("a", 1, SUSPICIOUS), scan("untouched"))
    site.drain()
    site.execute(update(workers).values(seen_at=Now(-3600)))
    successor = site.new_worker("second")
    site.send(scan("a", 2))
    site.sweep(successor)
    site.drain(worker=successor)
    result = site.result()
    assert (result["revision"], result["bundle"]["id"], result["nodules"][0]["id"]) == (2, "second", 1)
    assert site.count(findings, findings.c.bundle_id == "second") == 2
    assert site.result("untouched")["bundle"]["id"] == "first"


def fill_backlog(site, first, last):
    """One waiting study of one image for each number, copied from the study that is there."""
    numbers = f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last})"
    changes = {"id": "i", "image_id": "i", "study_id": "i", "study_uid": "CAST(i AS TEXT)"}
    for table, key in (("studies", "id"), ("images", "id"), ("jobs", "image_id")):
        (model,) = site.rows(f"SELECT * FROM {table} ORDER BY {key} DESC LIMIT 1")
        columns = [column.name for column in metadata.tables[table].columns if column.computed is None]
        values = ", ".join(changes.get(column, column) for column in columns)
        copy = f"{numbers} SELECT {values} FROM n, {table} WHERE {key} = {model[key]}"
        site.execute(text(f"INSERT INTO {table} ({', '.join(columns)}) {copy}"))


def effort_of_a_round(site):
    """Backlog rows read on PostgreSQL, and virtual machine steps on SQLite, for a sweep and two batches."""
    effort = []
    reads = (
        "SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid)) "
        "FROM pg_class WHERE relname ~ '^(jobs|studies|images)'"
    )

    def begin(connection):
        driver = connection.connection.driver_connection
        if site.database.file:
            driver.set_progress_handler(lambda: effort.append(10), 10)
        else:
            driver.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")  # Or `reading` could not.
            effort.append(-driver.execute(reads).fetchone()[0])

    def commit(connection):
        if not site.database.file:
            effort.append(connection.connection.driver_connection.execute(reads).fetchone()[0])

    site.database.engine.dispose()
    event.listen(site.database.engine, "begin", begin)
    event.listen(site.database.engine, "commit", commit)
    site.sweep()
    site.step()
    site.step()
    event.remove(site.database.engine, "begin", begin)
    event.remove(site.database.engine, "commit", commit)
    site.database.engine.dispose()
    return sum(effort)


@pytest.mark.parametrize("statistics", ["stale", "fresh"])
def test_the_cost_of_a_batch_does_not_grow_with_the_backlog(site, statistics):
    site.send(scan(shade=SUSPICIOUS))
    efforts = []
    for first, last in ((100, 2_000), (2_001, 20_000)):
        fill_backlog(site, first, last)
        if statistics == "fresh":
            site.execute(text("ANALYZE"))
        efforts.append(effort_of_a_round(site))
    assert 0 < efforts[1] < 2 * efforts[0]
