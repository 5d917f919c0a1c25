"""Writes a study's report."""

from dataclasses import replace

from sqlalchemy import Connection

from worker.review.report_text import compose_report, report_text
from worker.review.state import ReviewedStudy, SignedReport
from worker.settings.report import ReportSettings


def draft_report(connection: Connection, study: ReviewedStudy, settings: ReportSettings) -> SignedReport:
    """Return the preliminary report of a study as it is now. It includes the model's uncertainty."""
    report = compose_report(study.result, study.nodules, synthetic=study.synthetic)
    return replace(report, text=report_text(study), is_amendment=study.signature is not None)
