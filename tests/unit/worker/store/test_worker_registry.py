import pytest
from sqlalchemy import update

from tests.support.sqlite_site import write
from worker.store.columns import Now
from worker.store.tables import bundles, workers
from worker.store.worker_registry import deregister, heartbeat, unserved_bundles

LEASE_SECONDS = 100


def silence(site, seconds):
    site.execute(update(workers).values(seen_at=Now(-seconds)))


@pytest.mark.parametrize(("seconds", "unserved"), [(190, []), (210, ["first"])])
def test_a_worker_is_alive_for_two_leases(site, seconds, unserved):
    silence(site, seconds)
    assert write(site, unserved_bundles, LEASE_SECONDS) == unserved


def test_a_heartbeat_revives_a_worker(site):
    silence(site, 1000)
    write(site, heartbeat, site.worker)
    assert (write(site, unserved_bundles, LEASE_SECONDS), site.count(workers)) == ([], 1)


def test_a_bundle_is_served_until_its_last_worker_leaves(site):
    second = site.new_worker()
    write(site, deregister, site.worker)
    assert write(site, unserved_bundles, LEASE_SECONDS) == []
    write(site, deregister, second)
    assert (write(site, unserved_bundles, LEASE_SECONDS), site.count(bundles)) == (["first"], 1)


@pytest.mark.parametrize(("hours", "remaining"), [(23, 2), (25, 1)])
def test_a_new_worker_deletes_those_silent_for_a_day(site, hours, remaining):
    silence(site, hours * 3600)
    site.new_worker()
    assert site.count(workers) == remaining
