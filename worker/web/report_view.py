"""What the study page and the printout show of a study's report."""

from dataclasses import dataclass

from sqlalchemy import Connection

from worker.review.report.compose import compose_report, signed_text
from worker.review.report.examination import load_examination
from worker.review.report.findings import findings_of
from worker.review.report.structures import ListedStructure, list_structures
from worker.review.report.variables import Examination
from worker.review.revision_context import RevisionContext
from worker.review.signing import as_signed, hash_text, recheck_reasons
from worker.review.state import ReviewedStudy
from worker.settings.report import ReportSettings
from worker.store.report_findings import Findings


@dataclass(frozen=True)
class ReportView:
    text: str
    """The signed report, or else the draft."""
    text_to_sign: str
    proposed_impression: str
    template_problem: str | None
    recheck_reasons: list[str]
    examination: Examination
    findings: Findings
    structures: list[ListedStructure]

    @property
    def text_hash(self) -> str:
        return hash_text(self.text_to_sign)


def load_report_view(
    connection: Connection, study: ReviewedStudy, settings: ReportSettings
) -> ReportView | None:
    """Return None for a study that is held, or whose result is not ready."""
    if not (study.is_open and study.revision_id):
        return None
    revision = RevisionContext.load(connection, study.revision_id, study.nodules.values(), None)
    examination = load_examination(connection, study, revision)
    final = compose_report(as_signed(study, revision.grading), examination, settings, preliminary=False)
    signed = signed_text(study)
    draft = None if signed else compose_report(study, examination, settings, preliminary=True)
    return ReportView(
        text=draft.report.text if draft else signed or "",
        text_to_sign=final.report.text,
        proposed_impression=final.proposed_impression,
        template_problem=(final.template_problem or draft.template_problem) if draft else None,
        recheck_reasons=[] if signed else recheck_reasons(study, revision.grading),
        examination=examination,
        findings=findings_of(study, preliminary=False),
        structures=list_structures(study.result.structures, study.entries.structures),
    )
