"""The query by which KEDA sizes a pool, taken from the rendered chart and run on PostgreSQL."""

import re
import uuid

import psycopg
import pytest
from sqlalchemy import update

from tests.support.deployment import ROOT, render
from tests.support.site import MANIFEST, scan
from worker.common.worker_info import Model, Worker
from worker.store import worker_registry
from worker.store.columns import Now
from worker.store.tables import studies, workers

pytestmark = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)

MOST = 6


@pytest.fixture(scope="module")
def queries():
    sizes = f'{{"maxReplicas": 2, "imagesPerReplica": {MOST // 2}}}'
    manifests = render(
        "gpu-s3", f"workers.gpu.autoscaling={sizes}", f'workers.gpu-b={{"autoscaling": {sizes}}}'
    )
    scaled = [manifests["ScaledObject", f"thyrad-worker-{pool}"]["spec"] for pool in ("gpu", "gpu-b")]
    return [each["triggers"][0]["metadata"]["query"] for each in scaled]


@pytest.fixture
def backlogs(site, database_url, queries):
    """Of the pools `gpu` and `gpu-b`, as the role that the manual gives KEDA."""
    site.execute(workers.delete())
    with psycopg.connect(database_url, autocommit=True) as connection:
        role = f"keda_{uuid.uuid4().hex}"
        grants = re.search(
            r"```sql\n(.*?)```", (ROOT / "docs/reference/deployment.md").read_text(), re.DOTALL
        )[1]
        connection.execute(f"{grants.replace('thyrad_keda', role)} SET ROLE {role}")
        yield lambda: [connection.execute(query).fetchone()[0] for query in queries]


def pod(site, pool, bundle):
    worker = Worker(Model(bundle, MANIFEST, "cpu"), 1, f"thyrad-worker-{pool}-7d9f8b6c5d-x2k4p:7:ab12")
    with site.database.writing() as connection:
        worker_registry.heartbeat(connection, worker)
    return worker


def test_a_pool_is_wanted_from_a_studys_first_image_until_its_result(site, backlogs):
    assert backlogs() == [0, 0]
    site.send(scan("a", 1), scan("a", 2))
    assert backlogs() == [2, 2]
    lease = site.claim()
    assert backlogs() == [2, 2], "in hand"
    site.finish(lease)
    site.execute(update(studies).values(due_at=Now(60)))
    assert backlogs() == [1, 1], "in its quiet period"
    site.execute(update(studies).values(due_at=Now()))
    assert backlogs() == [1, 1], "waiting only to be folded"
    site.drain()
    assert backlogs() == [0, 0]


def test_pinned_work_counts_for_the_pool_that_serves_its_bundle_or_for_all_if_none_does(site, backlogs):
    old = pod(site, "gpu-b", "old")
    site.send(scan("a", 1))
    site.drain(worker=old)
    site.send(scan("a", 2), scan("a", 3), scan("b", 1))
    assert backlogs() == [1, 3]
    twin = pod(site, "gpu", "old")
    assert backlogs() == [3, 3]
    site.execute(workers.delete().where(workers.c.id == twin.id))
    site.execute(update(workers).values(seen_at=Now(-2 * site.settings.lease_seconds - 1)))
    assert backlogs() == [3, 3]


def test_counting_stops_at_what_the_largest_pool_needs(site, backlogs):
    site.send(*(scan("a", number) for number in range(1, MOST + 3)))
    assert backlogs() == [MOST, MOST]
