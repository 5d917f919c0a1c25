from datetime import timedelta

from sqlalchemy import update

from tests.support.site import scan
from worker.jobs.clock import Clock
from worker.jobs.sweep import Sweep
from worker.store.columns import Now
from worker.store.tables import images, jobs, studies, workers


def test_the_sweep_requeues_only_the_jobs_of_dead_processes(site):
    site.send(scan())
    site.claim(process=7)
    assert (site.sweep(living=[7]), site.sweep(living=[8])) == (0, 1)
    assert site.count(jobs, jobs.c.crashes == 1) == 1


def test_the_sweep_asks_for_a_process_to_finalise_a_due_study(site):
    site.send(scan())
    site.finish(site.claim())
    assert site.sweep() == 1


def test_leases_get_time_to_be_renewed_after_the_clock_jumps_forward(site):
    site.send(scan())
    site.claim()
    sweep = Sweep(site.settings, site.database, site.worker)
    sweep.run([1])
    sweep._clock._last -= timedelta(hours=1)
    site.run_out_leases()
    assert (sweep.run([1]), site.sweep()) == (0, 1)


def test_a_worker_that_stops_leaves_no_lease_and_no_registration(site):
    site.send(scan())
    site.claim()
    Sweep(site.settings, site.database, site.worker).deregister()
    assert (site.count(jobs, jobs.c.lease_token.is_(None)), site.count(workers)) == (1, 0)


def test_deadlines_are_brought_forward_only_if_the_clock_was_set_back(site):
    site.send(scan())
    site.claim()
    site.execute(update(studies).values(due_at=Now(7200)))
    site.execute(update(jobs).values(lease_expires_at=Now(7200)))

    def distant_deadlines():
        Clock(site.settings).check(site.database)
        distant_leases = site.count(jobs, jobs.c.lease_expires_at > Now(3600))
        return site.count(studies, studies.c.due_at > Now(3600)), distant_leases

    assert distant_deadlines() == (1, 1)
    site.execute(update(images).values(received_at=Now(7200)))
    assert distant_deadlines() == (0, 0)
    assert site.count(jobs, jobs.c.lease_expires_at > Now()) == 1
