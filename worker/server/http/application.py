"""Assembles the FastAPI application."""

from fastapi import APIRouter, Depends, FastAPI

from worker.intake.context import IntakeContext
from worker.server.http.router_api import router_api
from worker.server.http.token_auth import TokenAuth
from worker.web.mounting import mount_pages
from worker.web.site import Site


def build_application(intake: IntakeContext, site: Site) -> FastAPI:
    """Build the application: the API for routers, the liveness probe and the web pages."""
    application = FastAPI(
        openapi_url=None,  # The generated pages would load their scripts from the internet.
        # An agent that a cluster injects would export study UIDs and exception messages.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for_routers, for_probes = router_api(intake), APIRouter()

    @for_probes.get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "alive"}

    application.include_router(for_routers, dependencies=[Depends(TokenAuth(intake.settings))])
    application.include_router(for_probes)
    application.state.intake = intake  # For uploads from the page.
    mount_pages(application, site, self_guarded=[for_routers, for_probes])
    return application
