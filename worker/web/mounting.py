"""Adds the pages to the application, behind the authorisation middleware."""

from collections.abc import Sequence

from fastapi import APIRouter, Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from worker.web.authorisation import AuthorisationMiddleware
from worker.web.error_responses import HANDLERS
from worker.web.oidc import Provider
from worker.web.pages import (
    audit,
    blinded,
    follow_up,
    images,
    invoke_display,
    login,
    operations,
    printout,
    quality,
    study,
    uploads,
    worklist,
)
from worker.web.site import Site


def mount_pages(application: FastAPI, site: Site, *, self_guarded: Sequence[APIRouter]) -> None:
    """Add the routes, static files, error handlers and authorisation to the application."""
    application.state.site = site
    application.state.provider = Provider(site.settings) if site.settings.oidc_issuer else None
    for page in (
        login,
        invoke_display,
        worklist,
        follow_up,
        uploads,
        images,
        blinded,
        quality,
        operations,
        audit,
    ):
        application.include_router(page.router)
    for page in (study, printout):
        application.include_router(page.router, dependencies=[Depends(blinded.keep_result_hidden)])
    application.mount("/static", StaticFiles(packages=[("worker.web", "static")]))
    application.exception_handlers.update(HANDLERS)
    application.add_middleware(AuthorisationMiddleware, site=site, self_guarded=self_guarded)
