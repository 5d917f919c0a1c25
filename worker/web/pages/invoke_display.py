"""The link by which a PACS or a RIS opens a study (IHE Invoke Image Display)."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import ColumnElement, Connection, select

from pipeline.dicom.identity import parse_date
from worker.results.filters import Filter
from worker.results.worklist import STUDIES_PER_PAGE, WorklistOrder
from worker.store.audit import audit
from worker.store.merges import of_patients
from worker.store.patients import PatientId
from worker.store.tables import studies
from worker.store.tables.merges import patient_merges
from worker.web.deep_links import DISPLAY_PATH
from worker.web.pages.worklist import list_studies
from worker.web.rendering import render
from worker.web.site import CurrentSite, CurrentUser, TextInput

ListInput = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^\x00]*$")]
"""Values with commas between."""

router = APIRouter()


class DisplayRequest(BaseModel):
    """The parameters that choose studies. The others, such as `viewerType`, are ignored."""

    request_type: Literal["STUDY", "PATIENT"] = Field(alias="requestType")
    study_uids: ListInput = Field("", alias="studyUID")
    accessions: ListInput = Field("", alias="accessionNumber")
    patient: TextInput = Field("", alias="patientID")
    most_recent: int = Field(0, ge=0, alias="mostRecentResults")
    since: TextInput = Field("", alias="lowerDateTime")
    until: TextInput = Field("", alias="upperDateTime")

    def named(self) -> set[str]:
        """Return the study UIDs, or else the accession numbers."""
        return {value.strip() for value in (self.study_uids or self.accessions).split(",")} - {""}

    def conditions(self, connection: Connection) -> list[ColumnElement[bool]]:
        study, named = studies.c, self.named()
        if self.request_type == "PATIENT":
            return [
                *self._of_patient(connection),
                *Filter(since=_day(self.since), until=_day(self.until)).conditions(),
            ]
        if not named:
            raise HTTPException(400, "The link needs a studyUID or an accessionNumber.")
        if self.study_uids:
            return [study.study_uid.in_(named) | study.source_uid.in_(named)]
        return [study.accession.in_(named)]

    def _of_patient(self, connection: Connection) -> list[ColumnElement[bool]]:
        """Match `id^^^authority`. Many scanners name no issuer, so their studies match any authority."""
        patient_id, _, _, authority, *_ = f"{self.patient}^^^".split("^")
        if not patient_id:
            raise HTTPException(400, "The link needs a patientID.")
        issuers = {"", *authority.split("&")[:2]}
        own, retired = studies.c.patient_id == patient_id, patient_merges.c.old_id == patient_id
        if authority:
            own &= studies.c.patient_issuer.in_(issuers)
            retired &= patient_merges.c.old_issuer.in_(issuers)
        survivors = connection.execute(
            select(*patient_merges.c["patient_id", "patient_issuer"]).where(retired)
        )
        return [own | of_patients(studies, [PatientId(*row) for row in survivors])]


@router.get(DISPLAY_PATH)
def invoke_display(
    request: Request, site: CurrentSite, user: CurrentUser, link: Annotated[DisplayRequest, Query()]
) -> Response:
    """Open the one study that the link names. Otherwise list the matches, as the worklist would."""
    newest_first = studies.c.study_date.desc().nulls_last(), studies.c.id.desc()
    query = select(*studies.c["id", "patient_id", "patient_issuer"])
    limit = min(link.most_recent or STUDIES_PER_PAGE, STUDIES_PER_PAGE)
    for_patient = link.request_type == "PATIENT"
    with site.database.writing() as connection:
        query = query.where(*link.conditions(connection))
        found = connection.execute(
            query.order_by(*newest_first).limit(limit if for_patient else STUDIES_PER_PAGE)
        ).all()
        study_ids = [row.id for row in found]
        only = study_ids[0] if len(study_ids) == len(link.named()) == 1 and not for_patient else None
        audit(connection, user.name, "invoke_display", {} if only else {"studies": study_ids}, only)
    if only:
        return RedirectResponse(f"/studies/{only}", 303)
    context = {
        "link": link,
        "found": len(found),
        "several_patients": len({(row.patient_id, row.patient_issuer) for row in found}) > 1,
    }
    if not found:
        return render(request, "invoke_display.html", context, 404)
    rows = list_studies(request, site, user, Filter(study_ids=study_ids), WorklistOrder.ARRIVAL)
    rows["page"].entries.sort(key=lambda entry: study_ids.index(entry.study_id))  # Priors arrive last.
    return render(request, "invoke_display.html", context | rows | {"filtered": True, "paged": False})


def _day(text: str) -> date | None:
    if text and not parse_date(text):
        raise HTTPException(400, "lowerDateTime and upperDateTime should look like 2024-05-31T00:00:00.")
    return parse_date(text)
