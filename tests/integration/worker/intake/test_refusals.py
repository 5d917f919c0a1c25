"""Rule 2 on every way in: a study that lacks a refused image is neither complete nor `no_nodule`."""

import zipfile

import numpy as np
import pytest
from pydicom.fileset import FileSet
from pydicom.uid import DeflatedExplicitVRLittleEndian

from pipeline.dicom import limits
from pipeline.phantoms.dicom import Exam, to_dicom
from tests.support.peers import storescu
from tests.support.servers import wait_until
from tests.support.serving import Caller, data_set, listening
from tests.support.site import SUSPICIOUS, outcomes, scan
from worker.store.tables import images


def loop():
    frames = np.random.default_rng(0).integers(0, 256, (6, 512, 512), np.uint8)
    frames[0, 0, 0] = SUSPICIOUS
    return to_dicom(list(frames), Exam("a"), 2)


def assert_failed_until_resent(site, reason):
    site.drain()
    result = site.result()
    assert (result["status"], result["complete"]) == ("failed", False)
    assert sorted(outcomes(result)) == [("analysed", None), ("failed", reason)]
    site.send(loop())
    site.drain()
    assert (site.result()["status"], site.result()["complete"], site.count(images)) == ("graded", True, 2)


@pytest.mark.parametrize("way", ["c-store", "stow", "deflated"])
def test_rule_2_a_loop_over_the_size_limit_fails_its_study(site, way):
    large = loop()
    if way == "deflated":
        large.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    files = site.save(scan()), site.save(large)
    with listening(site, max_file_mb=1, quiet_seconds=0) as ports:
        if way == "c-store":
            storescu(ports.dicom, *files)
        else:
            assert ports.stow(*files).status_code == 413
    assert_failed_until_resent(site, "too_large")


def test_rule_2_an_image_that_is_sent_to_another_studys_url_fails_its_own(site, database_url):
    site.send(scan())
    with listening(site, quiet_seconds=0) as ports:
        assert ports.stow(site.save(loop()), path="/dicom-web/studies/1.2.3").status_code == 409
    assert_failed_until_resent(site, "refused")


def test_rule_2_an_image_that_the_spool_has_no_room_for_fails_its_study(site):
    site.send(scan())
    with listening(site, min_free_mb=1 << 30, quiet_seconds=0) as ports:
        assert "OutOfResources" in storescu(ports.dicom, site.save(loop())).stdout
    assert_failed_until_resent(site, "refused")


def test_rule_2_an_image_that_breaks_off_fails_its_study(site):
    site.send(scan())
    with listening(site, quiet_seconds=0) as ports:
        with Caller(ports.dicom) as caller:
            caller.begin_store()
            caller.send(data_set(loop())[:500_000])
        wait_until(lambda: site.count(images) == 2)
    assert_failed_until_resent(site, "truncated")


@pytest.mark.parametrize("rest", [b"", bytes(2000), b"\xff" * 2000])
def test_rule_2_a_header_that_is_damaged_anywhere_after_the_study_uid_fails_its_study(site, rest):
    for place in range(0, 400, 23):
        key = str(place)
        content = (path := site.save(scan(key, 2))).read_bytes()
        uid = Exam(key).study_uid.encode()
        end = content.index(uid) + len(uid) + len(uid) % 2
        path.write_bytes(content[: end + place] + rest)
        site.send(scan(key), path)
    site.drain()
    assert {(report.status, report.complete) for report in site.reports()} == {("failed", False)}


def test_a_refused_copy_of_an_image_that_the_study_has_changes_nothing(site):
    site.send(path := site.save(loop()))
    site.drain()
    before = site.result()
    with listening(site, max_file_mb=1, quiet_seconds=0) as ports:
        assert ports.stow(path).status_code == 413
    site.drain()
    assert (site.result(), site.count(images)) == (before, 1)


@pytest.mark.parametrize("zipped", [False, True])
def test_rule_2_a_file_over_the_commands_limit_fails_its_study(site, monkeypatch, zipped):
    path = site.save(loop())
    if zipped:
        with zipfile.ZipFile(site.folder / "a.zip", "w") as archive:
            archive.write(path, "loop")
        path = site.folder / "a.zip"
    with monkeypatch.context() as patch:
        patch.setattr(limits, "FILE_BYTES", 1 << 20)
        assert [file.reason for file in site.send(scan(), path).rejected] == ["too_large"]
    assert_failed_until_resent(site, "too_large")


def test_rule_2_a_damaged_member_of_a_zip_fails_its_study(site):
    with zipfile.ZipFile(path := site.folder / "a.zip", "w") as archive:
        archive.write(site.save(loop()), "loop")
    content = path.read_bytes()
    path.write_bytes(content[:900_000] + bytes(100) + content[900_100:])
    site.send(scan(), path)
    assert_failed_until_resent(site, "corrupt")


def test_rule_2_an_image_that_a_disc_lists_and_lacks_fails_its_study(site):
    disc = FileSet()
    for dataset in (scan(), loop()):
        disc.add(dataset)
    disc.write(site.folder / "disc")
    max((site.folder / "disc").rglob("IM*"), key=lambda path: path.stat().st_size).unlink()
    site.send(site.folder / "disc")
    assert site.result()["patient"]["id"] == "SYNTHETIC"
    assert_failed_until_resent(site, "unreadable")
