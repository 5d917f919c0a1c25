"""What is served over HTTP."""

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse

from worker.errors import OutageError
from worker.intake.reception import Reception
from worker.serving.guard import RouterGuard
from worker.serving.router import router_api
from worker.serving.stow import RETRY_AFTER


def build_application(reception: Reception) -> FastAPI:
    application = FastAPI(
        openapi_url=None,  # The generated pages would load their scripts from the internet.
        # An agent that a cluster injects would export study UIDs and exception messages.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={OutageError: _come_back_later},
    )
    application.include_router(router_api(reception), dependencies=[Depends(RouterGuard(reception.settings))])

    @application.get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "alive"}

    return application


async def _come_back_later(_request: Request, _error: OutageError) -> JSONResponse:
    return JSONResponse({"detail": "The database is away; try again."}, 503, RETRY_AFTER)
