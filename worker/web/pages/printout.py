"""A study's report with its key images, laid out for paper."""

from fastapi import APIRouter, HTTPException, Request, Response

from worker.results.worklist import read_entries
from worker.review.blinding import record_shown
from worker.review.loading import load_study
from worker.web.rendering import render
from worker.web.report_view import load_report_view
from worker.web.site import CurrentSite, CurrentUser, RowId
from worker.web.viewer_data import identity_of, viewer_images

router = APIRouter()


@router.get("/studies/{study_id}/report")
def printout(request: Request, site: CurrentSite, user: CurrentUser, study_id: RowId) -> Response:
    with site.database.reading() as connection:
        identity = identity_of(connection, study_id)
        study = load_study(connection, identity.study_uid)
        if (report := load_report_view(connection, study, site.settings)) is None:
            raise HTTPException(409, study.blocked_reason)
        digests = {image.sop_uid: image.digest for image in viewer_images(connection, study_id)}
        (entry,) = read_entries(connection, [study_id])
        # The report quotes the scans that its nodules are linked to.
        quoted = {scan.prior.study_uid for reviewed in study.nodules.values() for scan in reviewed.earlier}
        shown = [study_id, *(load_study(connection, study_uid).study_id for study_uid in quoted)]
    with site.database.writing() as connection:
        record_shown(connection, shown, user.name)
    site.view_audit.audit(site.database, user.name, "view_study", identity)
    return render(
        request, "printout.html", {"study": study, "entry": entry, "report": report, "digests": digests}
    )
