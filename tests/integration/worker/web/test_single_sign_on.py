"""Logins through oidc-provider, a certified OpenID Connect provider that shares no code with thyrad."""

import html
import json
import re
import subprocess
from contextlib import contextmanager

import pytest
from structlog.testing import capture_logs

from pipeline.phantoms.dicom import Exam
from tests.support.commands import ROOT
from tests.support.servers import PROGRAMS, free_port, program
from tests.support.serving import listening
from tests.support.site import scan
from tests.support.web import Visitor

PACKAGES = ROOT / ".programs-npm"
SECRET = "Entra~style.secret+with/signs="
ACCOUNTS = {
    "ash": {"name": "Ruth Ash", "preferred_username": "rash", "roles": ["thyrad-reader"]},
    "birch": {"name": "Al Birch", "roles": ["porters"]},
}


@pytest.fixture(scope="module")
def settings():
    """Those of a `serve` that the provider knows."""
    assert PACKAGES.is_dir(), "`make test` installs the provider"
    port, http_port = free_port(), free_port()
    url = f"http://127.0.0.1:{http_port}"
    client = {"redirect_uris": [f"{url}/login/callback"], "post_logout_redirect_uris": [f"{url}/login"]}
    clients = [
        client | {"client_id": "thyrad", "client_secret": SECRET},
        client | {"client_id": "public", "token_endpoint_auth_method": "none"},
        client | {"client_id": "narrow", "client_secret": SECRET, "scope": "openid profile"},
    ]
    node = PROGRAMS / "node" if (PROGRAMS / "node").exists() else program("node")
    given = json.dumps({"clients": clients, "accounts": ACCOUNTS})
    command = [node, ROOT / "tests/support/openid/provider.mjs", PACKAGES, str(port), given]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as provider:
        try:
            assert "listening\n" in provider.stdout
            yield {
                "oidc_issuer": f"http://127.0.0.1:{port}",
                "oidc_client_secret": SECRET,
                "oidc_scopes": "profile roles",
                "public_url": url,
                "http_port": http_port,
            }
        finally:
            provider.kill()


@contextmanager
def logging_in(site, settings, account, start="/login/start", **changes):
    """Gives the visitor, and the page that their login ends on. With no account they press Cancel."""
    with listening(site, **settings | changes) as ports, Visitor(ports) as visitor:
        visitor.follow_redirects = True
        page = visitor.get(start)
        for prompt in ("login", "consent"):
            if "/interaction/" in page.url.path and account:
                page = visitor.post(page.url, data={"prompt": prompt, "login": account, "password": "any"})
            elif "/interaction/" in page.url.path:
                page = visitor.get(f"{page.url}/abort")
        yield visitor, page


@pytest.mark.parametrize("client", [{}, {"oidc_client_id": "public", "oidc_client_secret": None}])
def test_a_reader_logs_in_and_out(site, settings, client):
    with logging_in(site, settings, "ash", **client) as (visitor, page):
        assert (page.status_code, page.url.port) == (200, settings["http_port"])
        assert site.rows("SELECT name, roles FROM sessions") == [
            {"name": "Ruth Ash (rash)", "roles": "reader"}
        ]
        form = visitor.get(visitor.with_token().post("/logout", json={}).json()["next"]).text
        action, token = (
            html.unescape(re.search(pattern, form)[1]) for pattern in ('action="(.*?)"', 'value="(.*?)"')
        )
        assert visitor.post(action, data={"xsrf": token, "logout": "yes"}).url.path == "/login"
        assert "/interaction/" in visitor.get("/login/start").url.path


def test_a_link_from_the_pacs_opens_its_study_after_the_login(site, settings):
    site.send(scan(Exam("a", accession="A:1 & 2")))
    with listening(site, **settings) as ports, Visitor(ports) as visitor:
        link = "/IHEInvokeImageDisplay?requestType=STUDY&accessionNumber=A%3A1+%26+2"
        page = visitor.get(link, headers={"Accept": "text/html"}, follow_redirects=True)
    start = html.unescape(re.search('href="(/login/start.*?)"', page.text)[1])
    with logging_in(site, settings, "ash", start) as (_, page):
        assert (page.status_code, page.url.path) == (200, "/studies/1")


@pytest.mark.parametrize(
    ("account", "changes", "cause", "remedy"),
    [
        (None, {}, "access_denied", "manages accounts"),
        ("ash", {"oidc_client_secret": "wrong"}, "invalid_client", "THYRAD_OIDC_CLIENT_SECRET"),
        ("ash", {"oidc_client_id": "narrow"}, "invalid_scope", "THYRAD_OIDC_SCOPES"),
        ("ash", {"oidc_scopes": "profile"}, "no roles claim", "THYRAD_OIDC_ROLES_CLAIM"),
        ("birch", {}, "no role", "has no role in thyrad"),
    ],
)
def test_each_refusal_names_its_cause_to_the_user_and_in_the_log(
    site, settings, account, changes, cause, remedy
):
    with capture_logs() as log, logging_in(site, settings, account, **changes) as (_, page):
        assert page.status_code == 403 and remedy in page.json()["detail"]
    (refusal,) = [line for line in log if line["event"] == "login_refused"]
    assert refusal["cause"] == cause and (refusal.get("detail") or "sub" in refusal["claims"])
    assert site.rows("SELECT * FROM sessions") == []
