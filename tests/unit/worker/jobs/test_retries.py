import pytest

from pipeline.core.outcomes import Reason
from tests.support.site import scan
from worker.jobs import leases, retries


@pytest.mark.parametrize(("crashed", "next_batch"), [(False, [0, 0]), (True, [1])])
def test_only_a_crash_counts_and_makes_images_run_alone(site, crashed, next_batch):
    site.send(scan("a"), scan("b"))
    lease = site.claim()
    with site.database.writing() as connection:
        retries.requeue(connection, lease, crashed=crashed)
    assert [job.crashes for job in site.claim().jobs] == next_batch


def test_an_image_fails_after_three_crashes_and_not_before(site):
    site.send(scan())
    for _ in range(3):
        lease = site.claim()
        assert retries.failure_if_exhausted(lease.jobs[0]) is None
        with site.database.writing() as connection:
            retries.requeue(connection, lease, crashed=True)
    assert retries.failure_if_exhausted(site.claim().jobs[0]).reason is Reason.CRASHED


def test_a_process_that_holds_another_batch_takes_no_crashed_image(site):
    site.send(scan())
    lease = site.claim()
    with site.database.writing() as connection:
        retries.requeue(connection, lease, crashed=True)
        assert leases.claim(connection, site.worker, 1, site.settings, take_crashed=False) is None
    assert site.claim().crashed_before


def test_another_workers_lease_is_reclaimed_only_once_expired_and_when_asked(site):
    site.send(scan())
    site.claim(site.new_worker())

    def reclaim(expired):
        with site.database.writing() as connection:
            return retries.reclaim(connection, site.worker, [], expired=expired)

    assert reclaim(expired=True) == 0
    site.run_out_leases()
    assert (reclaim(expired=False), reclaim(expired=True)) == (0, 1)
