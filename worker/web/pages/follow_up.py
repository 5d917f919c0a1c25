"""The follow-up list, and closing and reopening its entries."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import RowMapping

from worker.results.filters import Filter
from worker.results.follow_up_list import FollowUpFilter, Listing, read_follow_ups
from worker.results.wording import follow_up_remark
from worker.review.actions import Text
from worker.review.blinding import record_shown
from worker.review.follow_up import close_follow_ups, reopen_follow_ups
from worker.web.rendering import render
from worker.web.site import CurrentSite, CurrentUser, TextInput

MAX_NODULES = 100
_SAME_ROW = itemgetter(
    "study_id", "due_on", "recommendation", "state", "nondiagnostic", "closed_by", "closed_reason"
)

router = APIRouter()


class FollowUpSearch(BaseModel):
    search: TextInput = ""
    referrer: TextInput = ""
    state: Listing = Listing.TO_DO
    after: TextInput = ""


class ChosenEntries(BaseModel):
    study_uid: TextInput
    nodules: frozenset[int] = Field(min_length=1, max_length=MAX_NODULES)


class Closure(ChosenEntries):
    reason: Text


@router.get("/follow-up")
def follow_up_page(request: Request, site: CurrentSite) -> Response:
    return render(request, "follow_up.html", {"listings": Listing, "share": site.settings.blinded_share})


@router.post("/follow-up")
def rows(request: Request, site: CurrentSite, user: CurrentUser, body: FollowUpSearch) -> Response:
    wanted = FollowUpFilter(body.state, Filter(search=body.search), body.referrer)
    with site.database.reading() as connection:
        page = read_follow_ups(connection, wanted, after=body.after, without=user.hidden_studies)
    if listed := list(dict.fromkeys(entry["study_id"] for entry in page.entries)):
        with site.database.writing() as connection:
            record_shown(connection, listed, user.name)
        site.view_audit.audit_list(site.database, request, "view_follow_up", listed)
    context = {"rows": _table_rows(page.entries), "next": page.next, "filtered": body != FollowUpSearch()}
    return render(request, "follow_up_rows.html", context | {"remark_on": follow_up_remark})


@router.post("/follow-up/close", status_code=204)
def close(site: CurrentSite, user: CurrentUser, body: Closure) -> None:
    with site.database.writing() as connection:
        close_follow_ups(connection, body.study_uid, sorted(body.nodules), user.name, body.reason)


@router.post("/follow-up/reopen", status_code=204)
def reopen(site: CurrentSite, user: CurrentUser, body: ChosenEntries) -> None:
    with site.database.writing() as connection:
        reopen_follow_ups(connection, body.study_uid, sorted(body.nodules), user.name)


def _table_rows(entries: Sequence[RowMapping]) -> list[list[RowMapping]]:
    """Put the nodules that one appointment would cover into one row."""
    return [list(nodules) for _, nodules in groupby(entries, _SAME_ROW)]
