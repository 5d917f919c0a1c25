"""Authorises every HTTP request. A route with no rule here cannot be reached by anyone."""

import re
import secrets
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from worker.common.errors import OutageError
from worker.store.audit import audit
from worker.web.deep_links import DISPLAY_PATH, requested_page
from worker.web.error_responses import error_response, unavailable_response, wants_a_page
from worker.web.sessions import Session, find_session, is_background
from worker.web.site import Site
from worker.web.users import Role

MAX_BODY_BYTES = 1 << 20
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class AccessRule(NamedTuple):
    """The roles that may use these methods on the paths that match this regular expression."""

    methods: str
    path: str
    roles: frozenset[Role] | None
    """Any one of them is enough. None means that no login is needed."""
    takes_file: bool = False
    """The body is a file, which intake limits. Any other body is small JSON."""


ANY_ROLE = frozenset(Role)
VIEWERS = frozenset({Role.VIEWER, Role.READER})
READERS = frozenset({Role.READER})
OPERATORS = frozenset({Role.OPERATOR})

RULES = (
    AccessRule("GET", r"/login|/login/(start|callback)|/static/[\w.-]+", None),
    AccessRule("POST", r"/login|/login/check", None),
    AccessRule("POST", r"/logout", ANY_ROLE),
    AccessRule("GET", r"/|/quality", ANY_ROLE),
    AccessRule("GET POST", r"/worklist|/follow-up", VIEWERS),
    AccessRule("POST", r"/follow-up/(close|reopen)", READERS),
    AccessRule(
        "GET", r"/studies/\d+(/report)?|/studies/\d+/images/[0-9a-f]{64}/(thumbnail|frames/\d+)", VIEWERS
    ),
    AccessRule("GET", DISPLAY_PATH, VIEWERS),
    AccessRule("POST", r"/operations/priors", OPERATORS),
    AccessRule("POST", r"/studies/\d+/actions", READERS),
    AccessRule("POST", r"/uploads", READERS, takes_file=True),
    AccessRule("POST", r"/uploads/complete", READERS),
    AccessRule("GET POST", r"/blinded|/blinded/\d+", READERS),
    AccessRule("POST", r"/blinded/\d+/decline", READERS),
    AccessRule("GET POST", r"/audit|/operations|/operations/(retry|dismiss)|/operations/held/\d+", OPERATORS),
)


class AuthorisationMiddleware:
    """Checks login, role and CSRF token before any body is read, and adds the security headers."""

    def __init__(self, app: ASGIApp, site: Site, self_guarded: Sequence[APIRouter]) -> None:
        """The `self_guarded` routers serve programs, and check a token instead of a login."""
        self._app, self._site = app, site
        self._self_guarded = [route for router in self_guarded for route in router.routes]
        self._headers = dict(HEADERS)
        if site.settings.public_url and site.secure:
            self._headers["Strict-Transport-Security"] = "max-age=31536000"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        has_own_auth = any(route.matches(scope)[0] is not Match.NONE for route in self._self_guarded)
        refusal = None if has_own_auth else await to_thread.run_sync(self._refusal, Request(scope))
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        try:
            self._authorise(request)
        except HTTPException as error:
            if error.status_code == 401 and wants_a_page(request):
                return RedirectResponse(f"/login?{urlencode({'next': requested_page(request)})}", 303)
            return error_response(request, error.status_code, error.detail)
        except OutageError as error:
            return unavailable_response(request, error)
        return None

    def _authorise(self, request: Request) -> None:
        rule, changes = _rule_for(request.method, request.scope["path"]), request.method != "GET"
        if rule.roles is not None:
            request.state.session = session = self._session(request)
            if not session.user.roles & rule.roles:
                self._deny(request, session, f"This needs the role of {' or '.join(sorted(rule.roles))}.")
            offered = request.headers.get("x-csrf-token", "").encode()
            if changes and not secrets.compare_digest(offered, session.csrf_token.encode()):
                self._deny(request, session, "This page belongs to an earlier login. Reload it.")
        if changes:
            _check_submission(request, rule)

    def _session(self, request: Request) -> Session:
        site, active = self._site, not is_background(request)
        secret = request.cookies.get(site.cookie("session"))
        if secret and (session := find_session(site.database, site.settings, secret, active=active)):
            return session
        raise HTTPException(401, "Log in first.")

    def _deny(self, request: Request, session: Session, reason: str) -> None:
        page = request.scope["path"].partition("/images/")[0][:100]  # A file's hash would outlive a purge.
        with self._site.database.writing() as connection:
            asked = {"request": f"{request.method} {page}", "reason": reason}
            audit(connection, session.user.name, "denied", asked)
        raise HTTPException(403, reason)


def _rule_for(method: str, path: str) -> AccessRule:
    for rule in RULES:
        if method in rule.methods.split() and re.fullmatch(rule.path, path, re.ASCII):
            return rule
    raise HTTPException(404, "There is no such page.")


def _check_submission(request: Request, rule: AccessRule) -> None:
    """Check a request's origin, content type and size.

    Another site can send either content type only after a CORS preflight, which is never answered.
    """
    headers = request.headers
    if headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "Another site sent this request.")
    expected = "application/octet-stream" if rule.takes_file else "application/json"
    if headers.get("content-type", "").partition(";")[0] != expected:
        raise HTTPException(415, f"Send {expected}.")
    if rule.takes_file:
        return
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, f"State the request's length, which may be {MAX_BODY_BYTES:,} bytes.")
