"""Peers that connect and say nothing, say it oddly, or take their time."""

import resource
import socket
import struct
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.uid import ExplicitVRLittleEndian, UltrasoundImageStorage
from structlog.testing import capture_logs

from tests.support.certificates import new_identity
from tests.support.peers import LOOPBACK, echoscu, storescu
from tests.support.servers import program, wait_until
from tests.support.serving import (
    CLOSING,
    MULTIPART,
    Caller,
    Ports,
    data_set,
    listening,
    part,
    silent_connections,
    start_serving,
)
from tests.support.site import scan
from worker.server.dicom import listener as dicom
from worker.server.dicom.negotiation import Negotiation
from worker.server.dicom.pdu import ProtocolError
from worker.server.http import listener as http

ACCEPTED, ABORT = 2, 7


def test_more_silent_connections_than_open_files_stop_nothing_and_log_one_line_a_port(thyrad, site, broker):
    serve, ports = start_serving(thyrad, broker_url=broker.url, metrics_port=0)
    metrics = Ports(None, serve.events("watching_started")[0]["port"])
    wait_until(lambda: metrics.request("GET", "/readyz").status_code == 200)
    for process in [parent := psutil.Process(serve.process.pid), *parent.children()]:
        process.rlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    for number, port in enumerate((ports.http, ports.dicom, metrics.http)):
        with silent_connections(port, 1050):
            assert ports.stow(site.save(scan("stow", number + 1))).status_code == 200
            assert storescu(ports.dicom, site.save(scan("c-store", number + 1))).returncode == 0
            assert metrics.request("GET", "/readyz").status_code == 200
    assert sorted(event["listener"] for event in serve.events("connections_dropped")) == [
        "dicom",
        "http",
        "metrics",
    ]
    assert serve.log.stat().st_size < 10_000


def test_an_upload_outlasts_a_crowd_of_silent_connections(site, monkeypatch):
    monkeypatch.setattr(http, "MAX_CONNECTIONS", 8)
    content = part(site.save(scan()).read_bytes())
    with listening(site) as ports:

        def slowly():
            yield content
            wait_until(site.spool.in_transit)
            with silent_connections(ports.http, 40) as crowd:
                assert crowd[30].recv(1) == b""
            yield CLOSING

        assert ports.request("POST", "/dicom-web/studies", MULTIPART, content=slowly()).status_code == 200


@pytest.mark.parametrize("tls", [False, True])
def test_a_peer_that_never_finishes_its_greeting_is_hung_up_on(site, monkeypatch, tmp_path, tls):
    monkeypatch.setattr("worker.common.listener.GREETING_SECONDS", 0.2)
    monkeypatch.setattr(dicom, "GREETING_SECONDS", 600)
    identity = new_identity(tmp_path, "thyrad") if tls else None
    secured = {"tls_certificate": identity.certificate, "tls_key": identity.key} if tls else {}
    with listening(site, **secured) as ports:
        for port, opening in ((ports.http, b"GET / HT"), (ports.dicom, b"\1\0")):
            with socket.create_connection((LOOPBACK, port), 30) as connection:
                connection.sendall(b"\x16\x03" if tls else opening)
                while connection.recv(100):  # An alert may come first. A timeout fails the test.
                    pass


def item(kind, value):
    return struct.pack(">BxH", kind, len(value)) + value


def request(*, called=b"THYRAD          ", calling=b"ROUTER          ", pad=b"", extra=b"", user=b""):
    syntaxes = item(0x30, UltrasoundImageStorage.encode() + pad) + item(
        0x40, ExplicitVRLittleEndian.encode() + pad
    )
    return (
        struct.pack(">H2x16s16s32x", 1, called, calling)
        + item(0x10, b"1.2.840.10008.3.1.1.1" + pad)
        + extra
        + item(0x20, b"\1\0\0\0" + syntaxes + extra)
        + item(0x50, item(0x51, (16384).to_bytes(4)) + item(0x52, b"1.2.3") + user)
    )


ODDITIES = {
    "an unknown item": {"extra": item(0x77, b"new")},
    "an unknown user item": {"user": item(0x5F, b"new")},
    "titles padded with NUL": {"called": b"THYRAD", "calling": b"ROUTER"},
    "old bytes after the NUL": {"calling": b"ROUTER\0\xff\x01"},
    "UIDs padded with NUL": {"pad": b"\0"},
    "a long version name": {"user": item(0x55, b"SCANNER VERSION 12.3.4 BUILD 5")},
    "an empty version name": {"user": item(0x55, b"")},
    "a version name that is not ASCII": {"user": item(0x55, b"V\xe9rsion\\1\0")},
}


def answer_to(port, body, before_reading=lambda: None):
    with socket.create_connection((LOOPBACK, port), 90) as connection, connection.makefile("rb") as stream:
        connection.sendall(struct.pack(">BxL", 1, len(body)) + body)
        before_reading()
        kind, length = struct.unpack(">BxL", stream.read(6))
        return kind, stream.read(length)


def dcmtk_answer_to(body, folder):
    """As under inetd, since `storescp` itself would listen on every interface."""
    with socket.create_server((LOOPBACK, 0)) as listener, ExitStack() as running:

        def start():
            with listener.accept()[0] as call:
                command = [Path(program("dcmdump")).with_name("storescp"), "--inetd", "--ignore", "--quiet"]
                running.enter_context(subprocess.Popen(command, stdin=call, stdout=call, cwd=folder))

        return answer_to(listener.getsockname()[1], body, start)


def test_odd_requests_that_dcmtk_accepts_are_accepted_and_still_meet_the_allow_list(site, tmp_path):
    chosen = item(0x21, b"\1\0\0\0" + item(0x40, ExplicitVRLittleEndian.encode()))
    with listening(site, dicom_callers="ROUTER") as ports:
        for name, oddity in ODDITIES.items():
            kind, answer = answer_to(ports.dicom, request(**oddity))
            assert (kind, chosen in answer) == (ACCEPTED, True), name
            assert dcmtk_answer_to(request(**oddity), tmp_path)[0] == ACCEPTED, name
        assert answer_to(ports.dicom, request(calling=b"STRANGER"))[0] != ACCEPTED


@given(st.integers(0, len(request())), st.binary(max_size=8), st.integers(0, 8))
def test_any_damaged_request_is_answered_or_refused_in_plain_words(at, inserted, removed):
    try:
        negotiation = Negotiation(request()[:at] + inserted + request()[at + removed :])
    except ProtocolError as error:
        assert "cannot be read" in str(error)
    else:
        assert negotiation.acceptance()[0] == ACCEPTED
        assert all(
            text.isprintable() for text in (negotiation.calling, negotiation.called, *negotiation.undecodable)
        )


def test_an_association_may_idle_between_images_and_its_end_is_logged(site, ports, monkeypatch):
    monkeypatch.setattr(dicom, "SILENCE_SECONDS", 0.2)
    with capture_logs() as log, Caller(ports.dicom) as scanner:
        time.sleep(0.6)
        monkeypatch.setattr(dicom, "SILENCE_SECONDS", 60)
        monkeypatch.setattr(dicom, "IDLE_SECONDS", 0.2)
        assert scanner.store(data_set(scan())) == 0
        assert scanner.read_pdu()[0] == ABORT
    (closed,) = [line for line in log if line["event"] == "association_closed"]
    assert (closed["calling"], closed["cause"]) == ("ROUTER", "it sent nothing for 0.2 s")


def test_an_idle_association_makes_way_only_when_its_place_is_needed(site, monkeypatch):
    with listening(site, max_associations=1) as ports, Caller(ports.dicom) as idle, capture_logs() as log:
        assert echoscu(ports.dicom).returncode != 0
        monkeypatch.setattr(dicom, "SILENCE_SECONDS", 0.01)
        wait_until(lambda: answer_to(ports.dicom, request())[0] == ACCEPTED)
        assert idle.socket.recv(1) == b""
    assert [line for line in log if "needed its place" in line.get("cause", "")]
