import base64

import anyio
import pytest
from fastapi import HTTPException, Request

from worker.common.errors import SettingsError
from worker.server.access import check_access
from worker.server.http.token_auth import TokenAuth
from worker.settings import Settings

TOKEN = "a-long-enough-token"


def status_of(token, method="POST", **headers):
    """The request is only an object; nothing is sent."""
    fields = [(name.encode(), value.encode()) for name, value in ({"host": "localhost"} | headers).items()]
    request = Request({"type": "http", "method": method, "path": "/", "headers": fields})
    try:
        anyio.run(TokenAuth(Settings(http_token=token)), request)
    except HTTPException as refusal:
        assert ("WWW-Authenticate" in (refusal.headers or {})) == (refusal.status_code == 401)
        return refusal.status_code
    return 200


def basic(credentials):
    return f"Basic {base64.b64encode(credentials.encode()).decode()}"


@pytest.mark.parametrize(
    ("authorization", "status"),
    [
        (f"Bearer {TOKEN}", 200),
        (f"bearer  {TOKEN}", 200),
        (basic(f"anyone:{TOKEN}"), 200),
        (basic(f"{TOKEN}:"), 401),
        (f"Bearer {TOKEN[:-1]}", 401),
        (f"Digest {TOKEN}", 401),
        ("Basic é", 401),
        ("", 401),
    ],
)
def test_with_a_token_set_every_request_needs_it(authorization, status):
    assert status_of(TOKEN, "GET", authorization=authorization) == status
    assert status_of(TOKEN, "POST", authorization=authorization) == status


def test_with_no_token_only_a_local_program_may_send_and_nobody_may_read():
    assert status_of(None) == 200
    assert status_of(None, "GET") == 403
    assert status_of(None, origin="http://localhost") == 403
    assert status_of(None, host="other.example") == 403


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_beyond_loopback_both_guards_are_required(host):
    """Only the check is run; nothing listens."""
    guards = {"dicom_callers": "PACS", "http_token": "a-long-enough-token"}
    check_access(Settings(host=host, **guards))
    for name in guards:
        with pytest.raises(SettingsError, match=f"Set THYRAD_{name.upper()}\\."):
            check_access(Settings(host=host, **guards | {name: None}))


def test_the_default_is_loopback():
    assert Settings().host.is_loopback
