"""Signs a study, which makes its current version final and releases it to the PACS."""

from dataclasses import replace

from sqlalchemy import Connection, update

from pipeline.study.nodule import GradingContext
from worker.common.errors import SigningError, StaleReviewError
from worker.review.actions import Sign
from worker.review.priors import is_link_valid
from worker.review.regrading import confirmed
from worker.review.report_text import compose_report
from worker.review.revision_context import RevisionContext
from worker.review.selection import remove_biopsy_limit
from worker.review.state import Nodules, ReviewedStudy, SignedReport
from worker.review.undo_stack import clear_steps
from worker.review.writing import log_action, rank_nodules, write_state
from worker.store.edits import Decision
from worker.store.outbox import release
from worker.store.tables import studies


def sign(
    connection: Connection, study: ReviewedStudy, revision: RevisionContext, action: Sign, reader: str
) -> None:
    """Sign the study, or raise why not. The caller has locked it and checked its version."""
    # Another patient's study can raise an alert without making a revision of this one.
    if study.alert and study.alert is not action.alert:
        raise StaleReviewError(f"The study has a new alert. {study.alert.message}")
    remaining = [
        number
        for number, reviewed in study.nodules.items()
        if action.accept_remaining and reviewed.decision is Decision.UNDECIDED
    ]
    nodules = dict(study.nodules)
    nodules |= {number: replace(nodules[number], decision=Decision.ACCEPTED) for number in remaining}
    if obstacles := replace(study, nodules=nodules).signing_obstacles or _broken_links(connection, study):
        raise SigningError(" ".join(obstacles))
    for number in remaining:
        accepted = log_action(connection, study, "accept", reader, {"on_signing": True}, number)
        nodules[number] = replace(nodules[number], reviewer=reader, reviewed_at=accepted.at)
    signature = log_action(connection, study, action.action, reader, as_signed(study, revision.grading)).id
    versions = {"version": signature, "signature_id": signature, "last_signature_id": signature}
    write_state(
        connection, revision.revision_id, _confirmed(nodules, revision.grading), study.result, versions
    )
    clear_steps(connection, study.study_id)
    if study.alert:
        connection.execute(update(studies).where(studies.c.id == study.study_id).values(alert=None))
    release(connection, [study.study_id])


def as_signed(study: ReviewedStudy, grading: GradingContext) -> SignedReport:
    """Return the report that a signature would keep now."""
    return compose_report(
        study.result, _confirmed(study.nodules, grading), synthetic=study.synthetic, signed=True
    )


def _confirmed(nodules: Nodules, grading: GradingContext) -> Nodules:
    unlimited = remove_biopsy_limit(nodules, grading).values()
    return rank_nodules(
        confirmed(reviewed, grading) if reviewed.is_active else reviewed for reviewed in unlimited
    )


def _broken_links(connection: Connection, study: ReviewedStudy) -> list[str]:
    return [
        f"The prior of nodule {number} has changed since it was linked. Link it again, or unlink it."
        for number, reviewed in study.active_nodules.items()
        if reviewed.edits.prior and not is_link_valid(connection, study, reviewed.edits.prior)
    ]
