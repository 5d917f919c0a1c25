"""A missing spool, a full disk, a changed schema and a changed clock: work pauses, and no image pays."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import pytest
from sqlalchemy import bindparam, select, text, update
from structlog.testing import capture_logs

from tests.support.commands import ROOT
from tests.support.disks import UNSHARE, needs_disks, postgresql_on_disk
from tests.support.servers import wait_until
from tests.support.serving import listening, start_serving
from tests.support.site import SUSPICIOUS, Site, analyse_by_first_pixel, outcomes, scan
from worker.jobs.sweep import Sweep
from worker.server.monitoring.dependencies import Dependencies
from worker.store.columns import Instant, Now
from worker.store.schema import open_database
from worker.store.spool import MissingSpoolError
from worker.store.tables import findings, images, jobs, metadata, studies, transfers
from worker.store.tables.upkeep import site_spool

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("worker.jobs.batch_runner.PAUSE_SECONDS", 0)


def untried(site):
    return site.count(jobs, jobs.c.crashes == 0, jobs.c.lease_token.is_(None))


@contextmanager
def unmounted(site, *, leaving=""):
    """`leaving` names folders that are in the mount point."""
    spool = site.settings.spool
    volume = spool.rename(site.folder / "volume")
    (spool / leaving).mkdir(parents=True)
    try:
        yield
    finally:
        shutil.rmtree(spool)
        volume.rename(spool)


def cause_of(site, dependency):
    dependencies = Dependencies(site.settings, site.database)
    dependencies.check(dependency)
    assert dependencies.up[dependency] == (dependency not in dependencies.causes)
    return dependencies.causes.get(dependency, "")


@on_sqlite
@pytest.mark.parametrize("leaving", ["", "sha256"])
@pytest.mark.parametrize("has_id", [True, False])
def test_rule_1_before_its_spool_is_mounted_a_site_takes_and_fails_nothing(site, leaving, has_id):
    site.send(scan("queued", shade=SUSPICIOUS))
    if not has_id:  # As an earlier release left it.
        site.execute(site_spool.delete())
    late, mount = site.save(scan("late")), unmounted(site, leaving=leaving)
    mount.__enter__()
    with listening(site) as ports:
        assert ports.stow(late).status_code == 503
        with pytest.raises(MissingSpoolError, match="Mount it"):
            site.send(late)
        site.drain()
        assert (untried(site), site.count(images)) == (1, 1)
        assert "Mount it" in cause_of(site, "spool")
        assert [path.name for path in site.settings.spool.rglob("*")] == [leaving] * bool(leaving)
        mount.__exit__(None, None, None)
        assert ports.stow(late).status_code == 200
        wait_until(lambda: site.count(site_spool), what="the spool's id")
    site.drain()
    assert site.result("queued")["status"] == "graded" and not cause_of(site, "spool")


@on_sqlite
def test_a_spool_is_known_before_its_first_image_and_another_sites_is_refused(site, tmp_path):
    with listening(site):
        pass
    other = Site(tmp_path / "other", None)
    with other.database:
        other.send(scan("theirs"))
    site.configure(home=other.settings.home)
    with pytest.raises(MissingSpoolError, match="not this database's"):
        site.send(scan())


@on_sqlite
@pytest.mark.parametrize("back_at_once", [False, True])
def test_rule_1_a_spool_that_is_unmounted_under_a_batch_fails_no_image(site, back_at_once):
    site.send(scan(shade=SUSPICIOUS), scan(number=2))
    mount, calls = unmounted(site), []

    def analyse(paths, advanced):
        calls.append(paths)
        if len(calls) == 1:
            mount.__enter__()
        results = analyse_by_first_pixel(paths, advanced)
        if len(calls) == 1 and back_at_once:
            mount.__exit__(None, None, None)
        return results

    site.drain(analyse)
    if not back_at_once:
        assert (untried(site), site.count(findings)) == (2, 0)
        mount.__exit__(None, None, None)
        site.drain()
    assert outcomes(site.result()) == [("analysed", None)] * 2


@on_sqlite
def test_a_copy_of_the_files_alone_is_recognised_and_a_lost_spool_is_replaced_on_request(
    site, thyrad, database_url
):
    site.send(scan("a"))
    (mark,) = site.settings.spool.glob("sha256/id-*")
    mark.rmdir()  # As `rclone copy` leaves it out.
    site.send(scan("b"))
    assert mark.exists()
    with unmounted(site):
        thyrad.run("db", "adopt-spool", database_url=database_url)
        site.drain()
        assert outcomes(site.result("a")) == [("failed", "unreadable")]
        site.send(scan("a"))
        site.drain()
        assert site.result("a")["complete"]


@needs_disks
def test_rule_1_a_full_database_disk_is_a_pause_that_costs_no_attempt_and_names_its_cause(thyrad, tmp_path):
    with postgresql_on_disk() as server, ThreadPoolExecutor(1) as pool, capture_logs() as log:
        site = Site(tmp_path, url := server.new_database())
        site.configure(lease_seconds=1)
        site.send(scan(shade=SUSPICIOUS), scan(number=2))
        rival = Sweep(site.settings, site.database, site.new_worker())
        with ExitStack() as faults:

            def analyse(paths, advanced):
                faults.enter_context(server.disk.full())
                return analyse_by_first_pixel(paths, advanced)

            work = pool.submit(site.drain, analyse)
            wait_until(lambda: [line for line in log if "disk is full" in line.get("cause", "")])
            for _ in range(15):
                site.run_out_leases()  # As if not even a renewal had found room.
                rival.run([])
                time.sleep(0.1)
            assert (site.count(jobs, jobs.c.crashes == 0), site.count(findings)) == (2, 0)
            assert "disk is full" in cause_of(site, "database")
            checks = thyrad.json("doctor", expect=1, database_url=url, bundle=tmp_path / "not needed")
            assert "disk is full" in {check["check"]: check for check in checks}["database"]["detail"]
        work.result()
        assert outcomes(site.result()) == [("analysed", None)] * 2 and not cause_of(site, "database")
        site.database.engine.dispose()


@needs_disks
def test_a_full_disk_under_sqlite_is_named_too(tmp_path):
    """Inside the mount's namespace, since SQLite would resolve a link to it."""
    script = """
        mount -t tmpfs -o size=4m none "$THYRAD_HOME"
        "$0" -m worker db upgrade
        cat /dev/zero >"$THYRAD_HOME/filler" 2>/dev/null
        "$0" -m worker status
    """
    environment = {"THYRAD_HOME": tmp_path, "PATH": os.environ["PATH"]}
    command = [*UNSHARE, "sh", "-c", script, sys.executable]
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert "its disk is full. Make room" in done.stderr


@on_postgresql
def test_findings_that_alone_are_refused_keep_their_lease_and_the_command_is_not_ready(
    site, thyrad, database_url
):
    """As when one tablespace is full, which no probe of the database's own disk can see."""
    refusal = "BEGIN RAISE disk_full; END"
    site.execute(text(f"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS '{refusal}'"))
    site.execute(text("CREATE TRIGGER refuse BEFORE INSERT ON findings EXECUTE FUNCTION refuse()"))
    site.send(scan(shade=SUSPICIOUS))
    thyrad.module = "tests.support.faulty_thyrad"
    serve, ports = start_serving(thyrad, database_url=database_url, lease_seconds=2, metrics_port=0)
    ports.url = f"http://127.0.0.1:{serve.events('watching_started')[0]['port']}"
    serve.wait_until(lambda: len(serve.events("work_paused")) > 4, "two leases to pass")
    serve.wait_until(lambda: "work is paused" in ports.request("GET", "/readyz").text, "the cause")
    site.execute(text("DROP TRIGGER refuse ON findings"))
    serve.wait_until(lambda: site.result()["status"] == "graded", "the result")
    assert not serve.events("leases_reclaimed")


def test_a_running_process_writes_nothing_to_a_newer_schema(site):
    site.send(scan())
    admin, site.database = site.database, open_database(site.settings)
    with site.database, listening(site) as ports:
        with admin.writing() as connection:
            connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        assert ports.stow(site.save(scan("b"))).status_code == 503
        site.drain()
        assert (site.sweep(), untried(site), site.count(images)) == (0, 1, 1)
        assert "schema 9999" in cause_of(site, "database")


def set_clock_back(site, hours):
    """To the rows, it is the same as if every time in them were that much later."""
    with site.database.writing() as connection:
        for table in metadata.sorted_tables:
            for column in (each for each in table.c if isinstance(each.type, Instant)):
                for old in sorted(
                    connection.scalars(select(column).where(column.is_not(None))), reverse=True
                ):
                    later = bindparam("later", old + timedelta(hours=hours), Instant)
                    # SQLite compares these as text, to the microsecond.
                    connection.execute(update(table).where(column == old).values({column: later}))


def test_a_clock_that_is_set_back_an_hour_stalls_nothing_and_is_logged(site):
    site.configure(quiet_seconds=0, lease_seconds=1, batch_size=1)
    site.send(scan("abandoned"), scan("waiting"))
    site.claim(site.new_worker())
    hold = {"study_uid": scan("waiting").StudyInstanceUID, "token": "of a dead serve", "receiving": False}
    site.execute(transfers.insert().values(expires_at=Now(1), **hold))
    set_clock_back(site, 1)
    sweep = Sweep(site.settings, site.database, site.worker)

    def finished():
        sweep.run([])
        site.drain()
        return not site.count(studies, studies.c.due_at.is_not(None))

    with capture_logs() as log:
        wait_until(finished, 60)
    (seconds,) = [line["seconds"] for line in log if line["event"] == "clock_set_back"]
    assert 3500 < seconds <= 3600
