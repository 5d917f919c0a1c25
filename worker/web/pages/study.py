"""The study page, and a reader's actions on it."""

from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy import Connection

from pipeline.core.outcomes import Outcome
from pipeline.study.result import volume_ml
from pipeline.study.wording import doubt_in_words, doubts_about, risk_in_words
from worker.common.errors import UnknownStudyError
from worker.common.processes import IsolatedProcess
from worker.results.deliveries import last_deliveries
from worker.results.reports import read_reports
from worker.results.worklist import patient_history, read_entries
from worker.review.actions import Action, BlindRead, Draw, Merge, Redo, Split, Undo, parse_action
from worker.review.blinding import hidden_among, record_shown
from worker.review.cautions import cautions_of, prior_doubt, shape_doubt, size_doubt
from worker.review.labels import load_labels
from worker.review.loading import load_history, load_study
from worker.review.merging import MergeConflictError
from worker.review.priors import prior_studies
from worker.review.recording import record
from worker.review.state import ReviewedStudy, ShownVersion
from worker.review.undo_stack import load_steps, next_step
from worker.store.edits import key_of_measurement, parts_of
from worker.store.prior_requests import open_states
from worker.web.comparison import comparison_context
from worker.web.descriptors import groups_of
from worker.web.rendering import render
from worker.web.report_view import load_report_view
from worker.web.site import CurrentSite, CurrentUser, RowId, Site, TextInput
from worker.web.size_form import size_form
from worker.web.users import User
from worker.web.viewer_data import (
    blinded_outlines,
    crop_of,
    identity_of,
    late_images,
    outlines_of,
    tracks_of,
    viewer_images,
)

TEMPLATE_FUNCTIONS = (
    *(groups_of, prior_doubt, tracks_of, crop_of, shape_doubt, size_doubt, doubt_in_words, risk_in_words),
    *(size_form, doubts_about, volume_ml, key_of_measurement),
)

router = APIRouter()


class ActionSubmission(BaseModel):
    study_uid: TextInput
    shown: ShownVersion
    action: dict[str, Any]
    id: TextInput | None = None
    """An action that is sent again with the same id is recorded only once."""


@router.get("/studies/{study_id}")
def study_page(request: Request, site: CurrentSite, user: CurrentUser, study_id: RowId) -> Response:
    context = _load_context(site, user, study_id)
    earlier = [entry.study_id for entry in context["others"]]
    with site.database.writing() as connection:
        record_shown(connection, [study_id, *earlier], user.name)
    site.view_audit.audit(site.database, user.name, "view_study", context["identity"])
    return render(
        request, "study.html", context | {function.__name__: function for function in TEMPLATE_FUNCTIONS}
    )


@router.post("/studies/{study_id}/actions", status_code=204)
async def act(
    site: CurrentSite, user: CurrentUser, study_id: RowId, submission: ActionSubmission
) -> Response:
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
    submission: ActionSubmission,
    action: Action,
    process: IsolatedProcess | None,
) -> int | None:
    """Record the action. Return the nodule that the page should select, if the action named another."""
    with site.database.reading() as connection:
        study_uid = identity_of(connection, study_id, submission.study_uid).study_uid
    study = record(
        site.database,
        site.spool,
        study_uid,
        action,
        reader=user.name,
        shown=submission.shown,
        process=process,
        system=site.settings.system,
        request_id=submission.id,
        settings=site.settings,
    )
    match action:
        case Merge():
            return action.into
        case Split():
            for number, reviewed in study.active_nodules.items():
                if action.views & parts_of(reviewed.nodule):
                    return number
        case Draw() | Undo() | Redo():
            with site.database.reading() as connection:
                own = [entry for entry in load_history(connection, study_id) if entry.reviewer == user.name]
            return own[-1].nodule if own and not getattr(action, "nodule", None) else None
    return None


def _load_context(site: Site, user: User, study_id: int) -> dict[str, Any]:
    with site.database.reading() as connection:
        identity = identity_of(connection, study_id)
        study = load_study(connection, identity.study_uid)
        images = viewer_images(connection, study_id)
        blinded = [
            labelling
            for labelling in load_labels(connection, [study_id]).get(study_id, [])
            if labelling.blinded
        ]
        steps = load_steps(connection, study_id)
        context = _other_studies(connection, user, study) | {
            "entry": read_entries(connection, [study_id])[0],
            "history": load_history(connection, study_id),
            "report": load_report_view(connection, study, site.settings),
            "prior_requests": open_states(connection, study_id),
            "deliveries": last_deliveries(connection, study_id),
            "late": late_images(connection, study),
        }
    report = next(read_reports(site.database, [study_id]), None)
    if report is None:
        raise UnknownStudyError("There is no such study.")
    return context | {
        "identity": identity,
        "study": study,
        "viewer_images": images,
        "places": {image.sop_uid: place for place, image in enumerate(images, 1)},
        "not_analysed": [image for image in report.images if image.outcome is not Outcome.ANALYSED],
        "blinded": blinded,
        "outlines": [*outlines_of(study), *blinded_outlines(blinded)],
        "undo": next_step(steps, user.name, redo=False),
        "redo": next_step(steps, user.name, redo=True),
        "structures": report.structures,
        "cautions": list(cautions_of(study.active_nodules, report.structures)),
    }


def _other_studies(connection: Connection, user: User, study: ReviewedStudy) -> dict[str, Any]:
    """Load the patient's other studies. For one that awaits a blinded read, only the id and date."""
    others = patient_history(connection, study.study_id)
    # The report quotes a linked prior, so that one must be recorded as shown.
    linked = {scan.prior.study_uid for nodule in study.nodules.values() for scan in nodule.history.scans}
    unlinked = [other.study_id for other in others if other.study_uid not in linked]
    hidden = hidden_among(connection, unlinked, user.name) if user.can_review else set()
    priors = [other for other in prior_studies(connection, study) if other.study_id not in hidden]
    return comparison_context(connection, study, priors) | {
        "others": [other for other in others if other.study_id not in hidden],
        "awaiting": {other.study_id: other.study_date for other in others if other.study_id in hidden},
        "priors": priors,
    }
