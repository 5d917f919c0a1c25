"""For operators: the queue, the workers, failures and held studies."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select

from pipeline.core.outcomes import Reason
from worker.common.chunks import chunks
from worker.common.errors import ResolveError
from worker.common.plurals import counted
from worker.intake.resolution import preview_resolution, resolve_study
from worker.jobs.manual_retry import retry_failures
from worker.results.failures import (
    NOT_COMBINED,
    STUDIES_LISTED,
    FailureKind,
    failed_study_uids,
    read_failures,
)
from worker.results.file_names import FILE_NAME
from worker.results.overview import read_overview
from worker.store.audit import audit
from worker.store.prior_requests import retry_requests
from worker.store.states import ConflictReason, ImageState, Keep
from worker.store.studies import lock_studies
from worker.store.tables import images, studies
from worker.store.tables.review import blinded_sample
from worker.store.tables.upkeep import dismissals
from worker.web.audit_details import RULINGS
from worker.web.rendering import render
from worker.web.site import CurrentSite, CurrentUser, RowId, TextInput, Timestamp
from worker.web.users import User
from worker.web.viewer_data import IDENTITY

STUDIES_PER_RETRY = 500
REMEDIES = {
    Reason.TRUNCATED: "Send the whole file again; it takes the place of this one. A retry does not help.",
    Reason.CORRUPT: "Export the image from the PACS or the scanner again, and send it.",
    Reason.UNSUPPORTED_ENCODING: "Send the image uncompressed, or in another transfer syntax.",
    Reason.TOO_LARGE: "Send a shorter loop, or have a clinician read this image in the PACS.",
    Reason.UNREADABLE: "The stored file is gone. Send the study again.",
    Reason.CRASHED: "Check the workers' memory and logs, then retry.",
    Reason.REFUSED: "Send the image again. Until it is stored, the study is incomplete.",
    NOT_COMBINED: "Look for fold_failed in the workers' log, then retry.",
}

router = APIRouter()


class RetryRequest(BaseModel):
    kind: FailureKind
    study_uid: TextInput | None = None
    """Unset, every study that has not been dismissed."""


class SeenFailure(BaseModel):
    study_uid: TextInput
    failed_at: Timestamp


class DismissRequest(BaseModel):
    kind: FailureKind
    studies: list[SeenFailure] = Field(min_length=1, max_length=STUDIES_LISTED)


class ResolveRequest(BaseModel):
    keep: Keep
    study_uid: TextInput
    newest_image: int
    """The newest image shown. `last` must not accept one that arrived while the operator was deciding."""
    preview: bool = False
    """Only describe what the choice would do."""


@router.get("/operations")
def operations(request: Request, site: CurrentSite, user: CurrentUser) -> Response:
    with site.database.reading() as connection:
        overview = read_overview(connection, site.settings.lease_seconds)
        held: dict[int, list[Row[*tuple[Any, ...]]]] = {}
        for group in _conflict_groups(connection, list(overview.held)):
            held.setdefault(group.study_id, []).append(group)
        failed = {kind: read_failures(connection, kind) for kind in FailureKind}
        dismissed = {kind: read_failures(connection, kind, dismissed=True) for kind in FailureKind}
        alerted = _alerted(connection)
        totals = _totals(connection, overview.studies, user)
    failing = [
        failure.study.id for kind in (*failed.values(), *dismissed.values()) for failure in kind.listed
    ]
    named = {*held, *failing, *(study.id for study in alerted)}
    site.view_audit.audit_list(site.database, request, "view_operations", sorted(named))
    context = {
        "overview": overview,
        "held": held,
        "failed": failed,
        "dismissed": dismissed,
        "alerted": alerted,
        "totals": totals,
        "ConflictReason": ConflictReason,
        "remedies": REMEDIES,
        "rulings": RULINGS,
        "priors_source": site.settings.priors_address,
    }
    return render(request, "operations.html", context)


@router.post("/operations/retry")
def retry(site: CurrentSite, user: CurrentUser, body: RetryRequest) -> dict[str, str]:
    with site.database.writing() as connection:
        if body.study_uid is not None:
            connection.execute(delete(dismissals).where(_dismissed(body.kind, [body.study_uid])))
        study_uids = failed_study_uids(connection, body.kind) if body.study_uid is None else [body.study_uid]
    analyses = body.kind is FailureKind.IMAGES
    retried = sum(
        sum(retry_failures(site.database, chunk, user.name, analyses=analyses, reports=not analyses))
        for chunk in chunks(study_uids, STUDIES_PER_RETRY)
    )
    return {"message": f"Queued again: {retried:,}." if retried else "There is no failure to retry."}


@router.post("/operations/priors")
def retry_priors(site: CurrentSite, user: CurrentUser) -> dict[str, str]:
    with site.database.writing() as connection:
        retried = retry_requests(connection)
        audit(connection, user.name, "retry", {"prior_requests": retried})
    return {"message": f"Queued again: {retried:,}."}


@router.post("/operations/dismiss")
def dismiss(site: CurrentSite, user: CurrentUser, body: DismissRequest) -> dict[str, str]:
    """Take failures off the page. Nothing else changes: their studies stay incomplete, or undelivered."""
    up_to = {seen.study_uid: seen.failed_at for seen in body.studies}
    with site.database.writing() as connection:
        locked = lock_studies(connection, studies.c.study_uid.in_(up_to))
        connection.execute(delete(dismissals).where(_dismissed(body.kind, up_to)))
        for study in locked:
            row = {"study_id": study["id"], "kind": body.kind, "up_to": up_to[study["study_uid"]]}
            connection.execute(insert(dismissals), row)
            audit(connection, user.name, "dismiss", {body.kind: True}, study["id"])
    return {"message": f"Dismissed the failures of {counted(len(locked), 'study', 'studies')}."}


@router.post("/operations/held/{study_id}")
def resolve(site: CurrentSite, user: CurrentUser, study_id: RowId, body: ResolveRequest) -> dict[str, str]:
    with site.database.writing() as connection:
        lock_studies(connection, studies.c.id == study_id)
        groups = _conflict_groups(connection, [body.study_uid])
        if (
            not groups
            or groups[0].study_id != study_id
            or max(group.newest for group in groups) != body.newest_image
        ):
            raise ResolveError("This study has changed since it was shown. Look at it again.")
        if body.preview:
            return {"message": preview_resolution(connection, body.study_uid, body.keep)}
        return {"message": resolve_study(connection, body.study_uid, body.keep, user.name).message}


def _dismissed(kind: FailureKind, study_uids: Collection[str]) -> ColumnElement[bool]:
    named = select(studies.c.id).where(studies.c.study_uid.in_(study_uids))
    return (dismissals.c.kind == kind) & dismissals.c.study_id.in_(named)


def _totals(connection: Connection, by_status: Mapping[str, int], user: User) -> dict[str, int]:
    """Count studies by status. A reader's hidden ones are counted apart, or a total would reveal a result."""
    totals = Counter(by_status)
    hidden = select(studies.c.status, func.count()).join(blinded_sample).where(user.hidden_studies)
    for status, count in connection.execute(hidden.group_by(studies.c.status)):
        totals.update({status: -count, "awaiting_your_blinded_read": count})
    return totals


def _alerted(connection: Connection) -> Sequence[Row[*tuple[Any, ...]]]:
    query = select(*IDENTITY, FILE_NAME, studies.c.alert).where(studies.c.alert.is_not(None))
    return connection.execute(query.order_by(studies.c.id.desc()).limit(STUDIES_LISTED)).all()


def _conflict_groups(connection: Connection, study_uids: Sequence[str]) -> Sequence[Row[*tuple[Any, ...]]]:
    """Count the images of held studies, grouped by patient attributes and by conflict reason."""
    whose = "patient_name", "patient_id", "patient_issuer", "birth_date", "sex", "age_years", "accession"
    alike = images.c["study_id", "objection", *whose]
    newest = func.max(images.c.id).label("newest")
    counts = func.count().label("images"), func.max(images.c.received_at).label("received_at"), newest
    query = select(studies.c.study_uid, *alike, *counts).join_from(images, studies)
    query = query.where(
        studies.c.study_uid.in_(study_uids), studies.c.held, images.c.state != ImageState.SET_ASIDE
    )
    return connection.execute(query.group_by(studies.c.study_uid, *alike).order_by(newest)).all()
