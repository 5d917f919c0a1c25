"""Adding studies from the browser."""

import os
import zipfile
from contextlib import closing
from urllib.parse import quote

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from pipeline.dicom.header import Patient
from tests.support.reviewing import exam_of
from tests.support.servers import wait_until
from tests.support.serving import incoming, listening
from tests.support.site import SUSPICIOUS, scan
from tests.support.web import Visitor, log_in, private_link
from worker.store.tables import images, transfers
from worker.web.users import Role

ROE = Patient("MRN-2", name="Roe^Rex")


def drop(page, *paths):
    """As the operating system does, so that a folder is a real one."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 400, "y": 400, "data": data})


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def upload(visitor, name, content):
    headers = {"Content-Type": "application/octet-stream", "X-File-Name": quote(name)}
    return visitor.post("/uploads", content=content, headers=headers)


def outcomes(response):
    return [(file["name"], file["outcome"], file["reason"]) for file in response.json()["files"]]


@pytest.fixture
def dicom(site):
    return lambda *what, **options: site.save(scan(*what, **options)).read_bytes()


def test_a_dropped_folder_zip_and_picture_are_graded_and_each_other_file_has_a_reason(
    site, ports, page, tmp_path, dicom
):
    folder = tmp_path / "disc"
    (folder / "deep").mkdir(parents=True)
    for name, content in {
        "1.dcm": dicom(exam_of(), 1, SUSPICIOUS),
        "deep/2": dicom(exam_of(), 2),
        "deep/3 copy": dicom(exam_of(), 2),
        "<b>notes.txt": b"not an image",
        "Thumbs.db": b"?",
    }.items():
        (folder / name).write_bytes(content)
    archive = zipped(tmp_path / "more.zip", {"a/1": dicom(exam_of("b", patient=ROE)), "a/empty": b""})
    picture = tmp_path / "Süß left lobe.png"
    cv2.imwrite(str(tmp_path / "plain.png"), np.full((64, 64), SUSPICIOUS, np.uint8))
    (tmp_path / "plain.png").rename(picture)
    log_in(page, private_link(site, ports))

    drop(page, folder, archive, picture)
    panel = page.get_by_role("region", name="Added files")
    expect(panel.get_by_role("status")).to_have_text("4 files added, 4 files set aside. 3 studies.")
    for name, reason in {
        "disc/<b>notes.txt": "it is not DICOM",
        "disc/deep/3 copy": "already has this image",
        "disc/Thumbs.db": "a system file",
        "more.zip/a/empty": "it is empty",
    }.items():
        expect(panel.get_by_role("row", name=name)).to_contain_text(reason)
    expect(page.locator(".open")).to_have_text([picture.name, "Roe, Rex", "Doe, Jane"])

    wait_until(lambda: not site.count(transfers))
    site.drain()
    assert sorted(report.status for report in site.reports()) == ["graded", "graded", "no_nodule"]
    assert incoming(site) == []
    assert len(site.rows("SELECT id FROM audit_events WHERE action = 'upload' AND actor = 'Dr Ash'")) == 3
    page.get_by_label("Search").fill("suss lobe")
    expect(page.locator(".open")).to_have_text([picture.name])
    panel.get_by_role("link", name=picture.name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(picture.name)
    page.get_by_role("link", name="Audit").click()
    expect(page.get_by_role("row", name=f"Upload {picture.name}")).to_be_visible()


def test_chosen_files_show_progress_and_one_that_is_lost_leaves_its_study_open(site, ports, page):
    files = [site.save(scan(exam_of(), number)) for number in (1, 2)]
    log_in(page, private_link(site, ports))
    held = []
    page.route(
        "**/uploads",
        lambda route: (
            held.append(route) if route.request.headers["x-file-name"] == files[1].name else route.continue_()
        ),
    )
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Add files").click()
    chooser.value.set_files(files)
    expect(page.locator("#uploads")).to_contain_text("Sending file 2 of 2")
    assert 0.4 < page.get_by_role("progressbar").evaluate("bar => bar.position") < 0.6
    while not held:
        page.wait_for_timeout(20)
    held[0].abort()
    expect(page.locator("#uploads")).to_contain_text("1 file added, 1 file not stored")
    site.drain()
    assert [report.status for report in site.reports()] == ["pending"]


def test_uploads_meet_the_limits_rules_and_holds_of_any_sender(site, tmp_path, dicom):
    routes = tmp_path / "routes.toml"
    routes.write_text('[[rule]]\nname = "tests"\naction = "ignore"\nwhen.PatientID = "TEST"')
    large = os.urandom(2 << 20)
    with (
        listening(site, max_file_mb=1, routes=routes) as ports,
        closing(Visitor.logged_in(site, ports)) as reader,
    ):
        assert outcomes(upload(reader, "first", dicom(exam_of()))) == [("first", "added", "")]
        for name, content, outcome, reason in [
            ("first", dicom(exam_of()), "set_aside", "already has this image"),
            ("other", dicom(exam_of(patient=ROE), 2), "held", "another patient"),
            ("test", dicom(exam_of("t", patient=Patient("TEST"))), "set_aside", "'tests' ignores it"),
            ("large", large, "set_aside", "larger than 1 MB"),
            ("large.zip", large, "set_aside", "larger than 1 MB"),
            (
                "in.zip",
                zipped(tmp_path / "z", {"x": bytes(2 << 20)}).read_bytes(),
                "set_aside",
                "larger than",
            ),
            ("broken.zip", b"PK\x03\x04", "set_aside", "zip"),
        ]:
            ((_, *got),) = outcomes(upload(reader, name, content))
            assert got[0] == outcome and reason in got[1], (name, got)
        assert upload(Visitor.logged_in(site, ports, Role.VIEWER), "a", dicom("v")).status_code == 403
    with listening(site, min_free_mb=1 << 40) as ports, closing(Visitor.logged_in(site, ports)) as reader:
        assert outcomes(upload(reader, "a", dicom("full")))[0][1] == "failed"
        assert upload(reader, "a.zip", b"PK").status_code == 503
    assert (site.count(images, ~images.c.refused), site.count(images, images.c.refused)) == (2, 1)
    with listening(site) as ports, closing(Visitor.logged_in(site, ports)) as reader:
        assert outcomes(upload(reader, "a", dicom("full"))) == [("a", "added", "")]
    assert (site.count(images, ~images.c.refused), incoming(site)) == (3, [])


def test_a_file_that_mends_a_failed_image_is_added_and_not_called_a_copy(site, visit, dicom):
    reader, whole = visit(), dicom(exam_of())

    def send(content):
        answer = upload(reader, "1.dcm", content)
        reader.post("/uploads/complete", json={"study_ids": [1]}).raise_for_status()
        wait_until(lambda: not site.count(transfers))
        site.drain()
        return outcomes(answer)[0][1], site.result()["status"]

    assert send(whole[:-1000]) == ("added", "failed")
    assert send(whole) == ("added", "no_nodule")
    assert send(whole) == ("set_aside", "no_nodule")


def test_rule_9_a_files_name_stays_out_of_the_log_and_the_audit_trail(site, log, visit, dicom):
    reader = visit()
    for content in (dicom(exam_of()), b"no image"):
        upload(reader, "Zyxwood\0/scan.dcm", content).raise_for_status()
    logged = log()
    assert "image_refused" in logged
    assert "Zyxwood" not in f"{logged} {site.rows('SELECT * FROM audit_events')}"
