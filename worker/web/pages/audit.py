"""The audit trail, for operators."""

from fastapi import APIRouter, Request, Response

from worker.review.blinding import record_shown
from worker.store.audit import audit
from worker.web.audit import ACTIONS, EVENTS_PER_PAGE, REVIEW_ACTIONS, AuditSearch, load_audit_events
from worker.web.audit_details import details
from worker.web.rendering import render
from worker.web.site import CurrentSite, CurrentUser

router = APIRouter()


@router.get("/audit")
def audit_page(request: Request, site: CurrentSite) -> Response:
    return render(request, "audit.html", {"actions": ACTIONS, "share": site.settings.blinded_share})


@router.post("/audit")
def rows(request: Request, site: CurrentSite, user: CurrentUser, search: AuditSearch) -> Response:
    with site.database.reading() as connection:
        events = load_audit_events(connection, search, user)
    with site.database.writing() as connection:
        # "Reject, nodule 2" tells something of the result.
        record_shown(
            connection, {event.study_id for event in events if event.action in REVIEW_ACTIONS}, user.name
        )
        audit(connection, user.name, "view_audit")
    after = events[-1].id if len(events) == EVENTS_PER_PAGE else None
    return render(request, "audit_rows.html", {"events": events, "next": after, "details": details})
