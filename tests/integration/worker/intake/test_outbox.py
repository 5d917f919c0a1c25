"""What the outbox costs, and what it does without a destination or after a restore."""

import shutil
from dataclasses import replace
from datetime import date, timedelta

import pytest

from pipeline.phantoms.dicom import Exam
from tests.support.detections import box, detection, image, size_of
from tests.support.outbox import deliver, outbox_sender_of
from tests.support.pacs import KEY_IMAGE, NOTE, REPORT, rejected_by
from tests.support.reviewing import Clinic, Reader
from tests.support.site import SUSPICIOUS, Site, scan
from tests.upgrades.test_backup import documented
from worker.delivery.sender import delivering
from worker.retention.scheduler import apply_retention
from worker.settings import Settings
from worker.store.tables import deliveries


def grade(site, *scans):
    site.send(*scans)
    site.drain()


def states(site):
    return [row["state"] for row in site.rows("SELECT state FROM deliveries ORDER BY id")]


def uids(*datasets):
    return {each.SOPInstanceUID for each in datasets}


def test_a_study_that_trickles_in_sends_each_key_image_once(site, pacs, database_url):
    outbox_sender, clinic = outbox_sender_of(site, pacs), Clinic(site)
    for number, millimetres in enumerate((27, 9, 3), 1):
        clinic.grade({number: image(detection(outline=box(9, 9, 90, 50), size=size_of(millimetres)))})
        deliver(outbox_sender)
    assert len(Reader(site).study.nodules) == len(pacs.stored(KEY_IMAGE)) == 3
    first, second, third = pacs.stored()
    assert list(map(rejected_by, pacs.stored(NOTE))) == [("113001", uids(first)), ("113001", uids(second))]

    preliminary = uids(third, *pacs.stored(KEY_IMAGE))
    Reader(site).sign()
    deliver(outbox_sender)
    assert (len(pacs.stored(KEY_IMAGE)), rejected_by(pacs.offers[-1].dataset)) == (6, ("113001", preliminary))


def test_a_pacs_that_takes_no_rejection_note_still_gets_every_report(site, pacs):
    pacs.stop()
    pacs.classes = [REPORT, KEY_IMAGE]
    pacs.start()
    outbox_sender = outbox_sender_of(site, pacs)
    for number in (1, 2):
        grade(site, scan(number=number))
        deliver(outbox_sender)
    assert states(site) == ["delivered"] * 2


def test_delivery_goes_on_in_the_spools_reserve_and_leaves_nothing_there(site, pacs):
    outbox_sender_of(site, pacs)
    grade(site, scan(shade=SUSPICIOUS))
    site.configure(min_free_mb=1 << 30, delivery_retry_seconds=0)
    outbox_sender, before = outbox_sender_of(site, pacs), list(site.spool.listing())
    pacs.answer = lambda event: 0xA700
    outbox_sender.run_once()
    assert list(site.spool.listing()) == before
    pacs.answer = lambda event: 0x0000
    deliver(outbox_sender)
    assert (states(site), list(site.spool.listing())) == (["delivered"], before)
    assert len({offer.digest for offer in pacs.offers}) == 2


def test_without_a_destination_nothing_queues_or_blocks_retention_and_nothing_is_lost(
    site, pacs, database_url
):
    pacs.stop()
    with delivering(Settings(**site.settings.model_dump() | {"destination": pacs.url}), site.database):
        with delivering(site.settings, site.database):  # Another `serve`, which lacks the setting.
            grade(site, scan(shade=SUSPICIOUS), scan(number=2))
            Reader(site).sign()
        assert states(site) == ["waiting"]
    with delivering(site.settings, site.database):
        grade(site, scan("b"))
        Reader(site, exam="b").sign()
    assert states(site) == ["withdrawn"]
    assert apply_retention(site.settings.model_copy(update={"retention_days": 1e-9}), site.database) == 1
    pacs.start()
    deliver(outbox_sender_of(site, pacs, None))
    assert (states(site), len(pacs.stored(KEY_IMAGE))) == (["delivered"], 1)


@pytest.mark.parametrize("kind", ["SQLite", "SQLite in place", "PostgreSQL"])
def test_after_a_restore_no_preliminary_report_follows_a_signed_one(tmp_path, pacs, request, kind):
    server = request.getfixturevalue("postgresql") if kind == "PostgreSQL" else None
    before, after = (server.new_database(), server.new_database()) if server else (None, None)
    places = {"BACKUP": tmp_path / "backup", "THYRAD_HOME": tmp_path / "home"}
    site = Site(tmp_path, before)
    with site.database:
        outbox_sender_of(site, pacs)
        grade(site, scan("waiting"))
        documented(f"Back up {kind.split()[0]}", **places, THYRAD_DATABASE_URL=before)
        grade(site, later := site.save(scan("later")))
        deliver(outbox_sender := outbox_sender_of(site, pacs))  # A restart is no restore.
        assert len(pacs.stored()) == 2
        for key in ("waiting", "later"):
            Reader(site, exam=key).sign()
        deliver(outbox_sender)
    if kind != "SQLite in place":
        shutil.rmtree(places["THYRAD_HOME"])
    documented(f"Restore {kind.split()[0]}", **places, THYRAD_DATABASE_URL=after)

    pacs.offers.clear()
    site = Site(tmp_path, after)
    with site.database:
        outbox_sender = outbox_sender_of(site, pacs)
        new = replace(Exam("new"), day=date.today() + timedelta(2))  # noqa: DTZ011
        grade(site, later, scan(new))
        Reader(site, exam="waiting").sign()
        deliver(outbox_sender)
        assert site.count(deliveries, deliveries.c.state == "withdrawn") == 1
    sent = {(each.StudyInstanceUID, each.PreliminaryFlag) for each in pacs.stored()}
    assert sent == {(new.study_uid, "PRELIMINARY"), (Exam("waiting").study_uid, "FINAL")}


def test_a_backup_from_before_the_first_destination_is_known_as_restored(site, pacs, tmp_path):
    site.send(scan())
    places = {"BACKUP": tmp_path / "backup", "THYRAD_HOME": site.settings.home}
    documented("Back up SQLite", **places)
    documented("Restore SQLite", **places | {"THYRAD_HOME": tmp_path / "new" / "home"})
    restored = Site(tmp_path / "new", None)
    with restored.database:
        outbox_sender = outbox_sender_of(restored, pacs)
        restored.drain()
        deliver(outbox_sender)
        assert (restored.result()["status"], pacs.offers) == ("no_nodule", [])


def test_an_operator_can_declare_a_restore_that_leaves_no_trace(site, pacs, thyrad, database_url):
    outbox_sender_of(site, pacs)
    grade(site, scan())
    thyrad.run("db", "restored", database_url=database_url)
    deliver(outbox_sender := outbox_sender_of(site, pacs))
    Reader(site).sign()
    deliver(outbox_sender)
    assert [report.PreliminaryFlag for report in pacs.stored()] == ["FINAL"]
