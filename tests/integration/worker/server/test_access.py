"""The allow-list, the token and TLS."""

import socket

import httpx2
import pytest

from pipeline.phantoms.dicom import Exam
from tests.support.certificates import new_identity
from tests.support.peers import LOOPBACK, echoscu, storescu
from tests.support.serving import TOKEN, Ports, listening
from tests.support.site import scan
from worker.common.errors import ListenError, SettingsError
from worker.store.tables import images

STUDY = Exam("a").study_uid
ROUTES = [
    ("POST", "/dicom-web/studies"),
    ("POST", f"/dicom-web/studies/{STUDY}"),
    ("POST", f"/api/studies/{STUDY}/urgent"),
    ("POST", f"/api/studies/{STUDY}/complete"),
    ("GET", f"/api/studies/{STUDY}"),
]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "client", "stranger"):
        new_identity(folder, name)
    return folder


def test_only_listed_callers_are_let_in(site, tmp_path):
    routes = tmp_path / "routes.toml"
    routes.write_text("[[rule]]\nname = 'urgent'\nwhen.called_ae = 'THYRAD_STAT'\npriority = 'urgent'")
    with listening(site, dicom_callers="PACS@127.0.0.0/31, FAR@127.0.0.9, ANYWHERE", routes=routes) as ports:
        for calling, called in (("PACS", "THYRAD"), ("ANYWHERE", "THYRAD"), ("PACS", "THYRAD_STAT")):
            assert echoscu(ports.dicom, calling=calling, called=called).returncode == 0
        for calling in ("FAR", "STRANGER", "pacs"):
            assert "Calling AE Title Not Recognized" in echoscu(ports.dicom, calling=calling).stdout
        assert "Called AE Title Not Recognized" in echoscu(ports.dicom, calling="PACS", called="OTHER").stdout
    with listening(site, dicom_callers="FAR@127.0.0.9") as ports:
        assert storescu(ports.dicom, site.save(scan()), calling="FAR").returncode != 0
    assert site.count(images) == 0


def test_every_route_needs_the_token(site):
    file = site.save(scan())
    with listening(site, http_token=TOKEN) as served:
        ports = Ports(served.dicom, served.http)
        for method, path in ROUTES:
            for offered in ("", TOKEN, f"Bearer {TOKEN[:-1]}", "Basic !", f"Basic {TOKEN}", "Bearer é"):
                response = ports.request(method, path, headers={"Authorization": offered.encode()})
                assert response.status_code == 401
        assert (ports.stow(file).status_code, site.count(images)) == (401, 0)
        assert ports.stow(file, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
        assert ports.stow(file, auth=("router", TOKEN)).status_code == 200
        assert ports.request("GET", "/healthz").status_code == 200
        assert ports.request("GET", "/docs").status_code == 404


def test_with_no_token_a_web_page_cannot_reach_in(site, ports):
    site.send(scan())
    for method, path in ROUTES:
        for headers in ({"Origin": "https://pages.example"}, {"Host": "rebound.example"}):
            assert ports.request(method, path, headers=headers).status_code == 403


def test_with_no_token_nobody_is_given_a_result(site, ports):
    site.send(scan())
    site.drain()
    response = ports.request("GET", f"/api/studies/{STUDY}")
    assert (response.status_code, list(response.json())) == (403, ["detail"])


def test_tls_on_both_ports_with_a_certificate_asked_of_dicom_callers(site, keys):
    def as_(name):
        return ["+tls", keys / f"{name}.key", keys / f"{name}.pem", "-pw", "+cf", keys / "server.pem"]

    ours = {"tls_certificate": keys / "server.pem", "tls_key": keys / "server.key"}
    authority = keys / "server.pem"
    with (
        listening(site, authority=authority, tls_client_ca=keys / "client.pem", **ours) as ports,
        socket.create_connection((LOOPBACK, ports.dicom)) as stalled,
    ):
        stalled.sendall(b"\x16")  # A handshake that never goes on must hold up nobody.
        for options in ([], ["+tla", "+cf", authority], as_("stranger")):
            assert storescu(ports.dicom, site.save(scan()), options=options).returncode != 0
        with pytest.raises(httpx2.TransportError):
            httpx2.get(f"http://{LOOPBACK}:{ports.http}/healthz", trust_env=False)
        assert site.count(images) == 0
        assert storescu(ports.dicom, site.save(scan()), options=as_("client")).returncode == 0
        assert ports.stow(site.save(scan(number=2))).status_code == 200
    assert site.count(images) == 2


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"tls_key": "server.key"}, "need THYRAD_TLS_CERTIFICATE"),
        ({"tls_certificate": "absent.pem"}, "No such file"),
        ({"tls_certificate": "server.pem", "tls_key": "client.key"}, "its unencrypted key"),
        (
            {"tls_certificate": "server.pem", "tls_key": "server.key", "tls_client_ca": "server.key"},
            "CLIENT_CA",
        ),
    ],
)
def test_tls_that_is_half_set_up_is_an_error_and_never_plain_text(site, keys, files, complaint):
    settings = {name: keys / file for name, file in files.items()}
    with pytest.raises(SettingsError, match=complaint), listening(site, **settings):
        pass


def test_a_port_that_is_taken_is_named(site, ports):
    with pytest.raises(ListenError, match="THYRAD_DICOM_PORT"), listening(site, dicom_port=ports.dicom):
        pass
