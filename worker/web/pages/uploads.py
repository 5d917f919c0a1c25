"""Uploads from the worklist: one request for each file, and then one that ends the batch."""

from typing import Annotated, Any
from urllib.parse import unquote

import anyio
from anyio import to_thread
from fastapi import APIRouter, Depends, Header, HTTPException, Request
from pydantic import BaseModel, Field
from sqlalchemy import select
from starlette.requests import ClientDisconnect

from pipeline.core.errors import RefusalError
from worker.common.timeouts import SILENCE_SECONDS
from worker.intake.context import Transfer
from worker.intake.open_transfers import complete_studies
from worker.intake.routing import Sender
from worker.results.file_names import FILE_NAME, base_name
from worker.store.patients import display_name
from worker.store.tables import studies
from worker.web.site import CurrentSite, CurrentUser, Site
from worker.web.uploading import Answers, Receiver, answer_to, outcome_of, receiver_for
from worker.web.users import User

SENDER = Sender("browser")
MAX_STUDIES_PER_REQUEST = 1000

router = APIRouter()


class UploadBatch(BaseModel):
    study_ids: list[Annotated[int, Field(ge=1, lt=1 << 63)]] = Field(max_length=MAX_STUDIES_PER_REQUEST)


async def _transfer(request: Request) -> Transfer:
    """A login's uploads are one transfer, which keeps a study open from one file to the next."""
    return Transfer(request.app.state.intake, SENDER, token=request.state.session.digest[:16])


OwnTransfer = Annotated[Transfer, Depends(_transfer)]


@router.post("/uploads")
async def upload(
    request: Request,
    site: CurrentSite,
    user: CurrentUser,
    transfer: OwnTransfer,
    x_file_name: Annotated[str, Header(min_length=1, max_length=4000)],
) -> dict[str, Any]:
    """Take one file or zip. Its name may be a patient's, so it comes in a header and not in the URL."""
    name = "".join(char if char.isprintable() else "\ufffd" for char in unquote(x_file_name))
    try:
        answers = await _receive(request, await to_thread.run_sync(receiver_for, transfer, name))
    except RefusalError as refusal:
        answers = [(name, answer_to(refusal))]
    return await to_thread.run_sync(_report_outcomes, site, user, answers)


@router.post("/uploads/complete", status_code=204)
def complete(site: CurrentSite, transfer: OwnTransfer, batch: UploadBatch) -> None:
    """Close the studies without waiting for their quiet period."""
    transfer.end()
    with site.database.reading() as connection:
        uids = connection.scalars(select(studies.c.study_uid).where(studies.c.id.in_(batch.study_ids))).all()
    complete_studies(site.database, uids)


async def _receive(request: Request, receiver: Receiver) -> Answers:
    blocks = request.stream()
    try:
        while receiver.wants_more:
            with anyio.fail_after(SILENCE_SECONDS):
                block = await anext(blocks, b"")
            if not block:
                break
            await to_thread.run_sync(receiver.write, block)
        return await to_thread.run_sync(receiver.finish)
    except (ClientDisconnect, TimeoutError):
        raise HTTPException(408, "The file stopped coming.") from None
    finally:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(receiver.close)


def _report_outcomes(site: Site, user: User, answers: Answers) -> dict[str, Any]:
    """Say what became of each file, name its study, and record the upload on the audit trail."""
    query = select(*studies.c["id", "study_uid", "patient_name"], FILE_NAME)
    with site.database.reading() as connection:
        files = [outcome_of(connection, name, answer) for name, answer in answers]
        reached = connection.execute(query.where(studies.c.id.in_({file.study_id for file in files}))).all()
    for study in reached:
        site.view_audit.audit(site.database, user.name, "upload", study)
    labels = {study.id: base_name(study.file_name) or display_name(study.patient_name) for study in reached}
    return {"files": [file._asdict() for file in files], "studies": labels}
