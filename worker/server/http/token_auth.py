"""Token authentication for the router API."""

import base64
import secrets
from contextlib import suppress

import structlog
from fastapi import HTTPException, Request

from worker.settings import Settings
from worker.settings.web import is_loopback

log = structlog.get_logger()


class TokenAuth:
    """Checks THYRAD_HTTP_TOKEN, as a dependency. With none set, a local program may send but not read."""

    def __init__(self, settings: Settings) -> None:
        self._token = settings.http_token.get_secret_value().encode() if settings.http_token else None

    async def __call__(self, request: Request) -> None:
        if self._token is None:
            # Any web page that a user here has open can reach loopback, if need be under a name of its own.
            if "origin" in request.headers or not is_loopback(request.url.hostname):
                raise _refusal(
                    request, 403, "Without THYRAD_HTTP_TOKEN, only a program that calls localhost is served."
                )
            if request.method != "POST":
                raise _refusal(request, 403, "Results are served only once THYRAD_HTTP_TOKEN is set.")
        elif not secrets.compare_digest(_token_in(request.headers.get("authorization", "")), self._token):
            raise _refusal(request, 401, "Send THYRAD_HTTP_TOKEN as `Authorization: Bearer TOKEN`.")


def _token_in(authorization: str) -> bytes:
    """Return the token in an Authorization header. For routers that know only Basic, it is the password."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.strip().encode() if scheme.lower() == "bearer" else b""


def _refusal(request: Request, status: int, remedy: str) -> HTTPException:
    log.warning("request_rejected", address=request.client and request.client.host, status=status)
    challenge = {"WWW-Authenticate": 'Bearer realm="thyrad", Basic realm="thyrad"'}
    return HTTPException(status, remedy, challenge if status == 401 else None)
