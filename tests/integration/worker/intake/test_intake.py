import hashlib
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from pydicom.uid import RLELossless

from pipeline.dicom.discover import discover
from pipeline.dicom.header import RESULT_MANUFACTURER, Patient
from pipeline.phantoms.dicom import Exam
from tests.support.site import SUSPICIOUS, cut_short, outcomes, scan
from worker.common.errors import ResolveError
from worker.intake import from_files
from worker.intake.recorder import IntakeOptions
from worker.intake.resolution import resolve_study
from worker.store.states import Keep
from worker.store.tables import images, jobs, revisions

pytestmark = pytest.mark.usefixtures("database_url")  # On both databases.

ANNA = Exam("a", Patient("1", "north", "Anna", 50))
ANALYSED = ("analysed", None)


def resolve(site, keep, key="a"):
    with site.database.writing() as connection:
        resolve_study(connection, Exam(key).study_uid, keep, "operator")
    site.drain()
    return site.result(key)


def spooled(site):
    return [path for path in site.settings.spool.rglob("*") if path.is_file()]


def test_an_identical_resend_changes_nothing(site):
    path = site.save(scan(shade=SUSPICIOUS))
    site.send(path)
    site.drain()
    before = site.result()
    receipt = site.send(path)
    assert (receipt.queued, receipt.known, receipt.rejected) == (0, 1, [])
    assert site.result() == before
    site.drain()
    assert (site.count(images), site.count(revisions)) == (1, 1)


def test_the_same_pixels_in_another_encoding_are_a_resend(site):
    site.send(scan(shade=SUSPICIOUS))
    site.drain()
    before = site.result()
    compressed = scan(shade=SUSPICIOUS)
    compressed.compress(RLELossless, generate_instance_uid=False)
    assert [file.reason for file in site.send(compressed).rejected] == ["duplicate"]
    site.drain()
    assert site.result() == before


@pytest.mark.parametrize(("keep", "status"), [(Keep.FIRST, "no_nodule"), (Keep.LAST, "graded")])
def test_rule_1_other_pixels_under_one_uid_are_held_until_resolved(site, keep, status):
    site.send(scan())
    site.drain()
    site.send(scan(shade=SUSPICIOUS))
    site.drain()
    held = site.result()
    assert (held["status"], held["complete"]) == ("held", False)
    assert "none detected" not in held["summary"]
    assert outcomes(held) == [ANALYSED, ("held", "other_pixels")]
    settled = resolve(site, keep)
    assert (settled["status"], outcomes(settled)) == (status, [ANALYSED])
    assert settled["revision"] == (1 if keep is Keep.FIRST else 2)
    assert len(spooled(site)) == 2
    assert site.rows("SELECT actor, action FROM audit_events") == [{"actor": "operator", "action": "resolve"}]
    with pytest.raises(ResolveError, match="not held"):
        resolve(site, keep)


@pytest.mark.parametrize("other", [Patient("2", "north", "Anna", 50), Patient("1", "south", "Anna", 50)])
def test_rule_9_two_patients_under_one_study_uid_are_never_merged(site, other):
    site.send(scan(ANNA, 1, SUSPICIOUS), scan(Exam("a", other), 2))
    site.drain()
    assert outcomes(site.result()) == [ANALYSED, ("held", "other_patient")]
    settled = resolve(site, Keep.LAST)
    assert (settled["patient"]["id"], settled["patient"]["issuer"]) == (other.id, other.issuer)
    assert (settled["status"], len(settled["images"])) == ("no_nodule", 1)


def test_a_resend_with_a_corrected_accession_is_held(site):
    site.send(scan(replace(ANNA, accession="wrong")), scan(replace(ANNA, accession="right")))
    assert outcomes(site.result()) == [("pending", "queued"), ("held", "other_details")]
    assert resolve(site, Keep.LAST)["accession"] == "right"


def test_an_image_that_moves_to_another_study_is_held(site):
    moved = scan("a")
    moved.StudyInstanceUID = Exam("b").study_uid
    site.send(scan("a"), moved)
    site.drain()
    assert outcomes(site.result("b")) == [("held", "other_study")]
    assert resolve(site, Keep.FIRST, "b")["status"] == "not_gradable"


def test_a_whole_copy_makes_a_cut_off_one_good_and_never_the_reverse(site):
    whole = site.save(scan(shade=SUSPICIOUS))
    site.send(cut_short(whole))
    site.drain()
    assert outcomes(site.result()) == [("failed", "truncated")]
    other = site.save(scan("b"))
    receipt = site.send(whole, other, cut_short(other))
    site.drain()
    assert (site.result()["status"], outcomes(site.result())) == ("graded", [ANALYSED])
    assert outcomes(site.result("b")) == [ANALYSED]
    assert [file.reason for file in receipt.rejected] == ["truncated"]


def test_a_resend_recovers_a_file_that_the_spool_lost(site):
    site.send(scan())
    spooled(site)[0].unlink()
    site.drain()
    assert outcomes(site.result()) == [("failed", "unreadable")]
    site.send(scan())
    site.drain()
    assert (site.result()["status"], site.result()["revision"]) == ("no_nodule", 2)


def test_rule_1_a_file_of_no_study_gets_a_reason_and_is_not_kept(site):
    ours = scan()
    ours.Manufacturer = RESULT_MANUFACTURER
    headless, letter = site.save(scan()), site.folder / "letter.txt"
    headless.write_bytes(headless.read_bytes()[:200])
    letter.write_text("Dear colleague")
    receipt = site.send(letter, headless, ours)
    assert [file.reason for file in receipt.rejected] == ["not_dicom", "truncated", "own_result"]
    assert (receipt.study_ids, spooled(site)) == ({}, [])


def test_rule_9_the_spool_is_private_and_named_by_content(site):
    site.send(scan(ANNA))
    (path,) = spooled(site)
    assert path.name == hashlib.sha256(path.read_bytes()).hexdigest()
    assert {stat.S_IMODE(each.stat().st_mode) & 0o077 for each in site.settings.home.rglob("*")} == {0}


def test_a_file_and_its_name_are_on_disk_before_its_row(site, monkeypatch):
    rows_when_synced = {}

    def sync(descriptor):
        rows_when_synced[os.fstat(descriptor).st_ino] = site.count(images)

    monkeypatch.setattr(os, "fsync", sync)
    site.send(scan(ANNA))
    (path,) = spooled(site)
    assert [rows_when_synced.get(each.stat().st_ino) for each in (path, *path.parents[:3])] == [0] * 4


def test_rule_2_a_study_is_not_folded_while_it_is_still_arriving(site, monkeypatch):
    monkeypatch.setattr(from_files, "FILES_PER_COMMIT", 1)
    paths = [site.save(scan("a", 1)), site.save(scan("a", 2, SUSPICIOUS))]
    statuses = []

    def work_meanwhile(_count, _receipt):
        site.drain()
        statuses.append((site.result()["status"], site.count(jobs)))

    from_files.FileIntake(site.settings, site.database, IntakeOptions()).ingest(
        discover(paths), work_meanwhile
    )
    site.drain()
    assert statuses == [("pending", 0), ("pending", 0)]
    assert (site.result()["status"], site.result()["revision"]) == ("graded", 1)


def test_senders_at_once_record_each_image_once(site):
    paths = [site.save(scan(str(study), number)) for study in range(6) for number in (1, 2)]
    with ThreadPoolExecutor(3) as pool:
        receipts = list(pool.map(lambda order: site.send(*order), [paths, paths[::-1], paths[1::2]]))
    assert sum(receipt.queued for receipt in receipts) == site.count(images) == site.count(jobs) == 12
