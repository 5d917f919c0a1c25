"""The pages for blinded reads. Neither is given any result of the model or of another reader."""

import hashlib
from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel
from sqlalchemy import Connection, exists, select

from pipeline.tirads.description import GROUPS
from worker.common.errors import ReviewError, StaleReviewError
from worker.common.processes import IsolatedProcess
from worker.results.file_names import FILE_NAME
from worker.results.filters import Filter
from worker.results.worklist import STUDIES_PER_PAGE
from worker.review.actions import parse_action
from worker.review.blinding import NOT_READY, blind_read_obstacle, hidden_among, record_shown
from worker.review.loading import load_study
from worker.review.recording import record
from worker.store.audit import audit
from worker.store.states import Priority
from worker.store.tables import studies
from worker.store.tables.review import blinded_reads
from worker.web.error_responses import wants_a_page
from worker.web.rendering import render
from worker.web.site import CurrentSite, CurrentUser, Cursor, RowId, TextInput
from worker.web.viewer_data import IDENTITY, ViewerImage, identity_of, viewer_images

NOT_DRAWN = "This study was not drawn for a blinded read."
RECORDED = "Your blinded read of this study is already recorded. Reload the page to see it."
NEW_IMAGES = (
    "The study's images have changed. Your findings are kept. Look through the images, and submit again."
)
URGENT = ((studies.c.priority <= Priority.URGENT.rank) & studies.c.deliverable).label("urgent")
PENDING = studies.c.due_at.is_not(None).label("pending")
HIDDEN_STUDY_COLUMNS = *IDENTITY, FILE_NAME, URGENT, PENDING, studies.c.held, studies.c.alert
"""All that a list may say of a hidden study. None of it depends on what the model found."""

router = APIRouter()


class BlindedSearch(BaseModel):
    search: TextInput = ""
    after: Cursor = None


class StudyReference(BaseModel):
    study_uid: TextInput


class BlindedSubmission(StudyReference):
    images: TextInput
    """The fingerprint of the images that the reader was shown."""
    nodules: list[Any]


def keep_result_hidden(request: Request, site: CurrentSite, user: CurrentUser, study_id: RowId) -> None:
    """Guard a route that shows or changes a result: a reader must first read it blinded, or decline."""
    if not user.can_review:
        return
    with site.database.reading() as connection:
        if hidden_among(connection, [study_id], user.name):
            status = 303 if wants_a_page(request) else 409
            raise HTTPException(
                status, "Read this study blinded first, or decline.", {"Location": f"/blinded/{study_id}"}
            )


@router.get("/blinded")
def blinded_list(request: Request, site: CurrentSite) -> Response:
    return render(request, "blinded_list.html", {"share": site.settings.blinded_share})


@router.post("/blinded")
def rows(request: Request, site: CurrentSite, user: CurrentUser, body: BlindedSearch) -> Response:
    query = select(*HIDDEN_STUDY_COLUMNS).where(user.hidden_studies, *Filter(search=body.search).conditions())
    if body.after:
        query = query.where(studies.c.id < body.after)
    with site.database.reading() as connection:
        found = connection.execute(query.order_by(studies.c.id.desc()).limit(STUDIES_PER_PAGE + 1)).all()
    if page := found[:STUDIES_PER_PAGE]:
        site.view_audit.audit_list(site.database, request, "view_blinded_list", [row.id for row in page])
    after = page[-1].id if found[STUDIES_PER_PAGE:] else None
    return render(request, "blinded_rows.html", {"rows": page, "next": after, "search": body.search})


@router.get("/blinded/{study_id}")
def blinded_read(request: Request, site: CurrentSite, user: CurrentUser, study_id: RowId) -> Response:
    with site.database.reading() as connection:
        identity = connection.execute(
            select(*HIDDEN_STUDY_COLUMNS).where(studies.c.id == study_id, user.hidden_studies)
        ).first()
        if identity is None:
            return RedirectResponse(f"/studies/{study_id}", 303)
        obstacle = blind_read_obstacle(connection, identity.study_uid, user.name)
        images = viewer_images(connection, study_id)
    with site.database.writing() as connection:
        audit(connection, user.name, "view_blinded", study_id=study_id)
    context = {
        "identity": identity,
        "viewer_images": images,
        "images": _fingerprint(images),
        "obstacle": obstacle,
    }
    return render(request, "blinded.html", context | {"groups": GROUPS})


@router.post("/blinded/{study_id}", status_code=204)
async def submit(
    site: CurrentSite, user: CurrentUser, study_id: RowId, submission: BlindedSubmission
) -> None:
    """Record the read against the newest revision, provided that the reader was shown all its images."""
    action = parse_action({"action": "blind_read", "nodules": submission.nodules})

    def check_and_record(process: IsolatedProcess) -> None:
        with site.database.reading() as connection:
            study_uid = identity_of(connection, study_id, submission.study_uid).study_uid
            if _has_read(connection, study_id, user.name):  # The answer to an earlier submission was lost.
                raise ReviewError(RECORDED)
            if obstacle := blind_read_obstacle(connection, study_uid, user.name):
                raise StaleReviewError(obstacle) if obstacle == NOT_READY else ReviewError(obstacle)
            if not hidden_among(connection, [study_id], user.name):
                raise ReviewError(NOT_DRAWN)
            if submission.images != _fingerprint(viewer_images(connection, study_id)):
                raise StaleReviewError(NEW_IMAGES)
            shown = load_study(connection, study_uid).shown
        record(
            site.database,
            site.spool,
            study_uid,
            action,
            reader=user.name,
            shown=shown,
            process=process,
            system=site.settings.system,
        )

    await site.decoders.frames.run(check_and_record)


@router.post("/blinded/{study_id}/decline", status_code=204)
def decline(site: CurrentSite, user: CurrentUser, study_id: RowId, body: StudyReference) -> None:
    with site.database.writing() as connection:
        identity_of(connection, study_id, body.study_uid)
        if record_shown(connection, [study_id], user.name):
            audit(connection, user.name, "decline_blinded", study_id=study_id)


def _has_read(connection: Connection, study_id: int, reader: str) -> bool:
    own = blinded_reads.c.study_id == study_id, blinded_reads.c.reader == reader
    return bool(connection.scalar(select(exists().where(*own))))


def _fingerprint(images: Sequence[ViewerImage]) -> str:
    return hashlib.sha256("".join(image.digest for image in images).encode()).hexdigest()
