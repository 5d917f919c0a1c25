"""The worklist."""

from dataclasses import replace
from datetime import date
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel
from sqlalchemy import select

from pipeline.core.descriptors import System
from pipeline.study.result import Status
from worker.results.filters import UNSIGNED, Filter
from worker.results.worklist import Order, count_studies, read_worklist
from worker.review.blinding import note_shown
from worker.store.grade_bits import SCALES
from worker.store.states import ReviewStage
from worker.store.tables import studies
from worker.web.pages.blinded import AWAITING, URGENT
from worker.web.rendering import render
from worker.web.site import Here, LoggedIn, Typed

MAX_BLINDED_ROWS = 5

router = APIRouter()


class Search(BaseModel):
    search: Typed = ""
    stage: ReviewStage | Literal["unsigned", "all"] = "unsigned"
    grade: Typed = ""
    status: Status | None = None
    since: date | None = None
    until: date | None = None
    order: Order = Order.SUSPICION
    after: Typed = ""

    def filter(self) -> Filter:
        stages = () if self.stage == "all" else UNSIGNED if self.stage == "unsigned" else [self.stage]
        return Filter(
            search=self.search,
            stages=stages,
            grades=[self.grade] if self.grade else (),
            statuses=[self.status] if self.status else (),
            since=self.since,
            until=self.until,
        )


@router.get("/")
def home(user: LoggedIn) -> Response:
    return RedirectResponse("/worklist" if user.views else "/operations", 303)


@router.get("/worklist")
def worklist(request: Request, site: Here) -> Response:
    systems = sorted(System, key=lambda system: system != (site.settings.system or System.ACR))
    return render(request, "worklist.html", {"statuses": Status, "systems": systems, "scales": SCALES})


@router.post("/worklist")
def rows(request: Request, site: Here, user: LoggedIn, asked: Search) -> Response:
    """List a reader's hidden studies apart: even a place in the order, or a filter, would tell a result."""
    wanted, hidden = asked.filter(), user.hidden
    despite_result = [hidden, *replace(wanted, grades=(), statuses=()).conditions()]
    first_hidden = select(*AWAITING).where(*despite_result).order_by(URGENT.desc(), studies.c.id.desc())
    with site.database.reading() as connection:
        page = read_worklist(connection, wanted, order=asked.order, after=asked.after, without=hidden)
        blinded = [] if asked.after else connection.execute(first_hidden.limit(MAX_BLINDED_ROWS)).all()
        context = {
            "page": page,
            "count": count_studies(connection, [~hidden, *wanted.conditions()]),
            "blinded": blinded,
            "blinded_count": count_studies(connection, despite_result),
            "filtered": asked != Search(order=asked.order),
        }
    listed = [entry.study_id for entry in page.entries]
    with site.database.writing() as connection:
        note_shown(connection, listed, user.name)
    if named := [*(row.id for row in blinded), *listed]:
        site.views.audit_list(site.database, request, "view_worklist", named)
    return render(request, "worklist_rows.html", context)
