"""A clinician's signature, which makes the study final as it stands and releases it to the PACS."""

from dataclasses import replace

from sqlalchemy import Connection, update

from pipeline.study.nodule import GradingContext
from worker.common.errors import SigningError, StaleReviewError
from worker.review.actions import Sign
from worker.review.priors import link_holds
from worker.review.regrading import confirmed
from worker.review.report_text import compose
from worker.review.revision_context import RevisionContext
from worker.review.selection import without_limit
from worker.review.state import Nodules, ReviewedStudy, SignedReport
from worker.review.steps import clear_steps
from worker.review.writing import append, arranged, write_state
from worker.store.edits import Decision
from worker.store.outbox import release
from worker.store.tables import studies


def sign(
    connection: Connection, study: ReviewedStudy, basis: RevisionContext, action: Sign, reader: str
) -> None:
    """The study is locked, and is as the reader was shown it."""
    # Another patient's study can raise an alert without making a revision of this one.
    if study.alert and study.alert is not action.alert:
        raise StaleReviewError(f"The study has a new alert. {study.alert.message}")
    remaining = [
        number
        for number, each in study.nodules.items()
        if action.accept_remaining and each.decision is Decision.UNDECIDED
    ]
    nodules = dict(study.nodules)
    nodules |= {number: replace(nodules[number], decision=Decision.ACCEPTED) for number in remaining}
    if obstacles := replace(study, nodules=nodules).obstacles or _broken_links(connection, study):
        raise SigningError(" ".join(obstacles))
    for number in remaining:
        accepted = append(connection, study, "accept", reader, {"on_signing": True}, number)
        nodules[number] = replace(nodules[number], reviewer=reader, reviewed_at=accepted.at)
    signature = append(connection, study, action.action, reader, as_signed(study, basis.terms)).id
    marks = {"version": signature, "signature_id": signature, "last_signature_id": signature}
    write_state(connection, basis.revision_id, _confirmed(nodules, basis.terms), study.result, marks)
    clear_steps(connection, study.study_id)
    if study.alert:
        connection.execute(update(studies).where(studies.c.id == study.study_id).values(alert=None))
    release(connection, [study.study_id])


def as_signed(study: ReviewedStudy, terms: GradingContext) -> SignedReport:
    """Return the report that a signature would keep now."""
    return compose(study.result, _confirmed(study.nodules, terms), synthetic=study.synthetic, signed=True)


def _confirmed(nodules: Nodules, terms: GradingContext) -> Nodules:
    unlimited = without_limit(nodules, terms).values()
    return arranged(confirmed(each, terms) if each.stands else each for each in unlimited)


def _broken_links(connection: Connection, study: ReviewedStudy) -> list[str]:
    return [
        f"The prior of nodule {number} has changed since it was linked. Link it again, or unlink it."
        for number, each in study.standing.items()
        if each.edits.prior and not link_holds(connection, study, each.edits.prior)
    ]
