"""`thyrad serve`, as a process and inside the test's own, and the senders that call it."""

import ssl
from contextlib import contextmanager

import httpx
from pynetdicom import AE

from tests.support.peers import LOOPBACK
from worker.serving.server import Server

BOUNDARY = "a-boundary"
MULTIPART = {"Content-Type": f'multipart/related; type="application/dicom"; boundary={BOUNDARY}'}
CLOSING = f"\r\n--{BOUNDARY}--".encode()


def part(content):
    return f"\r\n--{BOUNDARY}\r\nContent-Type: application/dicom\r\n\r\n".encode() + content


class Ports:
    def __init__(self, dicom, http, *, authority=None):
        self.dicom, self.http = dicom, http
        self.url = f"{'https' if authority else 'http'}://{LOOPBACK}:{http}"
        self._verify = ssl.create_default_context(cafile=authority) if authority else False

    def request(self, method, path, **options):
        return httpx.request(
            method, self.url + path, timeout=90, trust_env=False, verify=self._verify, **options
        )

    def stow(self, *files, path="/dicom-web/studies", headers=None, **options):
        body = b"".join(part(file if isinstance(file, bytes) else file.read_bytes()) for file in files)
        return self.request(
            "POST", path, content=body + CLOSING, headers=MULTIPART | (headers or {}), **options
        )

    def result(self, study_uid):
        """Once it is no longer pending."""
        for _ in range(8):
            result = self.request("GET", f"/api/studies/{study_uid}?wait=15").raise_for_status().json()
            if result["status"] != "pending":
                break
        return result

    @contextmanager
    def association(self, *proposals, calling="ROUTER", called="THYRAD"):
        """`proposals` are pairs of a SOP class and transfer syntaxes."""
        entity = AE(calling)
        entity.acse_timeout = entity.dimse_timeout = 90
        for proposal in proposals or [("1.2.840.10008.5.1.4.1.1.6.1", "1.2.840.10008.1.2.1")]:
            entity.add_requested_context(*proposal)
        association = entity.associate(LOOPBACK, self.dicom, ae_title=called)
        try:
            yield association
        finally:
            association.release()


def start_serving(thyrad, **settings):
    """A `thyrad serve` process that is listening, and its ports."""
    process = thyrad.start("serve", **{"dicom_port": 0, "http_port": 0, **settings})
    process.wait_for("serve_started")
    (started,) = process.events("serve_started")
    return process, Ports(started["dicom_port"], started["http_port"])


@contextmanager
def listening(site, *, authority=None, **settings):
    """The listeners of a `Site`, which analyses only when the test says so."""
    chosen = site.settings.model_dump() | {"dicom_port": 0, "http_port": 0, **settings}
    server = Server.configure(type(site.settings)(**chosen))
    with server.listening(site.database) as ports:
        yield Ports(*ports, authority=authority)
