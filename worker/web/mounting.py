"""Adds the page to the application, behind its gate."""

from collections.abc import Sequence

from fastapi import APIRouter, Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from worker.web.authorisation import Gate
from worker.web.oidc import Provider
from worker.web.pages import audit, blinded, images, login, operations, quality, study, uploads, worklist
from worker.web.problems import HANDLERS
from worker.web.site import Site


def mount_pages(application: FastAPI, site: Site, *, self_guarded: Sequence[APIRouter]) -> None:
    application.state.site = site
    application.state.provider = Provider(site.settings) if site.settings.oidc_issuer else None
    for page in (login, worklist, uploads, images, blinded, quality, operations, audit):
        application.include_router(page.router)
    application.include_router(study.router, dependencies=[Depends(blinded.keep_result_hidden)])
    application.mount("/static", StaticFiles(packages=[("worker.web", "static")]))
    application.exception_handlers.update(HANDLERS)
    application.add_middleware(Gate, site=site, self_guarded=self_guarded)
