"""Refuses an action on a state that has changed since the reader was shown it, and says who changed what."""

from sqlalchemy import Connection, select

from worker.common.errors import StaleReviewError
from worker.review.loading import SIGN
from worker.review.state import ReviewedStudy, Shown
from worker.review.steps import PATHOLOGY_ACTIONS
from worker.store.states import ReviewStage
from worker.store.tables import reviews

ASIDE = (*PATHOLOGY_ACTIONS, "blind_read")
"""The actions that change nothing of what is signed."""
MAX_CHANGES_NAMED = 3
_DEEDS = {
    "accept": "accepted nodule {}",
    "reject": "rejected nodule {}",
    "reject_all": "rejected every nodule",
    "set_side": "set the side of nodule {}",
    "set_size": "set the size of nodule {}",
    "set_plane": "named a plane of nodule {}",
    "draw": "drew nodule {}",
    "merge": "merged nodule {} into another",
    "split": "split nodule {}",
    "link_prior": "linked nodule {} to a prior",
    "unlink_prior": "unlinked nodule {} from its prior",
    "undo": "undid a change to nodule {}",
    "redo": "redid a change to nodule {}",
    SIGN: "signed the report",
}


def shown_revision(study: ReviewedStudy, shown: Shown) -> int:
    """Return the id of the revision that was shown, if it is the one that can be reviewed now."""
    if study.closure or study.revision_id is None:
        raise StaleReviewError(study.closure)
    if shown.revision != study.shown.revision:
        raise StaleReviewError(
            "Images have arrived since that revision, or it was analysed again. Review the newest one."
        )
    return study.revision_id


def check_version(connection: Connection, study: ReviewedStudy, shown: Shown, *, own: str | None) -> None:
    """Refuse any change since, but for the edits of the reader `own`, whose keys may outrun the page."""
    if shown.version == study.shown.version:
        return
    query = select(*reviews.c["id", "reviewer", "action", "nodule_number"]).where(
        reviews.c.revision_id == study.revision_id,
        reviews.c.id > shown.version,
        reviews.c.action.not_in(ASIDE),
    )
    since = connection.execute(query.order_by(reviews.c.id)).all()
    unseen = [row for row in since if row.reviewer != own or row.action == SIGN]
    if since and not unseen:
        return
    deeds = dict.fromkeys(
        f"{row.reviewer} {_DEEDS.get(row.action, 'described nodule {}').format(row.nodule_number)}"
        for row in unseen
    )
    named = "; ".join(list(deeds)[-MAX_CHANGES_NAMED:])
    signed = study.stage is ReviewStage.SIGNED
    change = "The study has been signed already," if signed else "The review has been changed"
    raise StaleReviewError(f"{change} since it was shown{named and ': '}{named}. Look at it again.")
