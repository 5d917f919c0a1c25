"""`thyrad serve` in real processes, between programs that we did not write."""

import json
import signal
import socket
from dataclasses import replace

import psutil
import pydicom
from dicomweb_client import DICOMwebClient

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam, save
from pipeline.phantoms.study import random_study
from tests.support.commands import thyrad  # noqa: F401
from tests.support.pacs import KEY_IMAGE, REPORT, errors_in
from tests.support.peers import LOOPBACK, orthanc, storescu  # noqa: F401
from tests.support.servers import broker, free_port, outage, wait_until  # noqa: F401
from tests.support.serving import CLOSING, MULTIPART, TOKEN, Caller, data_set, part, start_serving
from tests.support.site import SUSPICIOUS, scan

# ruff: noqa: F811

PATIENT = Patient(id="ID-73519", name="Zyxwood^Quillon", age_years=50)


def test_orthanc_forwards_a_study_and_gets_its_report_with_no_loop(thyrad, orthanc, tmp_path):
    study = random_study(1, nodules=1, healthy=1)
    study = replace(study, exam=replace(study.exam, patient=PATIENT))
    files = study.write(tmp_path / "study")
    settings = {
        "destination": orthanc.dicom_url,
        "delivery_mode": "all",
        "http_token": TOKEN,
        "dicom_callers": f"ORTHANC@{LOOPBACK}",
    }
    server, ports = start_serving(thyrad, processes=1, log_level="debug", quiet_seconds=600, **settings)
    orthanc.forwards_everything_to_thyrad(ports.dicom)
    orthanc.start()

    def received():
        return sum(event["queued"] for event in server.events("images_received"))

    orthanc.upload(*files)
    server.wait_until(lambda: received() == len(files), "the study to be forwarded")
    ports.request("POST", f"/api/studies/{study.exam.study_uid}/complete").raise_for_status()
    server.wait_for("report_delivered")
    result = ports.result(study.exam.study_uid)
    sent = {pydicom.dcmread(file).SOPInstanceUID for file in files}
    ours = [orthanc.download(uid) for uid in orthanc.instances().keys() - sent]
    classes = sorted(pydicom.dcmread(file).SOPClassUID for file in ours)
    assert (result["status"], classes) == ("graded", [KEY_IMAGE] * len(result["nodules"]) + [REPORT])
    assert [errors_in(file) for file in ours] == [[]] * len(ours)
    assert len(orthanc.request("GET", "/studies").json()) == 1

    server.wait_until(
        lambda: len(server.events("own_result_dropped")) == len(ours), "the report to come back"
    )
    for file in ours:  # And as a PACS that rewrites the manufacturer would send it.
        dataset = pydicom.dcmread(file)
        dataset.Manufacturer = "a PACS"
        answer = storescu(ports.dicom, save(dataset, file), calling="ORTHANC", options=["--propose-jpeg8"])
        assert answer.returncode == 0
    assert len(server.events("own_result_dropped")) == 2 * len(ours)
    assert ports.request("GET", f"/api/studies/{study.exam.study_uid}").json() == result
    assert (result["revision"], len(result["images"]), server.stop()) == (1, len(files), 0)


def test_intake_goes_on_without_redis_and_a_worker_finishes_it(thyrad, broker, tmp_path):
    thyrad.module = "tests.support.faulty_thyrad"
    thyrad.settings |= {"broker_url": broker.url, "quiet_seconds": 0}
    with outage(broker):
        _, ports = start_serving(thyrad, http_token=TOKEN)
        assert storescu(ports.dicom, save(scan(shade=SUSPICIOUS), tmp_path / "a.dcm")).returncode == 0
        client = DICOMwebClient(f"{ports.url}/dicom-web", headers={"Authorization": f"Bearer {TOKEN}"})
        client.store_instances([pydicom.dcmread(save(scan("b"), tmp_path / "b.dcm"))])
    thyrad.start("worker", processes=1)
    assert [ports.result(Exam(key).study_uid)["status"] for key in "ab"] == ["graded", "no_nodule"]


def test_rule_9_no_patient_is_logged_memory_stays_flat_and_sigterm_drains(thyrad, broker, tmp_path):
    server, ports = start_serving(thyrad, broker_url=broker.url, log_level="debug")
    exam = Exam("a", PATIENT, accession="ACC-88417")
    send_large_files(ports, psutil.Process(server.process.pid), exam, tmp_path)
    send_faulty_requests(ports, exam)

    content = data_set(scan(exam, 3))
    with Caller(ports.dicom) as busy, Caller(ports.dicom) as idle:
        busy.begin_store()
        busy.send(content[:-100])
        wait_until(lambda: any((tmp_path / "home/spool/incoming").iterdir()))
        server.signal_all(signal.SIGTERM)
        assert idle.socket.recv(1) == b""
        assert storescu(ports.dicom, tmp_path / "header.dcm").returncode != 0
        busy.send(content[-100:], last=True)
        assert busy.status() == 0
    assert server.process.wait(60) == 0
    assert len(thyrad.json("results")[0]["images"]) == 3

    log = server.log.read_text()
    events = {json.loads(line)["event"] for line in log.splitlines()}
    assert {"image_refused", "association_aborted", "request_rejected", "serve_stopped"} <= events
    names = "".join(map(str, (tmp_path / "home").rglob("*")))
    for secret in (PATIENT.id, "Zyxwood", exam.accession, exam.study_uid, exam.sop_uid(1)):
        assert secret not in log + names


def send_large_files(ports, process, exam, folder, megabytes=96):
    """Measured as each last block goes out, when a receiver that gathered the file would hold all of it."""
    before, grown = process.memory_info().rss, []

    def blocks():
        yield from [bytes(1 << 20)] * megabytes
        grown.append(process.memory_info().rss - before)

    def body():
        yield part(save(scan(exam, 2), folder / "header.dcm").read_bytes())
        yield from blocks()
        yield CLOSING

    with Caller(ports.dicom) as caller:
        caller.begin_store()
        caller.send(data_set(scan(exam, 1)))
        for block in blocks():
            caller.send(block)
        caller.send(b"", last=True)
        assert caller.status() == 0
    assert ports.request("POST", "/dicom-web/studies", content=body(), headers=MULTIPART).status_code == 200
    assert len(grown) == 2 and max(grown) < (megabytes << 20) / 3


def send_faulty_requests(ports, exam):
    """Each puts the patient where a library would quote it."""
    name = f"{PATIENT.name} {PATIENT.id}".encode()
    with Caller(ports.dicom) as caller:
        caller.store(name)
        caller.send(name, command=True, last=True)
        caller.read_pdu()
    request = (
        b"\0\1\0\0" + (b"\1Zyxwood".ljust(16) * 2) + bytes(32) + b"\x10\0\0\x50" + name.ljust(0x50, b"!")
    )
    for port, content in (
        (ports.dicom, b"\1\0" + len(request).to_bytes(4) + request),
        (ports.http, name + b"\r\n\r\n"),
    ):
        with socket.create_connection((LOOPBACK, port), timeout=60) as connection:
            connection.sendall(content)
            connection.recv(1)
    ports.stow(name, path=f"/dicom-web/studies/{exam.study_uid}")
    ports.request(
        "POST", "/dicom-web/studies", content=b"--a-boundary\r\n" + name + b":\r\n", headers=MULTIPART
    )
    ports.request("GET", f"/api/studies/{exam.study_uid}?wait={PATIENT.id}")
    ports.request("GET", f"/api/studies/{exam.study_uid}", headers={"Origin": PATIENT.id})
