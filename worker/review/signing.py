"""Signs a study, which makes its current version final and releases it to the PACS."""

import hashlib
from dataclasses import replace
from functools import partial

from pydantic_core import to_json
from sqlalchemy import Connection, select, update

from pipeline.study.nodule import GradingContext
from worker.common.errors import SigningError, StaleReviewError
from worker.review.actions import Sign
from worker.review.follow_up import write_follow_ups
from worker.review.priors import is_link_valid
from worker.review.regrading import confirmed
from worker.review.report.compose import compose_report
from worker.review.report.examination import load_examination
from worker.review.report.findings import findings_of
from worker.review.revision_context import RevisionContext
from worker.review.selection import remove_biopsy_limit
from worker.review.state import Nodules, ReviewedStudy, ReviewSignature
from worker.review.undo_stack import clear_steps
from worker.review.writing import log_action, rank_nodules, write_state
from worker.settings.report import ReportSettings
from worker.store.columns import Now
from worker.store.edits import Decision
from worker.store.outbox import release
from worker.store.tables import studies


def sign(
    connection: Connection,
    study: ReviewedStudy,
    revision: RevisionContext,
    action: Sign,
    reader: str,
    settings: ReportSettings,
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
    obstacles = replace(study, nodules=nodules).signing_obstacles or _broken_links(connection, study)
    if obstacles := obstacles or recheck_reasons(study, revision.grading):
        raise SigningError(" ".join(obstacles))
    confirmed_study, examination = (
        as_signed(study, revision.grading),
        load_examination(connection, study, revision),
    )
    compose = partial(compose_report, confirmed_study, examination, settings, preliminary=False)
    if action.text_hash and action.text_hash != hash_text(compose().report.text):
        raise StaleReviewError("The report's text has changed since it was shown. Read it again.")
    for number in remaining:
        accepted = log_action(connection, study, "accept", reader, {"on_signing": True}, number)
        nodules[number] = replace(nodules[number], reviewer=reader, reviewed_at=accepted.at)
    now = connection.execute(select(Now())).scalar_one()
    report = compose(signature=ReviewSignature(reader, now)).report
    signed = log_action(connection, study, action.action, reader, report, at=now)
    nodules, signature = _confirmed(nodules, revision.grading), signed.id
    versions = {"version": signature, "signature_id": signature, "last_signature_id": signature}
    write_state(connection, revision.revision_id, nodules, study.result, versions)
    write_follow_ups(connection, study, nodules, signed)
    clear_steps(connection, study.study_id)
    if study.alert:
        connection.execute(update(studies).where(studies.c.id == study.study_id).values(alert=None))
    release(connection, [study.study_id])


def as_signed(study: ReviewedStudy, grading: GradingContext) -> ReviewedStudy:
    """Return the study with its descriptors confirmed, as a signature would leave them."""
    return replace(study, nodules=_confirmed(study.nodules, grading))


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def hash_findings(study: ReviewedStudy, grading: GradingContext) -> str:
    """Hash everything that an impression sums up."""
    unedited = replace(study, entries=replace(study.entries, impression=None))
    return hash_text(to_json(findings_of(as_signed(unedited, grading), preliminary=False)).decode())


def recheck_reasons(study: ReviewedStudy, grading: GradingContext) -> list[str]:
    """Return why the report's entries need a second look before it is signed."""
    reasons, impression = [], study.entries.impression
    if study.entries.images_discarded:
        reasons.append(
            "Images were set aside after the report was edited. Check that the entries still apply."
        )
    if impression and impression.findings_hash != hash_findings(study, grading):
        reasons.append(
            "The findings have changed since the impression was edited. Check that it is still right."
        )
    return reasons


def _confirmed(nodules: Nodules, grading: GradingContext) -> Nodules:
    unlimited = remove_biopsy_limit(nodules, grading).values()
    return rank_nodules(
        confirmed(reviewed, grading) if reviewed.is_active else reviewed for reviewed in unlimited
    )


def _broken_links(connection: Connection, study: ReviewedStudy) -> list[str]:
    return [
        f"The prior of nodule {reviewed.name} has changed since it was linked. Link it again, or unlink it."
        for number, reviewed in study.active_nodules.items()
        if reviewed.edits.prior and not is_link_valid(connection, study, reviewed.edits.prior)
    ]
