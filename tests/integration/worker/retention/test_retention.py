import os
import time
from unittest.mock import Mock

import pytest
from sqlalchemy import insert, text, update

from pipeline.phantoms.dicom import Exam
from tests.support.clinic import SKIPPED, Clinic, regrade, showing
from tests.support.detections import HEALTHY, box
from tests.support.outbox import deliver, outbox_sender_of
from tests.support.reviewing import Reader
from tests.support.site import MILD, SUSPICIOUS, cut_short, outcomes, scan
from worker.common.errors import SpoolError
from worker.retention.removals import DAY_SECONDS, RemovalCause, execute_removals, order_removal
from worker.retention.scheduler import apply_retention
from worker.review.actions import Accept, Draw, SetSide
from worker.settings.delivery import DeliveryMode
from worker.store.columns import Now
from worker.store.spool.folder import FolderSpool
from worker.store.tables import deliveries, transfers
from worker.store.tables.upkeep import removals

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
AT_ONCE = 1e-9


def kept(site, exam="a"):
    """The numbers of a study's images whose files are in the spool."""
    numbers = {Exam(exam).sop_uid(number): number for number in range(1, 30)}
    rows = site.rows("SELECT sop_uid, digest FROM images")
    return {
        numbers[row["sop_uid"]] for row in rows if row["sop_uid"] in numbers and site.spool.has(row["digest"])
    }


def examine(site, exam="a", *, sign=True):
    """The second of three images shows a nodule."""
    site.send(scan(exam, 1), scan(exam, 2, SUSPICIOUS), scan(exam, 3))
    site.drain()
    if sign:
        Reader(site, exam=exam).sign()


def tidy(site, **settings):
    time.sleep(0.002)  # SQLite's clock counts milliseconds.
    return apply_retention(
        site.settings.model_copy(update=settings or {"retention_days": AT_ONCE}), site.database
    )


@on_sqlite
def test_nothing_goes_by_default_or_before_its_time(site, command):
    examine(site)
    assert "every image is kept" in command("tidy")
    assert (tidy(site, retention_days=1), tidy(site, retention_free_mb=1), kept(site)) == (0, 0, {1, 2, 3})


def test_a_signed_study_keeps_its_key_images_drawings_failures_and_result(site, command):
    site.send(
        scan(number=1), scan(number=2, shade=MILD), scan(number=3), cut_short(site.save(scan(number=4)))
    )
    site.drain()
    site.send(scan(number=5), scan(number=6, shade=SUSPICIOUS))
    site.drain()
    Reader(site).do(Draw(sop_uid=Exam("a").sop_uid(3), outline=box(20, 40, 16, 12)))
    Reader(site).do(regrade(3, "3"))
    Reader(site).sign()
    before = site.result()
    site.configure(retention_days=AT_ONCE)
    assert "Removed 2 files" in command("tidy")
    assert (kept(site), site.result(), tidy(site)) == ({2, 3, 4, 6}, before, 0)
    assert site.rows("SELECT DISTINCT state FROM follow_ups") == [{"state": "awaiting_biopsy"}]


def test_unfinished_work_keeps_every_image(site, pacs):
    for exam in ("finished", "queued", "held", "amended", "in transfer"):
        examine(site, exam)
    for exam in ("unread", "begun"):
        examine(site, exam, sign=False)
    outbox_sender_of(site, pacs, DeliveryMode.SIGNED_ONLY)
    examine(site, "refused")
    site.execute(update(deliveries).values(state="failed"))
    examine(site, "undelivered")
    Reader(site, exam="begun").do(Accept(nodule=1))
    Reader(site, exam="amended").do(SetSide(nodule=1, side="left"))
    site.send(scan("queued", 4), scan("held", 1, MILD))
    hold = {
        "study_uid": Exam("in transfer").study_uid,
        "token": "t",
        "receiving": True,
        "expires_at": Now(600),
    }
    site.execute(insert(transfers).values(hold))

    assert tidy(site, retention_days=AT_ONCE, retention_free_mb=1 << 40) == 2
    assert kept(site, "finished") == {2}
    assert tidy(site, retention_days=AT_ONCE, retention_unsigned=True) == 2
    assert kept(site, "unread") == {2}


@on_sqlite
def test_room_is_made_from_the_oldest_studies_and_no_more_than_is_wanted(site, monkeypatch):
    for exam in "abc":
        examine(site, exam)
    monkeypatch.setattr("worker.retention.pruning.STUDIES_PER_COMMIT", 1)
    monkeypatch.setattr(FolderSpool, "free_megabytes", lambda spool: 10 - len(list(spool.listing())))
    tidy(site, retention_free_mb=5)
    assert [kept(site, exam) for exam in "abc"] == [{2}, {2}, {1, 2, 3}]


@on_sqlite
def test_a_study_with_no_ultrasound_needs_no_signature(site):
    Clinic(site).examine("a", SKIPPED, SKIPPED)
    assert (tidy(site), kept(site)) == (2, set())


@on_sqlite
@pytest.mark.parametrize("findings", [HEALTHY, showing(("5", 14))], ids=["no nodule", "nodule"])
def test_a_thinned_study_can_still_be_signed_and_delivered(site, pacs, findings):
    outbox_sender = outbox_sender_of(site, pacs, DeliveryMode.SIGNED_ONLY)
    Clinic(site).examine("a", HEALTHY, findings, HEALTHY)
    assert tidy(site, retention_days=AT_ONCE, retention_unsigned=True) == 2
    Reader(site).sign()
    deliver(outbox_sender)
    assert [row["state"] for row in site.rows("SELECT state FROM deliveries")] == ["delivered"]


@on_sqlite
def test_rule_3_a_late_image_of_a_thinned_study_keeps_its_nodule(site):
    examine(site)
    tidy(site)
    site.send(scan(number=4))
    site.drain()
    result = site.result()
    assert (result["revision"], result["complete"], len(result["nodules"])) == (2, True, 1)


@on_sqlite
def test_rule_2_a_thinned_study_that_a_new_bundle_takes_over_is_incomplete_until_sent_again(
    site, monkeypatch
):
    examine(site)
    tidy(site)
    site.send(scan(number=4))
    monkeypatch.setattr("worker.store.worker_registry.unserved_bundles", lambda *_: ["first"])
    site.sweep(second := site.new_worker("second"))
    site.drain(worker=second)
    result = site.result()
    assert (result["complete"], len(result["nodules"]), outcomes(result)[0]) == (
        False,
        1,
        ("failed", "unreadable"),
    )
    site.send(scan(number=1), scan(number=3))
    assert tidy(site) == 0
    site.drain(worker=second)
    assert site.result()["complete"]


def recoded(dataset):
    """The same image in other bytes, as a PACS gives it back."""
    dataset.RetrieveAETitle = "ARCHIVE"
    return dataset


def test_a_thinned_study_that_comes_again_in_other_bytes_stays_signed_and_is_thinned_again(site):
    examine(site)
    tidy(site)
    before = site.result()
    site.send(*map(recoded, (scan(number=1), scan(number=2, shade=SUSPICIOUS), scan(number=3))))
    site.drain()
    assert (site.result(), tidy(site)) == (before, 2)


def test_a_lost_file_is_made_good_by_a_copy_in_other_bytes(site):
    site.send(scan(shade=SUSPICIOUS))
    site.spool.remove([file.digest for file in site.spool.listing()])
    site.drain()
    assert outcomes(site.result()) == [("failed", "unreadable")]
    site.send(recoded(scan(shade=SUSPICIOUS)))
    site.drain()
    assert (site.result()["status"], outcomes(site.result())) == ("graded", [("analysed", None)])


def test_a_report_that_joins_a_signed_study_after_a_roll_out_changes_nothing(site, monkeypatch):
    examine(site)
    tidy(site)
    report = scan(number=4)
    report.SOPClassUID, report.Modality = "1.2.840.10008.5.1.4.1.1.88.33", "SR"
    site.send(report)
    monkeypatch.setattr("worker.store.worker_registry.unserved_bundles", lambda *_: ["first"])
    site.sweep(second := site.new_worker("second"))
    site.drain(worker=second)
    result = site.result()
    assert (result["revision"], result["review"], result["complete"]) == (1, "signed", True)
    assert outcomes(result)[3] == ("skipped", "not_ultrasound")


@on_sqlite
def test_a_study_whose_fold_failed_keeps_every_image_for_a_retry(site, monkeypatch):
    monkeypatch.setattr("pipeline.study.aggregate.aggregate_study", Mock(side_effect=ValueError))
    examine(site, sign=False)
    assert (site.result()["status"], tidy(site, retention_days=AT_ONCE, retention_unsigned=True)) == (
        "failed",
        0,
    )


@on_sqlite
def test_another_spool_is_not_taken_for_one_that_is_thinned_already(site, tmp_path):
    examine(site)
    FolderSpool(tmp_path / "trial" / "spool").prepare()
    with pytest.raises(SpoolError, match="THYRAD_HOME"):
        tidy(site, retention_days=AT_ONCE, home=tmp_path / "trial")
    assert tidy(site) == 2


def test_a_file_that_comes_again_is_spared_or_asked_for_again(site, monkeypatch):
    site.send(scan())
    digests = [row["digest"] for row in site.rows("SELECT digest FROM images")]

    def order():
        with site.database.writing() as connection:
            order_removal(connection, digests, RemovalCause.RETENTION)

    order()
    site.send(scan())
    assert (execute_removals(site.database, site.spool), kept(site)) == (0, {1})
    order()
    with monkeypatch.context() as patch:  # Removed after the file was written, and before its commit.
        patch.setattr(FolderSpool, "sync", lambda spool, _: execute_removals(site.database, spool))
        with pytest.raises(SpoolError, match="once more"):
            site.send(scan())
    site.send(scan())
    assert (site.count(removals), kept(site)) == (0, {1})


@on_sqlite
def test_a_file_that_another_study_names_stays(site):
    examine(site)
    examine(site, "b", sign=False)
    site.execute(text("UPDATE images SET digest = (SELECT digest FROM images WHERE id = 1) WHERE id = 4"))
    assert (tidy(site), kept(site)) == (1, {1, 2})


def stray_file(site, content, days):
    with site.spool.receive([content]) as incoming:
        pass
    os.utime(site.spool.path(incoming.digest), (time.time() - days * DAY_SECONDS,) * 2)
    return incoming.digest


def test_only_old_orphans_go_and_only_on_a_second_look(site, monkeypatch):
    monkeypatch.setattr("worker.retention.orphans.MIN_KNOWN_FILES_PER_ORPHAN", 1)
    examine(site, sign=False)
    old, young = stray_file(site, b"old", 2), stray_file(site, b"young", 0.5)
    tidy(site, retention_days=None)
    assert site.count(removals) == 0
    assert tidy(site) == 0
    site.execute(update(removals).values(ordered_at=Now(-DAY_SECONDS)))
    assert (tidy(site), site.spool.has(old), site.spool.has(young), kept(site)) == (1, False, True, {1, 2, 3})


@on_sqlite
def test_a_spool_that_the_database_mostly_does_not_know_is_left_alone(site):
    examine(site, sign=False)
    stray_file(site, b"from after the backup", 2)
    tidy(site)
    assert site.count(removals) == 0
