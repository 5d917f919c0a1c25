"""Error responses: a page for a browser that is navigating, and JSON for anything else."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from pipeline.core.errors import ThyradError
from worker.common.errors import (
    DatabaseError,
    FilterError,
    LoginError,
    OutageError,
    ResolveError,
    ReviewError,
    StaleReviewError,
    UnknownStudyError,
)
from worker.common.timeouts import RETRY_AFTER
from worker.web.rendering import render

STATUSES: dict[type[ThyradError], int] = {
    UnknownStudyError: 404,
    StaleReviewError: 409,
    ResolveError: 409,
    ReviewError: 400,
    FilterError: 400,
    LoginError: 403,
}
"""The errors whose messages are meant for the user, the narrowest first."""


def wants_a_page(request: Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("accept", "")


def error_response(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    if not wants_a_page(request):
        return JSONResponse({"detail": detail}, status, headers)
    page = render(request, "problem.html", {"status": status, "detail": detail}, status)
    page.headers.update(headers or {})
    return page


def unavailable_response(request: Request, error: OutageError) -> Response:
    service = "database" if isinstance(error, DatabaseError) else "image store"
    return error_response(request, 503, f"The {service} is unavailable; try again.", RETRY_AFTER)


def _explained(request: Request, error: ThyradError) -> Response:
    status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
    return error_response(request, status, str(error))


def _refused(request: Request, error: HTTPException) -> Response:
    return error_response(request, error.status_code, error.detail, error.headers)


def _invalid(request: Request, error: RequestValidationError) -> Response:
    """Name the invalid field. FastAPI's default response would repeat the input."""
    first = error.errors()[0]
    return error_response(request, 422, f"{first['loc'][-1]}: {first['msg']}.")


HANDLERS: dict[Any, Any] = {
    **dict.fromkeys(STATUSES, _explained),
    OutageError: unavailable_response,
    HTTPException: _refused,
    RequestValidationError: _invalid,
}
