"""Who may reach each route, and what stops another site from acting in a reader's name."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.reviewing import side_by_side
from tests.support.serving import TOKEN, Ports, listening
from tests.support.web import Visitor, attribute
from worker.common.errors import SettingsError
from worker.server import server
from worker.server.access import check_access
from worker.settings import Settings
from worker.store.tables import reviews
from worker.web.users import Role

VIEWER, READER, OPERATOR = Role
OPEN = {
    "GET /healthz",
    "GET /login",
    "POST /login",
    "POST /login/check",
    "GET /login/start",
    "GET /login/callback",
    "GET /static",
}
FOR_ROUTERS = {
    "POST /dicom-web/studies",
    "POST /dicom-web/studies/{study_uid}",
    "POST /api/studies/{study_uid}/urgent",
    "POST /api/studies/{study_uid}/complete",
    "GET /api/studies/{study_uid}",
}
FOR_PEOPLE = {
    "GET /": {VIEWER, READER, OPERATOR},
    "GET /quality": {VIEWER, READER, OPERATOR},
    "GET /worklist": {VIEWER, READER},
    "POST /worklist": {VIEWER, READER},
    "GET /IHEInvokeImageDisplay": {VIEWER, READER},
    "POST /operations/priors": {OPERATOR},
    "GET /studies/{study_id}": {VIEWER, READER},
    "GET /studies/{study_id}/report": {VIEWER, READER},
    "GET /studies/{study_id}/images/{digest}/thumbnail": {VIEWER, READER},
    "GET /studies/{study_id}/images/{digest}/frames/{number}": {VIEWER, READER},
    "POST /studies/{study_id}/actions": {READER},
    "GET /follow-up": {VIEWER, READER},
    "POST /follow-up": {VIEWER, READER},
    "POST /follow-up/close": {READER},
    "POST /follow-up/reopen": {READER},
    "GET /blinded": {READER},
    "POST /blinded": {READER},
    "GET /blinded/{study_id}": {READER},
    "POST /blinded/{study_id}": {READER},
    "POST /blinded/{study_id}/decline": {READER},
    "POST /uploads": {READER},
    "POST /uploads/complete": {READER},
    "POST /operations/dismiss": {OPERATOR},
    "GET /operations": {OPERATOR},
    "POST /operations/retry": {OPERATOR},
    "POST /operations/held/{study_id}": {OPERATOR},
    "GET /audit": {OPERATOR},
    "POST /audit": {OPERATOR},
    "POST /logout": {VIEWER, READER, OPERATOR},
}


@pytest.fixture
def served(site, monkeypatch):
    """The application that is listening, and its ports."""
    built, build = [], server.build_application
    monkeypatch.setattr(server, "build_application", lambda *parts: built.append(build(*parts)) or built[0])
    with listening(site, http_token=TOKEN) as ports:
        yield built[0], Ports(ports.dicom, ports.http)


def call(visitor, route, **options):
    method, path = route.format(study_id=1, study_uid="1.2", digest="0" * 64, number=1).split()
    return visitor.request(method, path, json={} if method == "POST" else None, **options)


def test_every_route_without_a_login_and_with_each_role(site, clinic, served):
    application, ports = served
    clinic.grade({1: side_by_side()})
    routes = iter_route_contexts(application.routes)
    found = {f"{method} {route.path}" for route in routes for method in route.methods or ["GET"]}
    assert found == OPEN | FOR_ROUTERS | FOR_PEOPLE.keys()

    stranger = Visitor(ports)
    for route in FOR_ROUTERS | FOR_PEOPLE.keys():
        assert call(stranger, route).status_code == 401, route
        assert call(stranger, route, headers={"Cookie": "thyrad-session=made-up"}).status_code == 401, route
    for route in FOR_PEOPLE:
        assert call(stranger, route, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 401, route
    sent = stranger.get("/studies/1", headers={"Accept": "text/html"})
    assert (sent.status_code, sent.headers["Location"]) == (303, "/login?next=%2Fstudies%2F1")

    for role in Role:
        visitor = Visitor.logged_in(site, ports, role)
        assert {call(visitor, route).status_code for route in FOR_ROUTERS} == {401}
        for route, allowed in FOR_PEOPLE.items():
            status = call(visitor, route).status_code
            assert status not in {401, 403, 500} if role in allowed else status == 403, (role, route)
    denials = sum(len(Role) - len(allowed) for allowed in FOR_PEOPLE.values())
    denied = site.rows("SELECT content FROM audit_events WHERE action = 'denied'")
    assert len(denied) == denials and "0" * 64 not in str(denied)


def test_a_route_that_was_given_no_rule_cannot_be_reached(site, served):
    application, ports = served
    paths = ["/forgotten", "/api/forgotten", "/studies/1/forgotten", "/login/forgotten"]
    for path in paths:
        application.get(path)(lambda: "patient data")
    for visitor in (Visitor(ports), Visitor.logged_in(site, ports)):
        assert {visitor.get(path).status_code for path in paths} == {404}


def test_no_change_is_made_without_the_token_of_this_session_or_from_another_site(site, clinic, visit):
    clinic.grade({1: side_by_side()})
    reader, other = visit(), visit(name="Dr Birch")
    own = reader.headers.pop("X-CSRF-Token")
    for route in (route for route in FOR_PEOPLE if route.startswith("POST")):
        for headers in (
            {},
            {"X-CSRF-Token": other.headers["X-CSRF-Token"]},
            {"X-CSRF-Token": own, "Sec-Fetch-Site": "cross-site"},
            {"X-CSRF-Token": own, "Sec-Fetch-Site": "same-site"},
        ):
            assert call(reader, route, headers=headers).status_code == 403, (route, headers)
    subject = attribute(reader.page("/studies/1"), "data-subject")
    assert (reader.act(1, "accept", subject, nodule=1).status_code, site.count(reviews)) == (403, 0)
    assert reader.post("/login", data={"secret": "a form of another site's"}).status_code == 415
    reader.headers["X-CSRF-Token"] = own
    assert (reader.act(1, "accept", subject, nodule=1).status_code, site.count(reviews)) == (204, 1)


def test_nothing_is_cached_framed_or_fetched_from_elsewhere(clinic, visit):
    clinic.grade({1: side_by_side()})
    reader = visit()
    for route in [*FOR_PEOPLE, "GET /login", "GET /nowhere"]:
        response = call(reader, route, headers={"Accept": "text/html"})
        policy = response.headers["Content-Security-Policy"]
        assert response.headers["Cache-Control"] == "no-store", route
        assert set(re.findall(r"[^; ]+", re.sub(r"(^|; )[a-z-]+", "", policy))) == {"'none'", "'self'"}
        assert "frame-ancestors 'none'" in policy and policy.startswith("default-src 'none'")
        assert not re.search(r"(src|href)=\"(https?:)?//", response.text), route


def test_bad_input_is_refused_in_words_that_do_not_repeat_it(site, clinic, visit):
    clinic.grade({1: side_by_side()})
    reader = visit()
    for status, path, body in [
        (413, "/worklist", b" " * (2 << 20)),
        (413, "/worklist", iter([b"{}"])),
        (422, "/worklist", b"Zyxwood"),
        (422, "/worklist", b'{"since": "Zyxwood"}'),
        (422, "/worklist", b'{"search": "Zyxwood\\u0000"}'),
        (422, "/audit", b'{"actor": "Zyxwood\\ud800"}'),
        (422, "/blinded", b'{"after": 99999999999999999999}'),
        (400, "/worklist", b'{"after": "Zyxwood"}'),
        (403, "/login", b'{"secret": "Zyxwood\\ud800"}'),
    ]:
        response = reader.post(path, content=body, headers={"Content-Type": "application/json"})
        assert (response.status_code, "Zyxwood" in response.json()["detail"]) == (status, False), path
    assert [reader.get(f"/studies/{key}").status_code for key in (0, 2, 10**30)] == [422, 404, 422]
    assert reader.act(1, "correct", nodule=1, margin="fuzzy").status_code == 400
    assert reader.act(1, "accept", nodule=10**30).status_code == 400
    assert site.count(reviews) == 0


def test_settings_that_would_leave_a_door_open_are_refused():
    """Only the checks are run; nothing listens or is called."""
    for name, url in [
        ("public_url", "http://thyrad.example"),
        ("public_url", "https://example.org/thyrad"),
        ("oidc_issuer", "http://login.example"),
    ]:
        with pytest.raises(ValueError, match=name):
            Settings(**{name: url})
    with pytest.raises(SettingsError, match="THYRAD_HTTP_TOKEN"):
        check_access(Settings(public_url="https://thyrad.example"))
    with pytest.raises(SettingsError, match="THYRAD_PUBLIC_URL"):
        check_access(Settings(oidc_issuer="https://login.example"))
