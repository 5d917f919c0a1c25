"""The HTTP interface, called by dicomweb-client and by hand."""

import io
import socket
from xml.etree import ElementTree

import cv2
import numpy as np
import pydicom
import pytest
from dicomweb_client import DICOMwebClient

from pipeline.phantoms.dicom import Exam
from tests.support.peers import LOOPBACK, storescu
from tests.support.servers import wait_until
from tests.support.serving import CLOSING, MULTIPART, incoming, listening, part
from tests.support.site import SUSPICIOUS, scan
from worker.intake import open_transfers
from worker.server.http import router_api, stow
from worker.store.states import Priority
from worker.store.tables import images

STUDY = Exam("a").study_uid


@pytest.fixture(autouse=True)
def no_file_is_slow(monkeypatch):
    """Or on a busy machine a study would stay held for a moment after its request."""
    monkeypatch.setattr(open_transfers, "TICK_SECONDS", 600)


def client(ports, **options):
    dicomweb = DICOMwebClient(f"{ports.url}/dicom-web", **options)
    dicomweb._session.trust_env = False
    return dicomweb


def priorities(site):
    return [row["priority"] for row in site.rows("SELECT priority FROM jobs ORDER BY image_id")]


@pytest.mark.parametrize(("study_uid", "chunk_size"), [(None, 10**6), (STUDY, 999)])
def test_dicomweb_client_stores_a_study(site, ports, study_uid, chunk_size):
    sent = [pydicom.dcmread(site.save(scan(number=number))) for number in range(1, stow.PARTS_PER_COMMIT + 3)]
    answer = client(ports, chunk_size=chunk_size).store_instances(sent, study_uid)
    uids = [each.SOPInstanceUID for each in sent]
    assert [each.ReferencedSOPInstanceUID for each in answer.ReferencedSOPSequence] == uids
    assert "FailedSOPSequence" not in answer
    assert [row["sop_uid"] for row in site.rows("SELECT sop_uid FROM images ORDER BY id")] == uids


def test_each_part_has_its_own_answer(site, ports):
    picture = cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1].tobytes()
    ours, theirs = site.save(scan()), site.save(scan("b"))
    response = ports.stow(
        ours, theirs, b"junk", b"", picture, path=f"/dicom-web/studies/{STUDY}?complete=true"
    )
    answer = pydicom.Dataset.from_json(response.json())
    assert (response.status_code, len(answer.ReferencedSOPSequence)) == (202, 1)
    (failed,) = answer.FailedSOPSequence
    assert (failed.ReferencedSOPInstanceUID, failed.FailureReason) == (Exam("b").sop_uid(1), 0xC002)
    assert [each.FailureReason for each in answer.OtherFailuresSequence] == [0xC000] * 3
    site.drain()
    assert site.result()["status"] == "pending", "a request with a refused part completes nothing"
    assert (ports.stow(b"junk").status_code, site.count(images, ~images.c.refused), incoming(site)) == (
        409,
        1,
        [],
    )


def test_the_answer_is_xml_for_those_who_ask(site, ports):
    response = ports.stow(site.save(scan()), headers={"Accept": "application/dicom+xml"})
    value = ElementTree.parse(io.BytesIO(response.content)).find("*/Item/*[@tag='00081155']/Value")
    assert (response.headers["Content-Type"], value.text) == ("application/dicom+xml", Exam("a").sop_uid(1))


def test_a_request_that_is_not_stow_is_refused_with_its_cause(site, ports):
    whole = part(site.save(scan()).read_bytes())
    related = "multipart/related; boundary=a-boundary; type="
    for status, content_type, body in [
        (415, "application/dicom", whole),
        (415, "multipart/related", whole + CLOSING),
        (415, f"{related}application/dicom+json", whole + CLOSING),
        (400, f"{related}application/dicom", whole),
        (400, f"{related}application/dicom", b""),
        (400, f"{related}application/dicom", b"--a-boundary\r\n(not a header)\r\n\r\n"),
    ]:
        response = ports.request(
            "POST", "/dicom-web/studies", content=body, headers={"Content-Type": content_type}
        )
        assert (response.status_code, bool(response.json()["detail"])) == (status, True)
    assert ports.stow(whole, params={"priority": "asap"}).status_code == 422
    assert ports.request("POST", "/api/studies/1' OR '1'='1/urgent").status_code == 422
    assert (site.count(images, ~images.c.refused), incoming(site)) == (0, [])


def test_limits(site, monkeypatch):
    monkeypatch.setattr(stow, "MAX_PARTS", 2)
    with listening(site, max_file_mb=1) as ports:
        assert ports.stow(bytes(2 << 20)).status_code == ports.stow(b"1", b"2", b"3").status_code == 413
    assert incoming(site) == []


@pytest.mark.parametrize("silent", [False, True])
def test_a_body_that_stops_coming_leaves_only_a_failed_image(site, ports, monkeypatch, silent):
    monkeypatch.setattr(router_api, "SILENCE_SECONDS", 0.3 if silent else 60)
    head = "POST /dicom-web/studies HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\n"
    head += f"Content-Type: {MULTIPART['Content-Type']}\r\n\r\n"
    with socket.create_connection((LOOPBACK, ports.http), timeout=60) as connection:
        connection.sendall(head.encode() + part(site.save(scan()).read_bytes())[:-100])
        if silent:
            assert b" 408 " in connection.recv(100)
        else:
            wait_until(lambda: incoming(site))
    wait_until(lambda: not incoming(site) and site.count(images))
    assert (site.count(images), site.count(images, images.c.refused)) == (1, 1)


def test_a_router_sets_priority_completes_a_study_and_asks_for_its_result(
    database_url, site, ports_with_token
):
    ports = ports_with_token
    assert ports.stow(site.save(scan("b")), params={"priority": "low"}, headers=MULTIPART).status_code == 200
    assert storescu(ports.dicom, site.save(scan(shade=SUSPICIOUS))).returncode == 0
    assert priorities(site) == [Priority.LOW.rank, Priority.ROUTINE.rank]
    assert ports.request("POST", f"/api/studies/{STUDY}/urgent").status_code == 204
    assert priorities(site) == [Priority.LOW.rank, Priority.URGENT.rank]
    site.drain()
    assert ports.request("GET", f"/api/studies/{STUDY}?wait=0.1").json()["status"] == "pending"
    assert ports.request("POST", f"/api/studies/{STUDY}/complete").status_code == 204
    site.drain()
    assert ports.result(STUDY) == site.result()
    assert [row["action"] for row in site.rows("SELECT action FROM audit_events")] == ["view_result"] * 2
    assert (site.result()["status"], site.result("b")["status"]) == ("graded", "pending")
    for method, action in (("GET", ""), ("POST", "/urgent"), ("POST", "/complete")):
        assert ports.request(method, f"/api/studies/1.2.3{action}").status_code == 404


def test_urgent_work_overtakes_a_backlog(site, ports):
    site.configure(batch_size=2)
    site.send(*(scan(f"routine {number}") for number in range(10)))
    ports.stow(site.save(scan()), params={"priority": "urgent", "complete": True}).raise_for_status()
    site.step()
    site.step()
    assert site.result()["status"] == "no_nodule"
    assert [report.status for report in site.reports()].count("pending") == 9


def test_rules_ignore_and_hurry_by_either_protocol(site, tmp_path):
    routes = tmp_path / "routes.toml"
    routes.write_text("""
        [[rule]]
        name = "breast"
        when.StudyDescription = "*breast*"
        action = "ignore"
        [[rule]]
        name = "emergency"
        when.calling_ae = "ER_*"
        priority = "urgent"
    """)
    breast = site.save(scan(Exam("c", description="US BREAST")))
    with listening(site, routes=routes) as ports:
        assert storescu(ports.dicom, site.save(scan()), breast, calling="ER_US1").returncode == 0
        assert ports.stow(site.save(scan("b")), breast).status_code == 200
    assert (priorities(site), incoming(site)) == ([Priority.URGENT.rank, Priority.ROUTINE.rank], [])
