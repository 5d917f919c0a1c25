"""The worklist."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel
from sqlalchemy import select

from pipeline.core.descriptors import System
from pipeline.study.result import Status
from worker.results.filters import UNSIGNED, Filter
from worker.results.worklist import WorklistOrder, count_studies, read_worklist
from worker.review.blinding import record_shown
from worker.store.grade_bits import SCALES
from worker.store.states import ReviewStage
from worker.store.tables import studies
from worker.web.pages.blinded import HIDDEN_STUDY_COLUMNS, URGENT
from worker.web.rendering import render
from worker.web.site import CurrentSite, CurrentUser, Site, TextInput
from worker.web.users import User

MAX_BLINDED_ROWS = 5

router = APIRouter()


class WorklistSearch(BaseModel):
    search: TextInput = ""
    stage: ReviewStage | Literal["unsigned", "all"] = "unsigned"
    grade: TextInput = ""
    status: Status | None = None
    since: date | None = None
    until: date | None = None
    order: WorklistOrder = WorklistOrder.SUSPICION
    after: TextInput = ""

    def filter(self) -> Filter:
        stages: Sequence[ReviewStage] = ()
        if self.stage == "unsigned":
            stages = UNSIGNED
        elif self.stage != "all":
            stages = [self.stage]
        return Filter(
            search=self.search,
            stages=stages,
            grades=[self.grade] if self.grade else (),
            statuses=[self.status] if self.status else (),
            since=self.since,
            until=self.until,
            with_priors=False,
        )


@router.get("/")
def home(user: CurrentUser) -> Response:
    return RedirectResponse("/worklist" if user.can_view else "/operations", 303)


@router.get("/worklist")
def worklist(request: Request, site: CurrentSite) -> Response:
    systems = sorted(System, key=lambda system: system != (site.settings.system or System.ACR))
    return render(request, "worklist.html", {"statuses": Status, "systems": systems, "scales": SCALES})


@router.post("/worklist")
def rows(request: Request, site: CurrentSite, user: CurrentUser, body: WorklistSearch) -> Response:
    context = list_studies(request, site, user, body.filter(), body.order, body.after)
    filtered = body != WorklistSearch(order=body.order)
    return render(request, "worklist_rows.html", context | {"filtered": filtered, "paged": True})


def list_studies(
    request: Request, site: Site, user: User, wanted: Filter, order: WorklistOrder, after: str = ""
) -> dict[str, Any]:
    """List and audit studies. A reader's hidden ones come apart, or the order would reveal results."""
    hidden = user.hidden_studies
    despite_result = [hidden, *replace(wanted, grades=(), statuses=()).conditions()]
    first_hidden = (
        select(*HIDDEN_STUDY_COLUMNS).where(*despite_result).order_by(URGENT.desc(), studies.c.id.desc())
    )
    with site.database.reading() as connection:
        page = read_worklist(connection, wanted, order=order, after=after, without=hidden)
        blinded = [] if after else connection.execute(first_hidden.limit(MAX_BLINDED_ROWS)).all()
        context = {
            "page": page,
            "count": count_studies(connection, [~hidden, *wanted.conditions()]),
            "blinded": blinded,
            "blinded_count": count_studies(connection, despite_result),
        }
    listed = [entry.study_id for entry in page.entries]
    with site.database.writing() as connection:
        record_shown(connection, listed, user.name)
    if named := [*(row.id for row in blinded), *listed]:
        site.view_audit.audit_list(site.database, request, "view_worklist", named)
    return context
