"""The study page, and a reader's actions on it."""

from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy import Connection

from pipeline.core.outcomes import Outcome
from pipeline.study.wording import doubt_in_words, risk_in_words
from worker.common.errors import UnknownStudyError
from worker.common.processes import IsolatedProcess
from worker.results.reports import read_reports
from worker.results.worklist import patient_history, read_entries
from worker.review.actions import Action, BlindRead, Draw, Merge, Redo, Split, Undo, parse_action
from worker.review.blinding import hidden_among, note_shown
from worker.review.cautions import cautions_of, prior_doubt, size_doubt
from worker.review.entries import MergeConflictError
from worker.review.labels import read_labels
from worker.review.loading import history, read_study
from worker.review.priors import prior_studies
from worker.review.recording import record
from worker.review.report_text import report_text
from worker.review.revision_context import RevisionContext
from worker.review.signing import as_signed
from worker.review.state import ReviewedStudy, Shown
from worker.review.steps import next_step, read_steps
from worker.store.edits import tracks_among
from worker.web.descriptors import groups_of
from worker.web.rendering import render
from worker.web.scene import (
    blinded_outlines,
    crop_of,
    identity_of,
    late_images,
    outlines_of,
    slides_of,
    tracks_of,
)
from worker.web.site import Here, Key, LoggedIn, Site, Typed
from worker.web.users import User

HELPERS = groups_of, prior_doubt, tracks_of, crop_of, size_doubt, doubt_in_words, risk_in_words

router = APIRouter()


class Submission(BaseModel):
    study_uid: Typed
    shown: Shown
    action: dict[str, Any]
    id: Typed | None = None
    """An action that is sent again with the same id is recorded only once."""


@router.get("/studies/{study_id}")
def study_page(request: Request, site: Here, user: LoggedIn, study_id: Key) -> Response:
    context = _read(site, user, study_id)
    earlier = [entry.study_id for entry in context["others"]]
    with site.database.writing() as connection:
        note_shown(connection, [study_id, *earlier], user.name)
    site.views.audit(site.database, user.name, "view_study", context["identity"])
    return render(request, "study.html", context | {each.__name__: each for each in HELPERS})


@router.post("/studies/{study_id}/actions", status_code=204)
async def act(site: Here, user: LoggedIn, study_id: Key, submission: Submission) -> Response:
    action = parse_action(submission.action)
    recording = partial(_record, site, user, study_id, submission, action)
    try:
        if isinstance(action, Draw | BlindRead):
            nodule = await site.decoders.frames.run(recording)
        else:
            nodule = await to_thread.run_sync(recording, None)
    except MergeConflictError as conflict:
        question = {"entry": conflict.entry, "choices": conflict.choices}
        return JSONResponse({"detail": str(conflict), "question": question}, 400)
    return Response(status_code=204, headers={"X-Nodule": str(nodule)} if nodule else None)


def _record(
    site: Site,
    user: User,
    study_id: int,
    submission: Submission,
    action: Action,
    sidecar: IsolatedProcess | None,
) -> int | None:
    """Returns the nodule that the page should turn to, if that is another than the action named."""
    with site.database.reading() as connection:
        study_uid = identity_of(connection, study_id, submission.study_uid).study_uid
    study = record(
        site.database,
        site.spool,
        study_uid,
        action,
        reader=user.name,
        shown=submission.shown,
        sidecar=sidecar,
        system=site.settings.system,
        request_id=submission.id,
    )
    match action:
        case Merge():
            return action.into
        case Split():
            holders = (
                each for each in study.standing.values() if action.views & tracks_among(each.nodule.views)
            )
            return next((each.number for each in holders), None)
        case Draw() | Undo() | Redo():
            with site.database.reading() as connection:
                own = [entry for entry in history(connection, study_id) if entry.reviewer == user.name]
            return own[-1].nodule if own and not getattr(action, "nodule", None) else None
    return None


def _read(site: Site, user: User, study_id: int) -> dict[str, Any]:
    with site.database.reading() as connection:
        identity = identity_of(connection, study_id)
        study = read_study(connection, identity.study_uid)
        slides = slides_of(connection, study_id)
        blinded = [each for each in read_labels(connection, [study_id]).get(study_id, []) if each.blinded]
        steps = read_steps(connection, study_id)
        context = _other_studies(connection, user, study) | {
            "entry": read_entries(connection, [study_id])[0],
            "history": history(connection, study_id),
            "late": late_images(connection, study),
        }
        if study.open and study.revision_id:
            basis = RevisionContext.read(connection, study.revision_id, study.nodules.values(), None)
            context["text_to_sign"] = as_signed(study, basis.terms).text
    report = next(read_reports(site.database, [study_id]), None)
    if report is None:
        raise UnknownStudyError("There is no such study.")
    return context | {
        "identity": identity,
        "study": study,
        "slides": slides,
        "places": {slide.sop_uid: place for place, slide in enumerate(slides, 1)},
        "not_analysed": [image for image in report.images if image.outcome is not Outcome.ANALYSED],
        "blinded": blinded,
        "outlines": [*outlines_of(study), *blinded_outlines(blinded)],
        "undo": next_step(steps, user.name, redo=False),
        "redo": next_step(steps, user.name, redo=True),
        "cautions": list(cautions_of(study.standing)),
        "report_text": report_text(study) if study.open else "",
    }


def _other_studies(connection: Connection, user: User, study: ReviewedStudy) -> dict[str, Any]:
    """Of one that awaits this reader's blinded read, the page gets nothing but its id and date."""
    others = patient_history(connection, study.study_id)
    # The report quotes a linked prior, so that one must be recorded as shown.
    linked = {each.edits.prior.study_uid for each in study.nodules.values() if each.edits.prior}
    unlinked = [each.study_id for each in others if each.study_uid not in linked]
    hidden = hidden_among(connection, unlinked, user.name) if user.reads else set()
    return {
        "others": [each for each in others if each.study_id not in hidden],
        "awaiting": {each.study_id: each.study_date for each in others if each.study_id in hidden},
        "priors": [each for each in prior_studies(connection, study) if each.study_id not in hidden],
    }
