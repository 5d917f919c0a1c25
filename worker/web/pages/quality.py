"""The quality page: how far readers agree with the model, by month and scanner."""

from itertools import product
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select

from worker.feedback.quality import MEASURES, load_quality
from worker.results.worklist import count_studies
from worker.store.columns import Now
from worker.web import charts
from worker.web.rendering import render
from worker.web.site import CurrentSite, CurrentUser

router = APIRouter()


@router.get("/quality")
def quality(
    request: Request,
    site: CurrentSite,
    user: CurrentUser,
    months: Annotated[int, Query(ge=0, le=120)] = 12,
    phantoms: bool | None = None,
) -> Response:
    """Show the first figures that are not empty: a site may begin with old studies, or with phantoms.

    0 months is all time. A reader's hidden studies are left out: a small total would reveal them.
    """
    kinds = (False, True) if phantoms is None else (phantoms,)
    with site.database.reading() as connection:
        today = connection.execute(select(Now())).scalar_one().date()
        for synthetic, span in product(kinds, dict.fromkeys((months, 0))):
            since = charts.months_until(today, span)[0] if span else None
            figures = load_quality(connection, since=since, synthetic=synthetic, without=user.hidden_studies)
            if figures.overall:
                break
        else:
            synthetic, span = kinds[0], months
        hidden = count_studies(connection, [user.hidden_studies])
    period = charts.months_spanning(
        [agreement.month for agreement in figures.by_month if agreement.month] or [today]
    )
    context = {"quality": figures, "months": span, "phantoms": synthetic, "period": period, "hidden": hidden}
    return render(request, "quality.html", context | {"measures": MEASURES, "charts": charts})
