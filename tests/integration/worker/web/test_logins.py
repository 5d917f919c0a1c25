"""Private links, OpenID Connect, and the life of a session."""

import sys
import time

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from tests.support.provider import ASH, new_key
from tests.support.servers import free_port
from tests.support.serving import listening
from tests.support.web import Visitor, private_link
from worker.cli import link as link_command
from worker.cli.app import app
from worker.common.errors import SettingsError
from worker.settings import Settings
from worker.store.columns import Now
from worker.store.tables.logins import login_links, sessions
from worker.web.links import may_print_link
from worker.web.oidc import user_of
from worker.web.users import Role


def trail(site):
    return [(row["actor"], row["action"]) for row in site.rows("SELECT * FROM audit_events ORDER BY id")]


def test_a_link_works_once_and_the_database_holds_no_secret(site, ports):
    secret, late = (private_link(site, ports).partition("#")[2] for _ in range(2))
    stored, visitor = site.rows("SELECT * FROM login_links"), Visitor(ports)
    assert "name" in visitor.post("/login", json={"secret": secret, "name": " "}).json()["detail"]
    cookie = visitor.post("/login", json={"secret": secret, "name": "Dr Ash"}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    stored = str([stored, site.rows("SELECT * FROM sessions"), site.rows("SELECT * FROM audit_events")])
    assert secret not in stored and visitor.cookies["thyrad-session"] not in stored
    assert visitor.post("/login", json={"secret": secret, "name": "Dr Birch"}).status_code == 403
    site.execute(update(login_links).values(expires_at=Now(-1)))
    assert visitor.post("/login", json={"secret": late, "name": "Dr Birch"}).status_code == 403
    assert trail(site) == [("Dr Ash", "login")]


def test_the_command_fixes_the_name_and_the_roles_of_its_link(site, ports, monkeypatch):
    monkeypatch.setattr(link_command, "start", lambda: site.settings)
    printed = CliRunner().invoke(app, ["link", "--name", "Dr Ash", "--role", "viewer"]).stdout.strip()
    address, _, secret = printed.partition("#")
    assert address == "http://127.0.0.1:8104/login?named=1"
    Visitor(ports).post("/login", json={"secret": secret, "name": "Dr Birch"}).raise_for_status()
    assert site.rows("SELECT name, roles FROM sessions") == [{"name": "Dr Ash", "roles": "viewer"}]


def test_serve_prints_no_link_where_its_output_is_collected(monkeypatch):
    monkeypatch.delenv("JOURNAL_STREAM", raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: False)
    assert may_print_link(Settings())
    assert not may_print_link(Settings(host="0.0.0.0"))
    assert not may_print_link(Settings(database_url="postgresql://thyrad@localhost/thyrad"))
    monkeypatch.setenv("JOURNAL_STREAM", "8:1")
    assert not may_print_link(Settings())
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert may_print_link(Settings(host="0.0.0.0"))
    assert not may_print_link(Settings(oidc_issuer="https://login.example"))


def test_a_session_ends_when_idle_when_old_and_at_logout(database_url, site, visit):
    visitor = visit()
    site.execute(update(sessions).values(seen_at=Now(-59 * 60)))
    assert visitor.get("/worklist").status_code == 200
    assert site.count(sessions, sessions.c.seen_at > Now(-30 * 60)) == 1
    site.execute(update(sessions).values(seen_at=Now(-61 * 60)))
    assert visitor.get("/worklist").status_code == 401

    visitor = visit()
    site.execute(update(sessions).values(expires_at=Now(-1)))
    assert visitor.get("/worklist").status_code == 401

    visitor = visit()
    copied = {"Cookie": f"thyrad-session={visitor.cookies['thyrad-session']}"}
    assert visitor.post("/logout", json={}).json() == {"next": "/login"}
    assert (visitor.get("/worklist", headers=copied).status_code, site.count(sessions)) == (401, 0)


def test_behind_https_the_cookie_never_travels_in_the_clear(site):
    with listening(site, public_url="https://thyrad.example") as ports:
        secret = private_link(site, ports, name="Dr Ash").partition("#")[2]
        headers = Visitor(ports).post("/login", json={"secret": secret}).headers
    assert headers["Set-Cookie"].startswith("__Host-") and "Secure" in headers["Set-Cookie"]
    assert "Strict-Transport-Security" in headers


@pytest.fixture
def hospital(site, provider):
    port = free_port()
    with listening(site, http_port=port, **provider.settings(f"http://127.0.0.1:{port}")) as ports:
        yield ports


def back_from_provider(visitor, page="/"):
    """The address that the provider sends the browser back to."""
    away = visitor.get("/login/start", params={"next": page}).headers["Location"]
    return visitor.get(away).headers["Location"]


def test_a_login_begun_at_one_replica_ends_at_another_and_logout_ends_it_at_both(site, provider, hospital):
    visitor = Visitor(hospital)
    with listening(site, **provider.settings(hospital.url)) as second:
        callback = back_from_provider(visitor, "/studies/7").replace(hospital.url, second.url)
        assert visitor.get(callback).headers["Location"] == "/studies/7"
        copied = {"Cookie": f"thyrad-session={visitor.cookies['thyrad-session']}"}
        assert [visitor.get(path).status_code for path in ("/blinded", "/operations")] == [200, 403]
        onward = visitor.with_token().post(f"{second.url}/logout", json={}).json()["next"]
    assert visitor.get(onward).headers["Location"] == f"{hospital.url}/login"
    assert "id_token_hint" in provider.logouts[0]
    assert visitor.get("/blinded", headers=copied).status_code == 401
    assert trail(site) == [("Ruth Ash (rash)", action) for action in ("login", "denied", "logout")]


def test_a_token_that_is_not_for_this_login_lets_nobody_in(site, provider, hospital):
    visitor = Visitor(hospital)
    for spoiled in ({"aud": "another"}, {"iss": "other"}, {"nonce": "old"}, {"exp": int(time.time()) - 999}):
        provider.claims = ASH | spoiled
        assert visitor.get(back_from_provider(visitor)).status_code == 403, spoiled
    provider.claims, provider.signing_key = ASH, new_key()
    assert visitor.get(back_from_provider(visitor)).status_code == 403
    provider.signing_key = provider.published_key

    theirs, ours = back_from_provider(Visitor(hospital)), back_from_provider(visitor, "//elsewhere.example")
    their_code = theirs.partition("&")[0] + "&" + ours.partition("&")[2]
    assert Visitor(hospital).get(theirs).status_code == 403
    assert visitor.get(ours.replace("state=", "state=x")).status_code == 403
    assert visitor.get(their_code).status_code == 403
    assert site.count(sessions) == 0
    assert visitor.get(ours).headers["Location"] == "/"


def test_no_role_is_no_entry_and_roles_may_come_from_user_info(site, provider, hospital):
    visitor = Visitor(hospital)
    provider.claims = ASH | {"roles": ["staff", "reader"]}
    assert "no role" in visitor.get(back_from_provider(visitor)).json()["detail"]
    assert (site.count(sessions), trail(site)) == (0, [("Ruth Ash (rash)", "login_refused")])
    provider.claims, provider.user_info = {"sub": "u-2"}, {"name": "Al Birch", "roles": "thyrad-operator"}
    visitor.get(back_from_provider(visitor))
    assert site.rows("SELECT name, roles FROM sessions") == [{"name": "Al Birch (u-2)", "roles": "operator"}]


def test_groups_that_entra_id_left_out_are_not_taken_for_no_role(site, provider, hospital):
    visitor, provider.claims = Visitor(hospital), {"sub": "u-3", "_claim_names": {"roles": "src1"}}
    assert "very many groups" in visitor.get(back_from_provider(visitor)).json()["detail"]


def test_only_a_plain_error_code_of_this_browsers_own_login_is_shown(provider, hospital):
    visitor = Visitor(hospital)
    refused = back_from_provider(visitor).replace("code=", "error_description=Call+555&error=Call+555&was=")
    for url in (refused, refused.replace("state=", "state=x")):
        answer = visitor.get(url)
        assert answer.status_code == 403 and "Call" not in answer.text


@pytest.mark.parametrize(
    ("claim", "claims", "roles"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["thyrad-viewer"]}}, {Role.VIEWER}),
        ("https://a.example/roles", {"https://a.example/roles": ["CN=Radiology,DC=a"]}, {Role.READER}),
        ("roles", {"roles": "not-thyrad-viewer"}, set()),
        ("roles", {"roles": ["", None, ["thyrad-viewer"]]}, set()),
        ("roles.of", {"roles": 7}, set()),
    ],
)
def test_roles_are_read_from_the_claim_that_the_site_names(claim, claims, roles):
    settings = Settings(oidc_roles_claim=claim, oidc_readers="residents; CN=Radiology,DC=a;")
    assert user_of({"sub": "u", **claims}, settings).roles == roles


def test_with_a_provider_links_and_their_sessions_are_void(site, ports, visit, provider, hospital):
    assert visit().get(f"{hospital.url}/worklist").status_code == 401
    secret = private_link(site, ports, name="Dr Ash").partition("#")[2]
    assert Visitor(hospital).post("/login", json={"secret": secret}).status_code == 403
    site.configure(oidc_issuer=provider.url)
    with pytest.raises(SettingsError, match="THYRAD_OIDC_ISSUER"):
        private_link(site, ports)


def test_a_provider_that_does_not_answer_properly_stops_logins_and_nothing_else(site, provider):
    settings = provider.settings("http://127.0.0.1") | {"oidc_issuer": f"{provider.url}/no-such-realm"}
    with listening(site, **settings) as ports:
        assert "cannot be reached" in Visitor(ports).get("/login/start").json()["detail"]
        assert ports.request("GET", "/healthz").status_code == 200
