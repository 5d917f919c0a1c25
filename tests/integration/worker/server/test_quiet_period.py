"""A study never closes during a transfer. With no quiet period, nothing else holds it open."""

import pytest
from sqlalchemy import func, select, update

from pipeline.phantoms.dicom import Exam
from tests.support.servers import wait_until
from tests.support.serving import Caller, data_set, listening
from tests.support.site import SUSPICIOUS, scan
from worker.intake import open_transfers
from worker.store.columns import Now
from worker.store.tables import studies, transfers

COMPLETE = f"/api/studies/{Exam('a').study_uid}/complete"


@pytest.fixture
def ports(site):
    with listening(site, quiet_seconds=0, lease_seconds=600) as ports:
        yield ports


def result(site, key="a"):
    site.drain()
    return site.result(key)["status"], site.result(key)["revision"]


def wait_for_result(site, expected, key="a"):
    """A hold outlives its transfer by a moment."""
    assert wait_until(lambda: (found := result(site, key))[0] != "pending" and found) == expected


def begin_slow_file(site, caller, dataset):
    content = data_set(dataset)
    caller.begin_store()
    caller.send(content[:-100])
    wait_until(lambda: site.count(transfers, transfers.c.receiving), what="the file to hold its study")
    return content[-100:]


def wait_for_no_holds(site):
    wait_until(lambda: not site.count(transfers), what="the holds to end")


def test_each_image_restarts_the_quiet_period_and_a_late_one_makes_a_revision(site):
    with listening(site, quiet_seconds=600) as ports:
        for number, shade, expected in ((1, 0, ("no_nodule", 1)), (2, SUSPICIOUS, ("graded", 2))):
            ports.stow(site.save(scan(number=number, shade=shade))).raise_for_status()
            wait_for_no_holds(site)
            assert result(site) == ("pending", number - 1)
            assert site.count(studies, studies.c.due_at > Now(500)) == 1
            site.execute(update(studies).values(due_at=Now()))
            wait_for_result(site, expected)


def test_an_open_association_holds_its_study(database_url, site, ports):
    with Caller(ports.dicom) as caller:
        caller.store(data_set(scan()))
        assert result(site) == ("pending", 0)
        caller.store(data_set(scan(number=2, shade=SUSPICIOUS)))
    wait_for_result(site, ("graded", 1))


def test_a_slow_file_at_another_server_holds_its_own_study_even_if_called_complete(database_url, site, ports):
    with listening(site, quiet_seconds=0, lease_seconds=600) as other, Caller(other.dicom) as caller:
        rest = begin_slow_file(site, caller, scan(number=2, shade=SUSPICIOUS))
        ports.stow(site.save(scan()), site.save(scan("b")), params={"complete": True}).raise_for_status()
        wait_for_result(site, ("no_nodule", 1), "b")
        assert result(site) == ("pending", 0)
        caller.send(rest, last=True)
        assert caller.status() == 0
    wait_for_result(site, ("graded", 1))


def test_an_association_that_is_merely_open_yields_to_complete(site, ports):
    with Caller(ports.dicom) as caller:
        caller.store(data_set(scan()))
        ports.request("POST", COMPLETE).raise_for_status()
        wait_for_result(site, ("no_nodule", 1))


def test_an_association_that_stays_all_day_lets_go(site, ports, monkeypatch):
    monkeypatch.setattr(open_transfers, "IDLE_SECONDS", 0.1)
    with Caller(ports.dicom) as caller:
        caller.store(data_set(scan()))
        wait_for_result(site, ("no_nodule", 1))


def test_a_hold_is_renewed_while_its_process_lives(site):
    def expiry():
        with site.database.reading() as connection:
            return connection.scalar(select(func.max(transfers.c.expires_at)).where(~transfers.c.receiving))

    with listening(site, lease_seconds=1) as ports, Caller(ports.dicom) as caller:
        caller.store(data_set(scan()))
        first = expiry()
        wait_until(lambda: expiry() > first)


def test_the_hold_of_a_dead_process_runs_out(site, ports):
    with Caller(ports.dicom) as caller:
        caller.store(data_set(scan()))
        site.execute(update(transfers).values(expires_at=Now(-1)))
        wait_for_result(site, ("no_nodule", 1))


def test_a_file_that_breaks_off_restarts_the_quiet_period(site):
    site.send(scan())
    with listening(site, quiet_seconds=600, lease_seconds=60) as ports, Caller(ports.dicom) as caller:
        begin_slow_file(site, caller, scan(number=2))
    assert site.count(transfers) == site.count(transfers, transfers.c.expires_at > Now(500)) == 1
    assert result(site) == ("pending", 0)


def test_a_file_that_finds_no_room_restarts_the_quiet_period(site):
    site.send(scan())
    with listening(site, quiet_seconds=600, min_free_mb=1 << 40) as ports:
        assert ports.stow(site.save(scan(number=2))).status_code == 503
    assert result(site) == ("pending", 0)
