"""The HTTP API for a DICOM router: send a study, make it urgent, declare it complete, and get its result."""

import time
from typing import Annotated

import anyio
from anyio import to_thread
from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from starlette.requests import ClientDisconnect

from pipeline.study.result import Status as StudyStatus
from worker.common.timeouts import SILENCE_SECONDS
from worker.intake.context import IntakeContext, Transfer
from worker.intake.from_network import StoreStatus
from worker.intake.open_transfers import complete_studies
from worker.intake.routing import Sender
from worker.results.as_json import json_line
from worker.results.filters import Filter
from worker.results.reports import Report, find_studies, read_reports
from worker.server.http.stow import MultipartBody, build_response
from worker.store.audit import audit
from worker.store.database import Database
from worker.store.states import Priority
from worker.store.studies import lock_studies, raise_priority
from worker.store.tables import studies

MAX_WAIT_SECONDS = 15
"""Less than the time that a request has after SIGTERM."""
POLL_SECONDS = 0.1
SENDER = Sender("STOW-RS")
NO_SUCH_STUDY = "No image of that study has been received."

StudyUid = Annotated[str, Path(pattern=r"^[0-9][0-9.]{0,63}$")]


def router_api(intake: IntakeContext) -> APIRouter:
    """Build the routes. The caller must add authentication."""
    api, database = APIRouter(), intake.database

    @api.post("/dicom-web/studies")
    async def store(request: Request, priority: Priority | None = None, complete: bool = False) -> Response:
        return await _store(request, Transfer(intake, SENDER, priority), complete)

    @api.post("/dicom-web/studies/{study_uid}")
    async def store_in_study(
        request: Request, study_uid: StudyUid, priority: Priority | None = None, complete: bool = False
    ) -> Response:
        return await _store(request, Transfer(intake, SENDER, priority, study_uid), complete)

    @api.post("/api/studies/{study_uid}/urgent", status_code=204)
    def hurry(study_uid: StudyUid) -> None:
        with database.writing() as connection:
            if not (locked := lock_studies(connection, studies.c.study_uid == study_uid)):
                raise HTTPException(404, NO_SUCH_STUDY)
            raise_priority(connection, locked, Priority.URGENT)

    @api.post("/api/studies/{study_uid}/complete", status_code=204)
    def complete(study_uid: StudyUid) -> None:
        if not complete_studies(database, [study_uid]):
            raise HTTPException(404, NO_SUCH_STUDY)

    @api.get("/api/studies/{study_uid}")
    async def result(study_uid: StudyUid, wait: Annotated[float, Query(ge=0)] = 0) -> Response:
        deadline = time.monotonic() + min(wait, MAX_WAIT_SECONDS)
        while True:
            report = await to_thread.run_sync(_report, database, study_uid)
            if report.status != StudyStatus.PENDING or time.monotonic() >= deadline:
                await to_thread.run_sync(_audit_view, database, report)
                return Response(json_line(report), media_type="application/json")
            await anyio.sleep(POLL_SECONDS)

    return api


async def _store(request: Request, transfer: Transfer, complete: bool) -> Response:
    body = MultipartBody(transfer, request.headers.get("content-type"))
    blocks = request.stream()
    try:
        while True:
            with anyio.fail_after(SILENCE_SECONDS):
                block = await anext(blocks, b"")
            if not block:
                break
            await to_thread.run_sync(body.write, block)
        body.finish()
    except (ClientDisconnect, TimeoutError):
        raise HTTPException(408, "The body stopped coming.") from None
    finally:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(body.close)
    # A study is not complete without a file that was refused, and an unreadable one may be of any study.
    if complete and all(part.status is StoreStatus.SUCCESS for part in body.results):
        study_uids = {part.header.study_uid for part in body.results if part.header and part.stored}
        await to_thread.run_sync(complete_studies, transfer.context.database, study_uids)
    return build_response(body.results, request.headers.get("accept", ""))


def _report(database: Database, study_uid: str) -> Report:
    for report in read_reports(database, find_studies(database, Filter([study_uid]), 1)):
        return report
    raise HTTPException(404, NO_SUCH_STUDY)


def _audit_view(database: Database, report: Report) -> None:
    with database.writing() as connection:
        audit(connection, "THYRAD_HTTP_TOKEN", "view_result", {"revision": report.revision}, report.study_id)
