"""C-STORE and STOW-RS, to a real Orthanc and to servers on loopback that answer badly."""

import json
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydicom.uid import ImplicitVRLittleEndian

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.certificates import new_identity
from tests.support.pacs import KEY_IMAGE, REPORT, dsrdump, errors_in, pacs  # noqa: F401
from tests.support.peers import orthanc  # noqa: F401
from tests.support.servers import free_port
from tests.support.site import SUSPICIOUS, Site, scan
from worker.common.errors import DeliveryError, SettingsError, UndeliverableError, UnreachableError
from worker.delivery.render_process import render_and_spool
from worker.delivery.sender import OutboxSender
from worker.delivery.transport import connector_for
from worker.settings import Settings, load_settings
from worker.settings.delivery import DeliveryMode

# ruff: noqa: F811

NAME = "Yamada^Tarou=山田^太郎"


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """The path and the UID of a report, and of its key image, as the outbox keeps them."""
    folder = tmp_path_factory.mktemp("objects")
    site = Site(folder, f"sqlite:///{folder / 'thyrad.db'}")
    site.configure(delivery_mode=DeliveryMode.ALL)
    nowhere = Settings(destination=f"dicom://PACS@127.0.0.1:{free_port()}").destination_address
    with site.database:
        outbox_sender = OutboxSender(site.settings, site.database, nowhere, render_and_spool)
        site.send(scan(Exam("a", Patient("1", name=NAME)), shade=SUSPICIOUS))
        site.drain()
        outbox_sender.run_once()
        rows = site.rows("SELECT digest, sop_uid FROM delivery_objects ORDER BY number")
    return [(site.spool.path(row["digest"]), row["sop_uid"]) for row in rows]


@pytest.fixture(scope="module")
def identities(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    return new_identity(folder, "pacs"), new_identity(folder, "thyrad", address="127.0.0.2")


def send(objects, destination, **changes):
    settings = Settings(destination=destination, **changes)
    with connector_for(settings.destination_address, settings)() as store:
        for path, sop_uid in objects:
            store(path, sop_uid)


def test_orthanc_stores_by_either_protocol_what_other_programs_can_read(objects, orthanc):
    orthanc.start()
    for destination in (orthanc.dicom_url, orthanc.dicomweb_url):
        send(objects * 2, destination)
        report, capture = (orthanc.download(sop_uid) for _, sop_uid in objects)
        assert errors_in(report) == errors_in(capture) == []
        assert "Kwak TI-RADS 5" in dsrdump(report)
        (study,) = orthanc.request("GET", "/studies?expand").json()
        assert study["PatientMainDicomTags"]["PatientName"] == NAME
        assert len(orthanc.instances()) == 2
        orthanc.request("DELETE", f"/studies/{study['ID']}")
    with pytest.raises(UnreachableError):
        send(objects, orthanc.dicom_url, ae_title="STRANGER")


def test_dicom_over_tls_needs_both_sides_certificates(objects, orthanc, identities):
    theirs, ours = identities
    orthanc.configuration |= {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": str(theirs.certificate),
        "DicomTlsPrivateKey": str(theirs.key),
        "DicomTlsTrustedCertificates": str(ours.certificate),
        "DicomTlsRemoteCertificateRequired": True,
    }
    orthanc.start()
    destination = orthanc.dicom_url.replace("dicom:", "dicom+tls:")
    mutual = {"destination_certificate": ours.certificate, "destination_key": ours.key}
    for wrong in ({"destination_ca": theirs.certificate}, mutual):
        with pytest.raises(UnreachableError):
            send(objects, destination, delivery_timeout_seconds=3, **wrong)
    assert orthanc.instances() == {}
    send(objects, destination, destination_ca=theirs.certificate, **mutual)
    assert len(orthanc.instances()) == 2


@pytest.mark.parametrize("status", [0x0000, 0xB000, 0xB007, 0x0111])
def test_a_warning_or_a_duplicate_counts_as_stored(objects, pacs, status):
    pacs.answer = lambda event: status
    send(objects[:1], pacs.url)
    assert len(pacs.offers) == 1


@pytest.mark.parametrize(
    ("status", "error"),
    [(0xA700, DeliveryError), (0xC211, DeliveryError), (0xA900, UndeliverableError), (0xFE00, DeliveryError)],
)
def test_any_other_status_is_a_failure_that_names_it(objects, pacs, status, error):
    pacs.answer = lambda event: status
    with pytest.raises(DeliveryError, match=f"{status:04X}") as raised:
        send(objects[:1], pacs.url)
    assert raised.type is error


def test_an_old_pacs_gets_what_it_accepts_and_the_rest_is_named(objects, pacs):
    pacs.stop()
    pacs.classes, pacs.syntax = [KEY_IMAGE], ImplicitVRLittleEndian
    pacs.start()
    with pytest.raises(UndeliverableError, match="does not accept Comprehensive SR"):
        send(objects[::-1], pacs.url)
    assert [str(each.PatientName) for each in pacs.stored(KEY_IMAGE)] == [NAME]
    assert pacs.stored(REPORT) == []


def test_a_pacs_that_rejects_aborts_or_says_nothing_has_stored_nothing(objects, pacs):
    with pytest.raises(UnreachableError, match="called ae title not recognised"):
        send(objects, pacs.url.replace("PACS@", "OTHER@"))
    pacs.answer = lambda event: event.assoc.abort() or 0x0000
    with pytest.raises(UnreachableError):
        send(objects, pacs.url, delivery_timeout_seconds=2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for start in ("dicom://PACS@", "http://"):
            with pytest.raises(UnreachableError):
                send(objects, f"{start}127.0.0.1:{silent.getsockname()[1]}", delivery_timeout_seconds=0.2)


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers["Authorization"]))
        code, body = self.server.answer
        self.send_response(code)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.requests, server.place = [], f"127.0.0.1:{server.server_port}/dicom-web"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def listing(sequence, attribute, value):
    return {sequence: {"Value": [{attribute: {"Value": [value]}}]}}


def stored(sop_uid):
    return 200, listing("00081199", "00081155", sop_uid)


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        ((200, "<html>Please log in</html>"), DeliveryError, "did not list"),
        (stored("1.2.3"), DeliveryError, "did not list"),
        ((202, listing("00081198", "00081197", 0xA700)), DeliveryError, "A700"),
        ((409, listing("00081198", "00081197", 0x0122)), UndeliverableError, "SOP class not supported"),
        ((307, ""), DeliveryError, "307"),
        ((401, f"No access to {NAME}"), DeliveryError, "HTTP 401 Unauthorized$"),
        ((415, ""), UndeliverableError, "415"),
        ((503, ""), DeliveryError, "503"),
    ],
)
def test_only_an_answer_that_lists_the_object_counts_as_stored(objects, web, answer, error, words):
    web.answer = answer
    with pytest.raises(DeliveryError, match=words) as raised:
        send(objects[:1], f"http://{web.place}")
    assert (raised.type, len(web.requests)) == (error, 1)


def test_rule_9_https_goes_only_to_the_configured_host_with_its_token(objects, web, identities, monkeypatch):
    theirs, ours = identities
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", "")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    web.get_request = lambda: (context.wrap_socket(web.socket.accept()[0], server_side=True), ("", 0))
    web.answer, url = stored(objects[0][1]), f"https://{web.place}/"
    context.load_cert_chain(*ours)  # For another address.
    for trusted in (None, ours.certificate):
        with pytest.raises(UnreachableError, match="CERTIFICATE_VERIFY_FAILED"):
            send(objects[:1], url, destination_ca=trusted)
    context.load_cert_chain(*theirs)
    send(objects[:1], url, destination_ca=theirs.certificate, destination_token="secret")
    assert web.requests == [("/dicom-web/studies", "Bearer secret")]


@pytest.mark.parametrize(
    "url",
    ["dicom://127.0.0.1:104", "dicom://PACS@127.0.0.1", "ftp://me:secret@127.0.0.1", "http://me:secret@[::1"],
)
def test_a_bad_destination_is_refused_without_its_password(monkeypatch, url):
    monkeypatch.setenv("THYRAD_DESTINATION", url)
    with pytest.raises(SettingsError, match="THYRAD_DESTINATION is not valid") as raised:
        load_settings()
    assert "secret" not in str(raised.value)


def test_a_certificate_is_never_ignored_and_a_password_never_shown(tmp_path):
    settings = Settings(
        destination="http://me:secret@127.0.0.1/dicom-web", destination_ca=tmp_path / "ca.pem"
    )
    assert str(settings.destination_address) == "http://127.0.0.1/dicom-web"
    with pytest.raises(SettingsError, match="A certificate is set"):
        connector_for(settings.destination_address, settings)
