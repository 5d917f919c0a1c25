from sqlalchemy import update

from tests.support.site import scan
from worker.jobs import leases, retries
from worker.store.columns import Now
from worker.store.states import Priority
from worker.store.tables import findings, jobs


def test_images_are_claimed_by_priority_and_then_by_arrival(site):
    site.configure(batch_size=1)
    order = [Priority.LOW, Priority.ROUTINE, Priority.URGENT, Priority.ROUTINE]
    ids = [min(site.send(scan(str(n)), priority=priority).study_ids) for n, priority in enumerate(order)]
    assert [site.claim().jobs[0].study_id for _ in order] == [ids[2], ids[1], ids[3], ids[0]]
    assert site.claim() is None


def test_a_partial_batch_waits_only_for_the_rest_of_the_flush_time(site):
    site.configure(flush_seconds=600)
    site.send(scan())
    site.execute(update(jobs).values(queued_at=Now(-400)))
    assert 100 < site.claim().seconds <= 200


def test_only_the_last_batch_says_that_it_emptied_the_queue(site):
    site.configure(batch_size=1)
    site.send(scan("a"), scan("b"))
    assert [site.claim().emptied_queue for _ in range(2)] == [False, True]


def test_a_lost_lease_can_neither_renew_nor_requeue_nor_store(site):
    site.send(scan())
    lost = site.claim()
    with site.database.writing() as connection:
        retries.requeue(connection, lost)
    current = site.claim()
    with site.database.writing() as connection:
        assert not leases.renew(connection, lost, 60)
        retries.requeue(connection, lost, crashed=True)
    assert (site.finish(lost), site.count(findings), site.count(jobs, jobs.c.crashes == 0)) == (0, 0, 1)
    assert (site.finish(current), site.finish(current), site.count(findings)) == (1, 0, 1)
