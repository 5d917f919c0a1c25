"""Logging in, by a private link or through the site's provider, and logging out."""

from contextlib import suppress

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel

from worker.common.errors import LoginError
from worker.store.audit import audit
from worker.web.deep_links import DISPLAY_PATH, local_page
from worker.web.links import check_link, use_link
from worker.web.oidc import CALLBACK_PATH, Login, LoginAttempt, Provider
from worker.web.rendering import render
from worker.web.sessions import end_session, open_session
from worker.web.site import CurrentSite, Site

ATTEMPT_SECONDS = 900

router = APIRouter()


class LinkLogin(BaseModel):
    secret: str
    name: str = ""


@router.get("/login")
def login_page(request: Request, site: CurrentSite, next: str = "", named: bool = False) -> Response:
    """Show the page. A link from the PACS is remembered, since a private link may open in another tab."""
    page = local_page(next or request.cookies.get(site.cookie("next"), ""))
    context = {"next": page, "named": named, "oidc": bool(site.settings.oidc_issuer)}
    response = render(request, "login.html", context)
    if next.startswith(DISPLAY_PATH) and not site.settings.oidc_issuer:
        site.set_cookie(response, "next", page, ATTEMPT_SECONDS)
    return response


@router.post("/login/check", status_code=204)
def check_before_asking_for_a_name(site: CurrentSite, login: LinkLogin) -> None:
    check_link(site.database, site.settings, login.secret)


@router.post("/login")
def log_in_by_link(request: Request, site: CurrentSite, login: LinkLogin) -> Response:
    response = JSONResponse({})
    site.set_cookie(response, "session", use_link(site.database, site.settings, login.secret, login.name))
    if site.cookie("next") in request.cookies:
        site.set_cookie(response, "next", "", 0)
    return response


@router.get("/login/start")
async def go_to_provider(request: Request, site: CurrentSite, next: str = "/") -> Response:
    url, attempt = await _provider(request).begin()
    response = RedirectResponse(url, 303)
    site.set_cookie(response, "attempt", ":".join([*attempt, local_page(next)]), ATTEMPT_SECONDS)
    return response


@router.get(CALLBACK_PATH)
async def return_from_provider(request: Request, site: CurrentSite) -> Response:
    *kept, page = request.cookies.get(site.cookie("attempt"), "").split(":")
    if len(kept) != len(LoginAttempt._fields) or not all(kept):
        raise LoginError("This login took too long, or was not begun in this browser. Try again.")
    login = await _provider(request).finish(LoginAttempt(*kept), request.query_params)
    response = RedirectResponse(local_page(page), 303)
    site.set_cookie(response, "session", await to_thread.run_sync(_start_session, site, login))
    site.set_cookie(response, "attempt", "", 0)
    return response


@router.post("/logout")
async def log_out(request: Request, site: CurrentSite) -> Response:
    session, onward = request.state.session, None
    await to_thread.run_sync(end_session, site.database, session)
    if session.id_token and site.settings.oidc_issuer:
        with suppress(LoginError):  # Our own session has ended, whether or not the provider answers.
            onward = await _provider(request).logout_url(session.id_token)
    response = JSONResponse({"next": onward or "/login"})
    site.set_cookie(response, "session", "", 0)
    return response


def _start_session(site: Site, login: Login) -> str:
    with site.database.writing() as connection:
        if login.no_role_cause is None:
            return open_session(connection, site.settings, login.user, {}, login.id_token)
        audit(connection, login.user.name, "login_refused", {"reason": login.no_role_cause.value})
    raise LoginError(login.no_role_cause.explain(site.settings.oidc_roles_claim))


def _provider(request: Request) -> Provider:
    provider: Provider | None = request.app.state.provider
    if provider is None:
        raise HTTPException(404, "This site has no login provider.")
    return provider
