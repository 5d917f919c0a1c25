"""What `serve` reads from SQL for Prometheus."""

from types import SimpleNamespace

import pytest
from prometheus_client import generate_latest
from sqlalchemy import event, update

from tests.support.deployment import Scrape
from tests.support.site import CLEAR, MILD, cut_short, scan
from worker.server.monitoring.site_metrics import site_metrics
from worker.settings.delivery import Channel, DeliveryMode
from worker.store.columns import Now
from worker.store.destination import record_destination
from worker.store.states import DeliveryState, Priority
from worker.store.tables import deliveries, jobs, studies, workers

pytestmark = pytest.mark.usefixtures("database_url")  # On both databases.


def scrape(site):
    with site.database.reading() as connection:
        families = site_metrics(connection, site.settings.lease_seconds)
    return Scrape(generate_latest(SimpleNamespace(collect=lambda: families)).decode())


def test_the_backlog_and_its_age_follow_a_study_to_its_result(site):
    site.send(scan("a", 1), scan("a", 2))
    site.execute(update(jobs).values(queued_at=Now(-1000)))
    site.send(scan("b"), priority=Priority.URGENT)
    lease, now = site.claim(), scrape(site)
    assert [now.total("thyrad_backlog_images", priority=each) for each in Priority] == [1, 2, 0]
    ages = [now.total("thyrad_oldest_job_age_seconds", priority=each) for each in Priority]
    assert ages == pytest.approx([0, 1000, 0], abs=200)
    assert (now.total("thyrad_leased_images"), now.total("thyrad_backlog_studies")) == (3, 0)

    site.finish(lease)
    site.execute(update(studies).values(due_at=Now(-500)))
    site.execute(update(studies).where(studies.c.priority == Priority.URGENT.rank).values(due_at=Now(500)))
    now = scrape(site)
    assert [now.total("thyrad_backlog_studies", priority=each) for each in Priority] == [0, 1, 0]
    assert now.total("thyrad_oldest_fold_age_seconds") == pytest.approx(500, abs=200)
    assert now.total("thyrad_backlog_images") == now.total("thyrad_oldest_job_age_seconds") == 0

    site.new_worker("second", processes=3)
    site.execute(update(workers).where(workers.c.id == site.worker.id).values(seen_at=Now(-1000)))
    now = scrape(site)
    assert now.total("thyrad_workers") == 1
    assert [(each.labels, each.value) for each in now.select("thyrad_worker_processes")] == [
        ({"bundle": "second"}, 3)
    ]


def test_rule_9_what_needs_an_operator_is_counted_and_names_nobody(site):
    with site.database.writing() as connection:
        record_destination(connection, Channel.PACS, "dicom://PACS@pacs:104", DeliveryMode.ALL)
    site.send(scan("sent", shade=MILD), scan("refused", shade=MILD))
    site.drain()
    site.execute(update(deliveries).values(created_at=Now(-2000)))
    site.execute(update(deliveries).where(deliveries.c.id == 1).values(state=DeliveryState.FAILED))
    assert [scrape(site).total("thyrad_outbox_deliveries", state=each) for each in ("waiting", "failed")] == [
        1,
        1,
    ]
    site.send(cut_short(site.save(scan("cut"))), scan("held", shade=CLEAR), scan("held", shade=MILD))
    site.drain()

    now = scrape(site)
    assert now.total("thyrad_outbox_oldest_age_seconds") == pytest.approx(2000, abs=200)
    assert (
        now.total("thyrad_outbox_deliveries", channel="ris")
        == 0
        < now.total("thyrad_outbox_deliveries", channel="pacs")
    )
    assert (now.total("thyrad_held_studies"), now.total("thyrad_failed_studies")) == (1, 1)
    assert now.total("thyrad_failed_images") == now.total("thyrad_failed_images", reason="truncated") == 1
    for row in site.rows("SELECT study_uid, patient_id, patient_name, accession FROM studies"):
        assert not any(value in now.text for value in row.values() if value)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_no_query_walks_what_is_finished(site):
    """A scan is allowed of the queue, the workers, and the partial indexes that finished work is not in."""
    statements = []
    event.listen(site.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2:4]))
    scrape(site)
    with site.database.reading() as connection:
        plans = [
            step.detail
            for statement, parameters in list(statements)
            if statement.startswith("SELECT")
            for step in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
        ]
    small = {"jobs", "workers", "CONSTANT", "studies_due", "studies_by_status", "findings_failed"}
    small |= {"deliveries_waiting", "deliveries_failed", "prior_requests_open"}
    scans = [step for step in plans if step.startswith("SCAN")]
    assert scans and [step for step in scans if not small & set(step.split())] == []
