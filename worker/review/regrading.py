"""A nodule as it stands, from the model's views of it and a reader's edits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pipeline.core.descriptors import DescriptorProbabilities, Focus
from pipeline.core.findings import Plane
from pipeline.study.nodule import GradingContext, build_nodule, views_of_tracks
from pipeline.study.pooling import pool_descriptors, pool_scores, pool_size
from pipeline.study.result import Nodule, NoduleSize, NoduleView, Source
from pipeline.study.tracks import tracks_in
from pipeline.tirads.description import GROUPS, DescriptionError, check_tissue
from pipeline.tirads.uncertainty import likeliest_of, shown_values
from worker.common.errors import ReviewError
from worker.results.rows import likeliest_descriptors
from worker.review.state import ReviewedNodule
from worker.store.edits import Decision, Descriptors, Edits

REDRAWN_NOTE = "The model graded its own outline, not the reader's."


def regraded(
    each: ReviewedNodule, found: Sequence[NoduleView], edits: Edits, terms: GradingContext
) -> ReviewedNodule:
    """Standing, with these views of the model's and these edits."""
    replaced = tuple(view for view in found if any(same_pane(view, own) for own in edits.drawn))
    edits = replace(edits, replaced=replaced)
    nodule = nodule_of(found, edits, terms)
    decision = _decision(each, nodule, edits) if found else Decision.ADDED
    return replace(each, nodule=nodule, edits=edits, decision=decision, merged_into=None)


def nodule_of(found: Sequence[NoduleView], edits: Edits, terms: GradingContext) -> Nodule:
    tracks = tracks_in([*(view for view in found if view not in edits.replaced), *edits.drawn])
    size = pool_size([view.detection for view in views_of_tracks(tracks)])
    if edits.dimensions_mm:
        size = NoduleSize(edits.dimensions_mm[0], edits.at_least, "reader")
    # Until the reader gives it, the shape follows the outlines, so that a taller one always counts.
    shape = pool_descriptors([track.detections for track in tracks]).shape
    seen = [track.detections for track in tracks_in(found)]
    scores = pool_scores(seen)
    if edits.settled:
        shape = (
            edits.settled.shape
            if edits.descriptors.shape
            else _certain(DescriptorProbabilities(shape=shape)).shape
        )
        return build_nodule(tracks, scores, replace(edits.settled, shape=shape), size, terms, Source.READER)
    nodule = build_nodule(tracks, scores, replace(pool_descriptors(seen), shape=shape), size, terms)
    redrawn = any(same_pane(view, own) for view in edits.replaced for own in edits.own)
    return replace(nodule, notes=(*nodule.notes, REDRAWN_NOTE)) if redrawn else nodule


def described(edits: Edits, shown: DescriptorProbabilities, given: Descriptors) -> Edits:
    """What was shown becomes certain, and what was given replaces it. What was not assessed stays so."""
    descriptors = given.over(edits.descriptors)
    groups = dict(vars(_certain(shown)))
    for group, value in descriptors.given.items():
        chosen = value if GROUPS[group] is Focus else {value}
        groups[group] = {each: float(each in chosen) for each in GROUPS[group]}
    return replace(edits, descriptors=descriptors, settled=DescriptorProbabilities(**groups))


def confirmed(each: ReviewedNodule, terms: GradingContext) -> ReviewedNodule:
    """Return the nodule as a signature leaves it: each group that is shown becomes the reader's finding.

    A learned primary grade does not follow from the descriptors, so it stays, or signing could move it.
    """
    if each.nodule.grade.source is Source.MODEL:
        return each
    shown = shown_values(each.nodule.descriptors)
    groups: dict[str, Any] = {
        group: {value: float(value in values) for value in GROUPS[group]} for group, values in shown.items()
    }
    edits = replace(each.edits, settled=DescriptorProbabilities(**groups))
    return replace(each, nodule=nodule_of(each.found, edits, terms), edits=edits)


def check_possible(edits: Edits) -> None:
    if (beliefs := edits.settled) and beliefs.composition and beliefs.echogenicity:
        try:
            check_tissue(likeliest_of(beliefs.composition), likeliest_of(beliefs.echogenicity))
        except DescriptionError as error:
            raise ReviewError(str(error)) from None


def same_pane(one: NoduleView, other: NoduleView) -> bool:
    """In any frame: an outline drawn on a loop stands for the model's whole track."""
    left, top, right, bottom = one.detection.view_box
    across, down = zip(*other.detection.outline, strict=True)
    x, y = (min(across) + max(across)) / 2, (min(down) + max(down)) / 2
    return one.sop_uid == other.sop_uid and left <= x < right and top <= y < bottom


def in_plane(view: NoduleView, plane: Plane) -> NoduleView:
    return NoduleView(view.sop_uid, replace(view.detection, plane=plane))


def _decision(each: ReviewedNodule, nodule: Nodule, edits: Edits) -> Decision:
    """What was accepted may be an earlier model's answer, and is not corrected by being accepted again."""
    accepted = each.nodule if each.decision is Decision.ACCEPTED else None
    agrees = not edits.dimensions_mm and any(
        nodule.views == other.views
        and nodule.grade.category == other.grade.category
        and likeliest_descriptors(nodule) == likeliest_descriptors(other)
        for other in (each.model, accepted)
        if other
    )
    return Decision.ACCEPTED if agrees else Decision.CORRECTED


def _certain(beliefs: DescriptorProbabilities) -> DescriptorProbabilities:
    """Certain of what is shown. A value that was not assessed stays so."""
    groups: dict[str, Any] = {
        group: dict.fromkeys(getattr(beliefs, group), 0.0) | dict.fromkeys(values, 1.0)
        for group, values in shown_values(beliefs).items()
    }
    return DescriptorProbabilities(**groups)
