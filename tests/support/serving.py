"""`thyrad serve`, as a process and inside the test's own, and the senders that call it."""

import fcntl
import io
import resource
import socket
import ssl
import struct
from contextlib import ExitStack, contextmanager

import httpx2
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, UltrasoundImageStorage
from pynetdicom import AE, build_context
from pynetdicom.dsutils import decode, encode
from pynetdicom.pdu import A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import A_ASSOCIATE, MaximumLengthNotification

from tests.support.peers import LOOPBACK
from worker.server.server import Server

TOKEN = "a-long-enough-token"
BOUNDARY = "a-boundary"
MULTIPART = {"Content-Type": f'multipart/related; type="application/dicom"; boundary={BOUNDARY}'}
CLOSING = f"\r\n--{BOUNDARY}--".encode()


def part(content):
    return f"\r\n--{BOUNDARY}\r\nContent-Type: application/dicom\r\n\r\n".encode() + content


class Ports:
    def __init__(self, dicom, http, *, authority=None, token=None):
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.dicom, self.http = dicom, http
        self.url = f"{'https' if authority else 'http'}://{LOOPBACK}:{http}"
        self._verify = ssl.create_default_context(cafile=authority) if authority else False

    def request(self, method, path, headers=None, **options):
        headers = self._headers | (headers or {})
        return httpx2.request(
            method,
            self.url + path,
            headers=headers,
            timeout=90,
            trust_env=False,
            verify=self._verify,
            **options,
        )

    def stow(self, *files, path="/dicom-web/studies", headers=None, **options):
        body = b"".join(part(file if isinstance(file, bytes) else file.read_bytes()) for file in files)
        return self.request(
            "POST", path, content=body + CLOSING, headers=MULTIPART | (headers or {}), **options
        )

    def result(self, study_uid):
        """Once it is no longer pending. The server needs `http_token=TOKEN`."""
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
        for proposal in proposals or [(UltrasoundImageStorage, ExplicitVRLittleEndian)]:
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
    return process, Ports(started["dicom_port"], started["http_port"], token=settings.get("http_token"))


@contextmanager
def listening(site, *, authority=None, **settings):
    """The listeners of a `Site`, which analyses only when the test says so."""
    chosen = site.settings.model_dump() | {"dicom_port": 0, "http_port": 0, **settings}
    server = Server.configure(type(site.settings)(**chosen))
    with server.listening(site.database) as ports:
        yield Ports(*ports, authority=authority, token=settings.get("http_token"))


@contextmanager
def silent_connections(port, count):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
    with ExitStack() as connections:
        yield [connections.enter_context(_silent_connection(port)) for _ in range(count)]


def _silent_connection(port):
    """On a high descriptor: the tests' pynetdicom peers use `select`, which takes only those below 1,024."""
    with socket.create_connection((LOOPBACK, port), 90) as low:
        high = socket.socket(fileno=fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, 1024))
    high.settimeout(90)
    return high


class Caller:
    """An association by hand, for a sender that stalls, breaks off or breaks the rules."""

    def __init__(self, port):
        context = build_context(UltrasoundImageStorage, ExplicitVRLittleEndian)
        context.context_id = 1
        length = MaximumLengthNotification()
        request = A_ASSOCIATE()
        request.application_context_name = "1.2.840.10008.3.1.1.1"
        request.calling_ae_title, request.called_ae_title = "ROUTER", "THYRAD"
        request.presentation_context_definition_list, request.user_information = [context], [length]
        self.socket = socket.create_connection((LOOPBACK, port), timeout=90)
        self._stream = self.socket.makefile("rb")
        self.socket.sendall(A_ASSOCIATE_RQ(request).encode())
        assert self.read_pdu()[0] == 2

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stream.close()
        self.socket.close()

    def read_pdu(self):
        kind, length = struct.unpack(">BxL", self._stream.read(6))
        return kind, self._stream.read(length)

    def send(self, content, *, command=False, last=False, context=1):
        lengths = struct.pack(">BxLL", 4, len(content) + 6, len(content) + 2)
        self.socket.sendall(lengths + bytes([context, command | last << 1]) + content)

    def begin_store(self, field=1):
        self.send(command_set(field), command=True, last=True)

    def status(self):
        _, fragment = self.read_pdu()
        return decode(io.BytesIO(fragment[6:]), True, True).Status

    def store(self, content):
        self.begin_store()
        self.send(content, last=True)
        return self.status()


def command_set(field=1):
    command = Dataset()
    command.AffectedSOPClassUID, command.AffectedSOPInstanceUID = UltrasoundImageStorage, "1.2.3"
    command.CommandField, command.MessageID, command.CommandDataSetType = field, 1, 0
    return encode(command, True, True)


def data_set(dataset):
    return encode(dataset, False, True)


def incoming(site):
    return list((site.settings.spool / "incoming").iterdir())
