"""Writes a study's report with the site's template."""

from dataclasses import dataclass, replace

import structlog
from sqlalchemy import Connection

from worker.common.errors import ReportTemplateError, ReviewError
from worker.results.reports import NOT_CERTIFIED
from worker.review.report.examination import load_examination, written_name
from worker.review.report.findings import findings_of
from worker.review.report.template import BUILT_IN, render_report
from worker.review.report.variables import Examination, ReportVariables, Signer
from worker.review.revision_context import RevisionContext
from worker.review.selection import ReportSelection
from worker.review.state import ReviewedStudy, ReviewSignature, SignedReport
from worker.settings.report import ReportSettings
from worker.store.states import ReviewStage


@dataclass(frozen=True)
class ComposedReport:
    report: SignedReport
    proposed_impression: str
    """The template's own, without a reader's edit."""
    template_problem: str | None
    """Why the built-in template was used in place of the site's."""


def draft_report(connection: Connection, study: ReviewedStudy, settings: ReportSettings) -> SignedReport:
    """Return the preliminary report of a study as it is now. It includes the model's uncertainty."""
    if study.revision_id is None:
        raise ReviewError("The study has no result yet.")
    revision = RevisionContext.load(connection, study.revision_id, study.nodules.values(), None)
    examination = load_examination(connection, study, revision)
    return compose_report(study, examination, settings, preliminary=True).report


def compose_report(
    study: ReviewedStudy,
    examination: Examination,
    settings: ReportSettings,
    *,
    preliminary: bool,
    signature: ReviewSignature | None = None,
) -> ComposedReport:
    """Write the report. If the site's template fails, the built-in one is used, so that signing goes on."""
    findings = findings_of(study, preliminary=preliminary)
    signers = _signer(signature, settings), _signer(study.signature, settings)
    variables = ReportVariables(examination, findings, preliminary, *signers)
    edited, problem = study.entries.impression, None
    try:
        wording = render_report(settings.report_template or BUILT_IN, variables, edited)
    except ReportTemplateError as error:
        # Only the line is logged, since the message may quote a patient's data.
        structlog.get_logger().error("report_template_failed", study_id=study.study_id, line=error.line)
        wording, problem = render_report(BUILT_IN, variables, edited), str(error)
    active = study.active_nodules
    nodules = ReportSelection.of({number: reviewed.nodule for number, reviewed in active.items()}).nodules
    report = SignedReport(
        result=replace(study.result, nodules=tuple(nodules.values()), possible_findings=()),
        numbers=tuple(nodules),
        sides={number: reviewed.side for number, reviewed in active.items() if reviewed.side},
        text=wording.text,
        names=study.names,
        impression=wording.impression,
        fields=wording.fields,
        is_amendment=study.signature is not None,
        findings=findings,
    )
    return ComposedReport(report, wording.proposed_impression, problem)


def signed_text(study: ReviewedStudy) -> str | None:
    """Return the report as it was signed, or None unless the signature covers the study as it is now."""
    signature = study.signature
    if signature is None or study.stage is not ReviewStage.SIGNED:
        return None
    if signature.is_whole:
        return signature.text
    # Schema 0007 stored only the findings. These are the lines that release 0.1.0 put round them.
    state = f"Signed by {signature.reviewer} on {signature.signed_at:%Y-%m-%d at %H:%M} UTC."
    model = f"Model {study.bundle_id} ({study.bundle_status}). {NOT_CERTIFIED}"
    return f"THYROID ULTRASOUND\n{state}\n\n{signature.text or study.result.summary}\n\n{model}\n"


def _signer(signature: ReviewSignature | None, settings: ReportSettings) -> Signer | None:
    if signature is None:
        return None
    return Signer(written_name(signature.reviewer), signature.signed_at.astimezone(settings.timezone))
