"""Refuses an action if the study has changed since the reader saw it, and says who changed what."""

from sqlalchemy import Connection, select

from worker.common.errors import StaleReviewError
from worker.review.follow_up import FOLLOW_UP_ACTIONS
from worker.review.loading import SIGN
from worker.review.state import ReviewedStudy, ShownVersion
from worker.review.undo_stack import PATHOLOGY_ACTIONS
from worker.store.states import ReviewStage
from worker.store.tables import reviews

UNVERSIONED_ACTIONS = (*PATHOLOGY_ACTIONS, *FOLLOW_UP_ACTIONS, "blind_read")
"""The actions that do not change what a signature covers."""
MAX_CHANGES_NAMED = 3
_ACTION_PHRASES = {
    "accept": "accepted nodule {}",
    "reject": "rejected nodule {}",
    "reject_all": "rejected every nodule",
    "set_side": "set the side of nodule {}",
    "set_level": "set the level of nodule {}",
    "set_dimensions": "set the size of nodule {}",
    "set_size": "set the size of nodule {}",
    "set_plane": "named a plane of nodule {}",
    "draw": "drew nodule {}",
    "merge": "merged nodule {} into another",
    "split": "split nodule {}",
    "link_prior": "linked nodule {} to a prior",
    "unlink_prior": "unlinked nodule {} from its prior",
    "undo": "undid a change to nodule {}",
    "redo": "redid a change to nodule {}",
    "set_report_text": "edited the report's text",
    "set_gland": "described the gland or the neck",
    "set_structure": "edited a lobe, a lymph node or a thyroid bed",
    "remove_structure": "removed or restored a lobe, a lymph node or a thyroid bed",
    "set_impression": "edited the impression",
    "confirm_report": "confirmed the report's entries",
    SIGN: "signed the report",
}


def shown_revision(study: ReviewedStudy, shown: ShownVersion) -> int:
    """Return the id of the revision that was shown, if it is the one that can be reviewed now."""
    if study.blocked_reason or study.revision_id is None:
        raise StaleReviewError(study.blocked_reason)
    if shown.revision != study.shown.revision:
        raise StaleReviewError(
            "Images have arrived since that revision, or it was analysed again. Review the newest one."
        )
    return study.revision_id


def check_version(
    connection: Connection, study: ReviewedStudy, shown: ShownVersion, *, own: str | None
) -> None:
    """Raise `StaleReviewError` if the review has changed since it was shown.

    Edits by the reader `own` are allowed, because that reader may type faster than the page refreshes.
    """
    if shown.version == study.shown.version:
        return
    query = select(*reviews.c["id", "reviewer", "action", "nodule_number"]).where(
        reviews.c.revision_id == study.revision_id,
        reviews.c.id > shown.version,
        reviews.c.action.not_in(UNVERSIONED_ACTIONS),
    )
    since = connection.execute(query.order_by(reviews.c.id)).all()
    unseen = [row for row in since if row.reviewer != own or row.action == SIGN]
    if since and not unseen:
        return
    names = {number: reviewed.name for number, reviewed in study.nodules.items()}
    changes = dict.fromkeys(
        f"{row.reviewer} {_phrase(row.action, names.get(row.nodule_number, row.nodule_number))}"
        for row in unseen
    )
    summary = "; ".join(list(changes)[-MAX_CHANGES_NAMED:])
    signed = study.stage is ReviewStage.SIGNED
    change = "The study has been signed already," if signed else "The review has been changed"
    raise StaleReviewError(f"{change} since it was shown{summary and ': '}{summary}. Look at it again.")


def _phrase(action: str, nodule: str | int | None) -> str:
    phrase = _ACTION_PHRASES.get(action, "described nodule {}")
    return phrase.format(nodule) if nodule else phrase.replace("nodule {}", "the report")
