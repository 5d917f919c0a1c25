"""Loads the text and the named fields of a report for the RIS."""

from dataclasses import replace
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from worker.delivery.report_data import ReportData
from worker.review.loading import load_study
from worker.review.report.compose import draft_report, signed_text
from worker.review.state import ReviewedNodule, SignedReport
from worker.settings import Settings
from worker.store.report_entries import ReportEntries
from worker.store.tables import reviews


class Wording(NamedTuple):
    text: str
    fields: dict[str, str]


def load_wording(
    connection: Connection, signature_id: int | None, data: ReportData, settings: Settings
) -> Wording | None:
    """Return the report as it was signed, or else as a draft. None if the study has changed since."""
    if data.signature and data.findings:
        signed = connection.scalar(select(reviews.c.content).where(reviews.c.id == signature_id))
        if signed:
            report = TypeAdapter(SignedReport).validate_python(signed)
            return Wording(report.text, report.fields)
    study = load_study(connection, data.study_uid)
    if study.shown.revision != data.revision:
        return None
    if data.signature:  # Release 0.1.0 stored only the findings.
        text = signed_text(study)
        return Wording(text, {}) if text else None
    # As in the SR, a preliminary report is the model's: what a reader has half written is not sent.
    nodules = {
        number: ReviewedNodule(number, found, found, name=data.name_of(number))
        for number, found in data.nodules.items()
    }
    unread = replace(study, result=study.model, nodules=nodules, entries=ReportEntries())
    report = draft_report(connection, unread, settings)
    return Wording(report.text, report.fields)
