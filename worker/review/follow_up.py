"""Puts a signed report's recommendations on the follow-up list, and lets a reader close and reopen them."""

from collections.abc import Collection, Mapping
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from worker.common.errors import ReviewError, StaleReviewError
from worker.review.loading import lock_study
from worker.review.recommendations import recommend
from worker.review.report.findings import findings_of
from worker.review.state import Nodules, ReviewedStudy
from worker.review.writing import LoggedAction, log_action
from worker.store.follow_ups import BOOKING_DAYS, update_follow_ups
from worker.store.states import ClosedBy, RecommendationKind
from worker.store.studies import other_studies_of_patient
from worker.store.tables.follow_up import follow_up_entries as entries
from worker.store.views import study_results

FOLLOW_UP_ACTIONS = CLOSE, REOPEN = "close_follow_up", "reopen_follow_up"
_CLOSURE = "closed_reason", "closed_reviewer", "closed_at"


def write_follow_ups(
    connection: Connection, study: ReviewedStudy, nodules: Nodules, signature: LoggedAction
) -> None:
    """Replace a study's entries with those of its new signature. `summarise` must follow.

    An entry that a reader closed stays closed, unless the recommendation has changed its kind.
    """
    # All of the patient's, in the order in which `update_follow_ups` locks them.
    ids = [study.study_id, *connection.scalars(other_studies_of_patient(connection, study.study_id))]
    locking = select(entries).where(entries.c.study_id.in_(ids)).order_by(*entries.primary_key)
    closures = {
        _identity(row): {name: row[name] for name in _CLOSURE}
        for row in connection.execute(locking.with_for_update()).mappings()
        if row["study_id"] == study.study_id
    }
    connection.execute(delete(entries).where(entries.c.study_id == study.study_id))
    shared: dict[str, Any] = {
        "study_id": study.study_id,
        "signature_id": signature.id,
        "knew_pathology": True,
    }
    shared["referrer"] = connection.scalar(
        select(study_results.c.referrer).where(study_results.c.study_id == study.study_id)
    )
    scanned_on = study.study_date or signature.at.date()
    rows = [
        shared | row | closures.get(_identity(row), dict.fromkeys(_CLOSURE))
        for row in (*_rows(nodules, scanned_on), *_structure_rows(study, scanned_on))
    ]
    if rows:
        connection.execute(insert(entries), rows)


def _identity(row: Mapping[Any, Any]) -> tuple[object, ...]:
    """What makes an entry the same in an amendment. The numbers of lymph nodes and beds can shift."""
    return row["nodule"], row["kind"], *((row["name"], row["side"]) if row["nodule"] < 0 else ())


def _structure_rows(study: ReviewedStudy, scanned_on: date) -> list[dict[str, Any]]:
    """Return the entries of lymph nodes and other findings that have no grade, numbered down from -1."""
    findings = findings_of(study, preliminary=False)
    rows: list[dict[str, Any]] = []
    for place, found in enumerate(findings.lymph_nodes + findings.beds + findings.other_structures, 1):
        if found.recommendation:
            level = f", level {found.neck_level}" if found.neck_level else ""
            rows.append(
                {
                    "nodule": -place,
                    "kind": found.recommendation,
                    "reason": found.assessment or "not_assessed",
                    "name": found.kind.replace("_", " ").capitalize() + level,
                    "system": "",
                    "category": "",
                    "side": found.side,
                    "size_mm": max(found.size.mm, default=None),
                    "priors": [],
                    **dict.fromkeys(("scanned_on", "book_from", "due_on"), scanned_on),
                }
            )
    return rows


def _rows(nodules: Nodules, scanned_on: date) -> list[dict[str, Any]]:
    rows = []
    for number, recommendation in recommend(nodules, scanned_on).items():
        reviewed, due_on = nodules[number], recommendation.due_on
        priors = [scan.prior.key for scan in reviewed.history.scans]
        if not priors and recommendation.kind in {RecommendationKind.NONE, RecommendationKind.NOT_GIVEN}:
            continue
        size, grade = reviewed.nodule.size, reviewed.nodule.grade
        rows.append(
            {
                "nodule": number,
                "kind": recommendation.kind,
                "reason": recommendation.reason,
                "name": reviewed.name,
                "system": grade.system,
                "category": grade.category,
                "side": reviewed.side,
                "size_mm": size and round(size.largest_mm, 1),
                "priors": priors,
                "scanned_on": scanned_on,
                "book_from": due_on - timedelta(BOOKING_DAYS) if due_on else scanned_on,
                "due_on": due_on or scanned_on,
            }
        )
    return rows


def close_follow_ups(
    connection: Connection, study_uid: str, numbers: Collection[int], reader: str, reason: str
) -> None:
    """Close some open entries of a study. The reason is kept in the study's history."""
    if not reason:
        raise ReviewError("Give the reason for closing it.")
    study = _lock_entries(connection, study_uid, numbers, None)
    for number in numbers:
        logged = log_action(
            connection, study, CLOSE, reader, {"reason": reason}, number if number > 0 else None
        )
        _set_closure(connection, study, number, (reason, reader, logged.at))
    update_follow_ups(connection, [study.study_id])


def reopen_follow_ups(connection: Connection, study_uid: str, numbers: Collection[int], reader: str) -> None:
    """Reopen some entries of a study that a reader had closed."""
    study = _lock_entries(connection, study_uid, numbers, ClosedBy.READER)
    for number in numbers:
        log_action(connection, study, REOPEN, reader, {}, number if number > 0 else None)
        _set_closure(connection, study, number, (None, None, None))
    update_follow_ups(connection, [study.study_id])


def _lock_entries(
    connection: Connection, study_uid: str, numbers: Collection[int], closed_by: ClosedBy | None
) -> ReviewedStudy:
    """Lock the study and its patient's entries, and check that these entries are as the reader saw them."""
    study = lock_study(connection, study_uid)
    update_follow_ups(connection, [study.study_id])
    as_seen = entries.c.study_id == study.study_id, entries.c.closed_by == closed_by
    if not set(numbers) <= set(connection.scalars(select(entries.c.nodule).where(*as_seen))):
        raise StaleReviewError("That entry has changed since it was shown. Look at it again.")
    return study


def _set_closure(
    connection: Connection, study: ReviewedStudy, number: int, values: tuple[object, ...]
) -> None:
    entry = entries.c.study_id == study.study_id, entries.c.nodule == number
    connection.execute(update(entries).where(*entry).values(dict(zip(_CLOSURE, values, strict=True))))
