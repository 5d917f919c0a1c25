"""The study page's comparison of each nodule with its prior, or with the one that is proposed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from pipeline.core.anatomy import Plane
from pipeline.study.result import Nodule, NoduleView
from worker.review.history import NoduleHistory
from worker.review.linking import as_prior, with_earlier_scans
from worker.review.proposals import Evidence, Proposal, propose_priors
from worker.review.recommendations import recommend
from worker.review.state import ReviewedNodule, ReviewedStudy
from worker.store.conditions import file_removed
from worker.store.states import ImageState
from worker.store.tables import images
from worker.store.views.over_time import follow_ups
from worker.web.viewer_data import CROP_MARGIN, tracks_of


class Picture(NamedTuple):
    """A square of a frame around a nodule."""

    url: str
    view_box: str
    outline: Sequence[tuple[int, int]]
    plane: Plane


@dataclass(frozen=True)
class Comparison:
    earlier: ReviewedStudy
    was: ReviewedNodule
    history: NoduleHistory
    """For a proposal, as it would be once confirmed."""
    evidence: tuple[Evidence, ...]
    """Empty for a confirmed prior."""
    pictures: tuple[Picture | None, Picture | None]
    """The earlier one first."""
    same_scale: bool
    unlinked_past: tuple[ReviewedStudy, Proposal] | None
    """The study of its first linked scan, and a prior that nobody has confirmed there."""


def comparison_context(
    connection: Connection, study: ReviewedStudy, priors: Sequence[ReviewedStudy]
) -> dict[str, Any]:
    """Return the comparisons and recommendations by nodule number, and the cautions for signing."""
    proposals = propose_priors(study, priors)
    by_uid = {prior.study_uid: prior for prior in priors}
    comparisons = {}
    for number, reviewed in study.active_nodules.items():
        link = reviewed.edits.prior
        if proposal := proposals.get(number):
            supposed = replace(
                reviewed, edits=replace(reviewed.edits, prior=as_prior(proposal.study, proposal.nodule))
            )
            supposed = with_earlier_scans(replace(study, nodules={number: supposed}), by_uid).nodules[number]
            comparisons[number] = _compare(connection, study, supposed, proposal, priors)
        elif link and link.study_uid in by_uid and (was := by_uid[link.study_uid].nodules.get(link.number)):
            comparisons[number] = _compare(
                connection, study, reviewed, Proposal(by_uid[link.study_uid], was, ()), priors
            )
    cautions = [
        f"{study.nodules[number].title}: its proposed prior, of {proposal.study.study_date}, is not "
        "confirmed, so the report does not compare them."
        for number, proposal in proposals.items()
    ]
    return {
        "comparisons": comparisons,
        "recommendations": recommend(study.nodules, study.study_date),
        "history_cautions": [*cautions, *_unanswered_entries(connection, study, priors)],
    }


def _unanswered_entries(
    connection: Connection, study: ReviewedStudy, priors: Sequence[ReviewedStudy]
) -> Iterator[str]:
    """Warn of each open follow-up entry whose nodule no nodule of this study is linked to."""
    if not priors:
        return
    linked = {scan.prior.key for reviewed in study.active_nodules.values() for scan in reviewed.history.scans}
    entry = follow_ups.c
    query = select(follow_ups).where(
        entry.study_id.in_([prior.study_id for prior in priors]), entry.closed_by.is_(None)
    )
    for row in connection.execute(query.order_by(entry.study_date, entry.nodule)):
        if (row.study_uid, row.nodule) not in linked:
            facts = ", ".join(filter(None, [row.side, row.category, row.size_mm and f"{row.size_mm:g} mm"]))
            yield (
                f"Nodule {row.nodule_name} of {row.study_date} ({facts}) is on the follow-up list"
                f"{' for a biopsy' if row.recommendation == 'biopsy' else ''}, "
                "and no nodule here is linked to it. Signing may close that entry."
            )


def _compare(
    connection: Connection,
    study: ReviewedStudy,
    now: ReviewedNodule,
    prior: Proposal,
    priors: Sequence[ReviewedStudy],
) -> Comparison:
    urls = [_image_urls(connection, owner.study_id) for owner in (prior.study, study)]
    views = _matching_views(_viewable(prior.nodule.nodule, urls[0]), _viewable(now.nodule, urls[1]))
    sizes = [view.detection.size.largest_mm for view in views if view and view.detection.size]
    field_mm = max(sizes) if len(sizes) == len(views) else None
    then, today = (
        view and _picture(view, url[view.sop_uid], field_mm) for view, url in zip(views, urls, strict=True)
    )
    history = now.history
    return Comparison(
        prior.study,
        prior.nodule,
        history,
        prior.evidence,
        (then, today),
        field_mm is not None,
        _unlinked_past(history, priors),
    )


def _unlinked_past(
    history: NoduleHistory, priors: Sequence[ReviewedStudy]
) -> tuple[ReviewedStudy, Proposal] | None:
    first = history.first
    for study in priors:
        if first and first.study_date and study.study_uid == first.study_uid:
            older = [other for other in priors if other.study_date and other.study_date < first.study_date]
            if proposal := propose_priors(study, older).get(first.number):
                return study, proposal
    return None


def _image_urls(connection: Connection, study_id: int) -> dict[str, str]:
    """Return the URL of each image that retention has kept, by its SOP Instance UID."""
    kept = images.c.study_id == study_id, images.c.state == ImageState.ACCEPTED, ~file_removed()
    rows = connection.execute(select(images.c.sop_uid, images.c.digest).where(*kept))
    return {sop_uid: f"/studies/{study_id}/images/{digest}" for sop_uid, digest in rows}


def _viewable(nodule: Nodule, urls: Mapping[str, str]) -> list[NoduleView]:
    return [view for view in tracks_of(nodule) if view.sop_uid in urls]


def _matching_views(
    was: list[NoduleView], now: list[NoduleView]
) -> tuple[NoduleView | None, NoduleView | None]:
    """Choose the best view of each, in the same plane if there is one that both were seen in."""
    for view in now:
        for earlier in was:
            if view.detection.plane is earlier.detection.plane and view.detection.plane is not Plane.UNKNOWN:
                return earlier, view
    return next(iter(was), None), next(iter(now), None)


def _picture(view: NoduleView, image_url: str, field_mm: float | None) -> Picture:
    """Crop around a view. With `field_mm`, the crop has room for a nodule of that size."""
    detection = view.detection
    xs, ys = zip(*detection.outline, strict=True)
    pixels = float(max(max(xs) - min(xs), max(ys) - min(ys), 1))
    if field_mm and detection.size:
        pixels *= field_mm / max(detection.size.width_mm, detection.size.height_mm)
    side = CROP_MARGIN * pixels
    box = (min(xs) + max(xs) - side) / 2, (min(ys) + max(ys) - side) / 2, side, side
    url = f"{image_url}/frames/{detection.frame}"
    return Picture(url, " ".join(f"{value:.1f}" for value in box), detection.outline, detection.plane)
